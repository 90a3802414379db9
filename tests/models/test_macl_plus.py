from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import batch_of, dataset_of, ring, scores_of, trainer_for

from recbole_macl.data.batches import HISTORY, LENGTH
from recbole_macl.data.sessions import Sessions
from recbole_macl.models.macl_plus.evidence import Evidence
from recbole_macl.models.macl_plus.lookalikes import Lookalikes
from recbole_macl.models.macl_plus.shortlist import shortlist
from recbole_macl.nn.frozen_content import FrozenContent

SESSIONS = st.lists(st.lists(st.integers(1, 8), min_size=2, max_size=6), min_size=1, max_size=12)


@given(SESSIONS)
def test_evidence_against_a_loop(sessions):
    evidence = Evidence(Sessions.from_lists(sessions), 9, 8)
    for item in range(1, 9):
        own = [session for session in sessions if item in session]
        stored = dict(zip(evidence.companions[item].tolist(), evidence.pairs[item].tolist(), strict=True))
        assert stored.keys() - {0} == {other for session in own for other in session} - {item}
        for other in stored.keys() - {0}:
            shared = [session for session in own if other in session]
            follows = sum(pair == (item, other) for session in own for pair in pairwise(session))
            counts = len(shared), sum(1 / max(2, len(set(session))) for session in shared), follows
            assert stored[other] == pytest.approx([count / (len(own) + 2) for count in counts], rel=2e-3)


@given(SESSIONS)
def test_popularity_follows_loaded_and_appended_counts(sessions):
    loaded = Evidence(Sessions.from_lists([]), 9, 8)
    stored, longer = (Evidence(Sessions.from_lists(sessions), count, 8) for count in (9, 12))
    loaded.load_state_dict(stored.state_dict())
    assert loaded.popularity.equal(stored.popularity)
    loaded.append(3)
    assert loaded.popularity.equal(longer.popularity)


@given(SESSIONS)
def test_the_shortlist_has_no_repeats_and_holds_the_sessions_own_items_and_their_twins(sessions):
    batch, logits = batch_of(sessions), torch.arange(201.0).log_softmax(0).expand(len(sessions), -1)
    evidence = Evidence(Sessions.from_lists(sessions), 201, 8)
    content = FrozenContent({"text": np.tile(np.random.default_rng(0).normal(size=(100, 30)), (2, 1))}, 201)
    alike = Lookalikes(content, 6).of(batch[HISTORY])
    candidates, features = shortlist(logits, batch[HISTORY], batch[LENGTH], evidence, content.originals, alike)
    for row, session in zip(candidates.tolist(), sessions, strict=True):
        assert len(set(row)) == len(row) and 0 not in row and {200, *session[:-1]} <= set(row)
        assert {item + 100 for item in session[:-1]} <= set(row)
    assert features.isfinite().all()


@given(st.lists(st.lists(st.integers(0, 40), min_size=1, max_size=5), min_size=1, max_size=4))
def test_lookalikes_against_a_sort_whatever_was_asked_before(questions):
    text, image = np.random.default_rng(0).normal(size=(2, 40, 5))
    image[::2] = 0
    content = FrozenContent({"image": image, "text": text}, 41)
    lookalikes = Lookalikes(content, 12)
    for asked in questions:
        for item, found, _ in zip(asked, *lookalikes.of(torch.tensor(asked)), strict=True):
            for vectors, nearest in zip(content.modalities, found.tolist(), strict=True):
                cosines = (vectors @ vectors[item]).tolist()
                others = sorted((n for n in range(41) if n != item and cosines[n] > 0), key=lambda n: -cosines[n])
                assert nearest == (others + [0] * 12)[:12]


@pytest.fixture(scope="module")
def twins():
    """Items 2k - 1 and 2k share their text and follow one another. Most test pairs never occur in training."""
    generator = np.random.default_rng(0)
    firsts = 2 * np.concatenate([generator.integers(1, 1501, 3000), generator.integers(1501, 2001, 750)]) - 1
    text = generator.normal(size=(2000, 32)).astype(np.float32).repeat(2, 0)
    return dataset_of(np.stack([firsts, firsts + 1], 1).tolist(), 4000, {"text": text})


def test_the_gate_finds_an_unsold_twin_that_the_network_misses(twins):
    given = {"model": "MACLPlus", "epochs": 1, "learning_rate": 1e-7, "content_scale": 1e-6, "hidden_size": 8}
    found, blind = (trainer_for(twins, fit=True, **given, lookalikes=count) for count in (16, 0))
    assert found.evaluate(twins.test)[0]["mrr@20"] > 0.9 > 0.3 > blind.evaluate(twins.test)[0]["mrr@20"]


def test_the_tail_boost_lifts_only_rare_items():
    model = trainer_for(dataset_of([[1, 2]] * 30 + [[3, 4]] * 2 + [[1, 2]] * 20, 5), model="MACLPlus").model.eval()
    model.gated.fill_(True)
    boosted, model.options.tail_boost = scores_of(model, [[1]]), 0
    lift = np.asarray(boosted - scores_of(model, [[1]])).ravel()
    assert lift == pytest.approx([0, 0, *[0.5 * (2.5 - np.log(3))] * 2, 0.5 * 2.5], abs=1e-3)


def test_the_gate_is_fitted_on_sessions_that_neither_the_network_nor_its_counts_saw():
    """In pure noise, counts that included an example's own session would seem to tell its target."""
    sessions = np.random.default_rng(0).integers(1, 301, (3000, 3)).tolist()
    dataset = dataset_of(sessions, 300)
    model = trainer_for(dataset, fit=True, model="MACLPlus", epochs=2, hidden_size=16).model
    learned = model.training_sessions(dataset.train)
    assert len(learned) == 1890 and len(model.gate_examples) == 2 * 210
    assert model.gate_evidence[0].pairs.equal(Evidence(learned, 301, 100).pairs)
    assert set(learned.ids).isdisjoint(dataset.train.take(model.for_gate).ids)


def test_the_gate_brings_in_what_only_the_counts_know():
    dataset = ring(count=500, sessions=3000)
    given = {"model": "MACLPlus", "modalities": "none", "epochs": 1, "learning_rate": 1e-7}
    with_gate, without = (trainer_for(dataset, fit=True, **given, rerank=rerank) for rerank in (True, False))
    assert with_gate.evaluate(dataset.test)[0]["mrr@20"] > 0.9 > 0.3 > without.evaluate(dataset.test)[0]["mrr@20"]


def test_a_one_way_pattern_is_learned_as_well_as_by_sasrec():
    dataset = ring(sessions=1500)
    ours, sasrec = (trainer_for(dataset, fit=True, model=name, modalities="none") for name in ("MACLPlus", "SASRec"))
    assert ours.evaluate(dataset.test)[0]["mrr@20"] >= sasrec.evaluate(dataset.test)[0]["mrr@20"] > 0.9
    assert scores_of(ours.model, [[50]]).argmax() + 1 == 51
