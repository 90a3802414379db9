"""From a trained scorer to the pipeline that a run stores."""

from dataclasses import replace

import numpy as np

from recbole_macl.data.atomic_format import MODALITIES
from recbole_macl.data.dataset import Dataset
from recbole_macl.evaluation.cases import Cases, even_sample
from recbole_macl.evaluation.judge import Metrics
from recbole_macl.models.scorer import Ability, Scorer
from recbole_macl.nn.frozen_content import FrozenContent
from recbole_macl.progress import note
from recbole_macl.randomness import derive_seed, seed_globals
from recbole_macl.ranking.knowledge import Knowledge
from recbole_macl.ranking.pipeline import SCORER_PLACES, Pipeline, Reranking
from recbole_macl.ranking.reranker import Reranker
from recbole_macl.ranking.retrievers import RETRIEVERS
from recbole_macl.settings.train import TrainSettings
from recbole_macl.training import reranking, schedule
from recbole_macl.training.setup import chosen_views, new_trainer
from recbole_macl.training.trainer import SessionTrainer


def validated_pipeline(trainer: SessionTrainer, dataset: Dataset, valid: Cases) -> tuple[Pipeline, Metrics]:
    """The fitted scorer, its reranker if one is asked for, and the choice of exclude_seen; and their validation."""
    settings = trainer.settings
    best = trainer.history[schedule.best_epoch(trainer.history, settings)]
    plain = replace(trainer.pipeline, exclude_seen=best["exclude_seen"])
    if not settings.rerank:
        return plain, best["valid"]
    seed_globals(derive_seed(settings.seed, "reranker"))
    pipeline = replace(plain, reranking=_unfitted(trainer.model, dataset, settings))
    shortlists, wanted = _shortlists(pipeline, dataset, settings, settings.rerank_examples)
    halves = shortlists.halves
    if np.bincount(halves, minlength=2).min() < reranking.FEWEST_IN_A_HALF:
        note(f"No reranker: validation gives only {len(halves)} examples to fit one on.", settings.show_progress)
        return plain, best["valid"]
    for _ in range(settings.rerank_folds):
        dataset = dataset.earlier()
        if wanted < settings.rerank_examples // 10 or not (len(dataset.train) and len(dataset.valid)):
            break
        note("Training a scorer on older sessions, to get more examples for the reranker.", settings.show_progress)
        earlier = new_trainer(dataset, settings)
        earlier.fit(None, schedule.chosen_rates(trainer.history, settings))
        more, wanted = _shortlists(refitted_pipeline(pipeline.reranking, False, earlier), dataset, settings, wanted)
        shortlists = shortlists.plus(more)
    # The reranker knows which items were seen. Where even the scorer does better with them, it will too.
    choices = settings.seen_choices if best["exclude_seen"] else [False]
    metrics, exclude_seen = reranking.cross_validated(pipeline, shortlists, valid, trainer.judge, choices)
    reranker = shortlists.reranker(np.ones(len(shortlists.halves), bool), settings)
    return replace(reranking.with_reranker(pipeline, reranker), exclude_seen=exclude_seen), metrics


def _shortlists(
    pipeline: Pipeline, dataset: Dataset, settings: TrainSettings, wanted: int
) -> tuple[reranking.Shortlists, int]:
    """Those of about so many validation examples at most, and how many more are then wanted."""
    # Under leave-one-out, a validation session's earlier items are training targets.
    prefixes = settings.prefixes and not dataset.leave_one_out
    sessions = even_sample(dataset.valid, prefixes, wanted)
    examples = len(sessions.items) - len(sessions) if prefixes else len(sessions)
    return reranking.shortlists_of(pipeline, sessions, prefixes, settings.eval_batch_size), wanted - examples


def refitted_pipeline(stages: Reranking | None, exclude_seen: bool, trainer: SessionTrainer) -> Pipeline:
    """A scorer that was trained again on more sessions, with the validated reranker and those sessions' counts."""
    if stages is not None:
        known = stages.known.recounted(trainer.data.sessions)
        stages = replace(stages, known=replace(known, content=shared_content(trainer.model, known.content)))
    return replace(trainer.pipeline, reranking=stages, exclude_seen=exclude_seen)


def shared_content(scorer: Scorer, content: FrozenContent) -> FrozenContent:
    """The scorer's own copy, if it has the same modalities."""
    return (
        scorer.content if Ability.CONTENT in scorer.abilities and scorer.content.widths == content.widths else content
    )


def _unfitted(scorer: Scorer, dataset: Dataset, settings: TrainSettings) -> Reranking:
    """The reranker reads the chosen content, whether or not the scorer does."""
    views = {name: matrix for name, matrix in chosen_views(dataset, settings).items() if name in MODALITIES}
    if Ability.CONTENT in scorer.abilities and scorer.content.widths.keys() == views.keys():
        content = scorer.content
    else:
        content = FrozenContent(views, scorer.n_items).to(scorer.device)
    known = Knowledge.without_events(content, settings.lookalikes).plus(dataset.train)
    known = replace(known, timed=dataset.train.times is not None, event_types=tuple(dataset.event_types))
    places = max(SCORER_PLACES, *settings.list_lengths)
    return Reranking(known, list(RETRIEVERS), Reranker(["log_probability"]), settings.tail_boost, places)
