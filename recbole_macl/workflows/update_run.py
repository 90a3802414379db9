"""The work of ``update``: new events, then new items, then the pipeline, then the files."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recbole_macl.data.cutting import in_pieces
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.limits import check_size
from recbole_macl.data.sessions import Sessions
from recbole_macl.errors import UserError
from recbole_macl.files import fingerprint, replacing_folder, write_json, write_yaml
from recbole_macl.hardware import choose_device
from recbole_macl.progress import note
from recbole_macl.randomness import derive_seed
from recbole_macl.settings.convert import ItemSettings
from recbole_macl.settings.later import UpdateSettings
from recbole_macl.settings.train import TrainSettings
from recbole_macl.sources.logs import read_later_log
from recbole_macl.storage import run_folder
from recbole_macl.storage.new_events import already_had, to_learn_from, with_events
from recbole_macl.storage.past import Past, load_past, past_of, store_past
from recbole_macl.storage.stored_model import StoredModel, load_model, store_model
from recbole_macl.training.setup import contained
from recbole_macl.training.warm_start import grown_pipeline, lesson_of, warm_scorer
from recbole_macl.workflows.named_data import open_dataset
from recbole_macl.workflows.update_items import Additions, additions_to


def write_updated(run: Path, record: dict[str, Any], settings: UpdateSettings) -> Path:
    started, old = time.perf_counter(), load_model(run, choose_device(settings.use_gpu))
    before = _past_of_run(run, record)
    if old.settings.refit != "all" and "updated_from" not in record:
        note("The run has not learnt from its newest sessions, which it held out. Give their log too, or --refit=all.")
    past, item_settings, facts = _with_log(before, old, settings)
    additions = additions_to(old, past, item_settings, settings.min_item_count or past.min_item_count)
    check_size("The new run", len(additions.catalogue), len(past.sessions.items))
    new = to_learn_from(past, additions.catalogue.ids, old.pipeline.exclude_last, len(before.sessions))
    model = replace(old, catalogue=additions.catalogue)
    if len(new) or len(additions.catalogue) > len(old.catalogue):
        model = _learn(old, additions, past, new, settings)
    metrics = {
        "model": old.settings.model,
        "dataset": old.settings.dataset,
        "updated_from": str(run),
        **facts,
        "learnt_events": len(new.items),
        "learnt_sessions": len(new),
        "items": len(model.catalogue),
        "new_items": len(model.catalogue) - len(old.catalogue),
        "new_items_without_content": additions.without_content,
        "waiting_items": len(set(past.item_ids) - set(model.catalogue.ids)),
        "seconds": {"total": time.perf_counter() - started},
    }
    folder = settings.output or run_folder.new_folder(old.settings.dataset, old.settings.model)
    # Another fingerprint than the data set's, so that train never takes this run for one that it can resume.
    data = fingerprint([record["data"], len(past.sessions.items), len(model.catalogue)])
    changed = {"format_version": run_folder.FORMAT_VERSION, "data": data, "updated_from": str(run)}
    with replacing_folder(folder) as draft:
        write_json(draft / run_folder.RUN, record | changed)
        write_yaml(draft / run_folder.SETTINGS, TrainSettings.restore(record["settings"]).flat())
        store_model(draft / run_folder.MODEL, model)
        store_past(draft / run_folder.PAST, past)
        write_json(draft / run_folder.METRICS, metrics)
        if any(folder.glob("*")):
            raise UserError(f"Something else has written in {folder} meanwhile. Choose another --output.")
    return folder


def _past_of_run(run: Path, record: dict[str, Any]) -> Past:
    """A run of an earlier release kept no sessions, so they come from its data set."""
    if (run / run_folder.PAST).exists():
        return load_past(run / run_folder.PAST)
    settings = TrainSettings.restore(record["settings"])
    if (settings.data_path / settings.dataset).is_dir():
        dataset = open_dataset(settings)
        if dataset.fingerprint == record["data"]:
            return past_of(dataset, settings)
    raise UserError(
        f"{run} has no {run_folder.PAST}, and {settings.data_path / settings.dataset} is not the data set that it was "
        f"trained on. Put either back, or train again with --config_files={run / run_folder.SETTINGS}."
    )


def _with_log(past: Past, old: StoredModel, settings: UpdateSettings) -> tuple[Past, ItemSettings, dict[str, Any]]:
    """The past with the log's new events; where the items are, which may be in the log; and what was read."""
    if settings.events is None:
        return past, settings, {"new_events": 0, "old_events": 0, "dropped": {}}
    log = read_later_log(settings.events, settings, old.recipe, set(past.item_ids))
    if past.sessions.times is not None and log.sessions.times is None:
        raise UserError("The run's events have times, by which new ones are told from old. Give --time_col.")
    _check_zeros(log.item_ids.tolist(), old.catalogue.ids)
    is_new = ~already_had(past, log)
    counts = {"new_events": int(is_new.sum()), "old_events": int((~is_new).sum())}
    return with_events(past, log, is_new), log.catalogue, counts | {"dropped": log.dropped, "log": log.facts}


def _check_zeros(given: list[str], known: list[str]) -> None:
    """A log that has been through a spreadsheet would bring the whole catalogue in a second time."""
    exact, by_digits = set(known), {item.lstrip("0"): item for item in known}
    changed = [item for item in given if item not in exact and item.lstrip("0") in by_digits]
    if len(changed) > len(exact.intersection(given)):
        item = changed[0]
        raise UserError(
            f"The log has {item!r} where the run has {by_digits[item.lstrip('0')]!r}. Mend its leading zeros."
        )


def _learn(old: StoredModel, additions: Additions, past: Past, new: Sessions, settings: UpdateSettings) -> StoredModel:
    catalogue, seed = additions.catalogue, derive_seed(old.settings.seed, "update", len(past.sessions))
    circumstances = settings.model_dump(include={"use_gpu", "show_progress"})
    training = old.settings.model_copy(update=circumstances | {"seed": seed})
    everything = to_learn_from(past, catalogue.ids, old.pipeline.exclude_last)
    older = everything.take(np.arange(len(everything) - len(new)))
    new, none = in_pieces(new, past.max_session_length), Sessions.from_lists([])
    dataset = Dataset(catalogue, everything, none, none, additions.views)
    lesson = lesson_of(new, older, settings.replay, seed)
    with contained(training):
        rate = settings.rate_share * training.learning_rate
        scorer = warm_scorer(old.pipeline.scorer, dataset, lesson, training, settings.epochs, rate)
        pipeline = grown_pipeline(old.pipeline, scorer, additions.views, new)
    counts = np.bincount(everything.items, minlength=len(catalogue) + 1)
    return replace(old, pipeline=pipeline, catalogue=catalogue, counts=counts)
