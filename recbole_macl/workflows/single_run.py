"""One run from its first epoch to its files. ``train``, ``compare`` and ``tune`` all go through here."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from recbole_macl.adapt.wandb_log import Log, wandb_log
from recbole_macl.cluster.connection import connected
from recbole_macl.data.dataset import Dataset
from recbole_macl.evaluation.cases import cases_to_test, cases_to_validate, scores_every_prefix
from recbole_macl.files import occupying, read_json, replacing, write_json, write_text, write_yaml
from recbole_macl.progress import note
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage import run_folder
from recbole_macl.storage.past import past_of, store_past
from recbole_macl.storage.stored_model import StoredModel, store_model
from recbole_macl.training import schedule
from recbole_macl.training.assembly import refitted_pipeline, validated_pipeline
from recbole_macl.training.setup import contained, new_trainer
from recbole_macl.training.trainer import SessionTrainer


def is_finished(folder: Path, dataset: Dataset, settings: TrainSettings) -> bool:
    """Whether the folder holds the result of these very settings on these very data."""
    if not (folder / run_folder.METRICS).exists():
        return False
    record = run_folder.read_record(folder)
    return (
        record["data"] == dataset.fingerprint
        and TrainSettings.restore(record["settings"]).essence() == settings.essence()
    )


def carry_out(dataset: Dataset, settings: TrainSettings, folder: Path) -> None:
    """Start the run, or continue it from whatever the folder holds of it."""
    with occupying(folder), contained(settings), ExitStack() as logs:
        if is_finished(folder, dataset, settings):
            return
        started, valid = time.perf_counter(), cases_to_validate(dataset, settings)
        trainer = new_trainer(dataset, settings)
        if not (folder / run_folder.METRICS).exists():  # A finished run that is being extended stays whole for now.
            _write_record(folder, dataset, settings)
        board = logs.enter_context(SummaryWriter(str(folder / "tensorboard")))
        wandb = logs.enter_context(wandb_log(settings, folder))
        fresh: list[schedule.Epoch] = []
        _fit(
            trainer,
            dataset,
            "train",
            valid.rows,
            (),
            folder / "resume.safetensors",
            _logger(board, wandb, "train", fresh),
        )
        pipeline, validation = validated_pipeline(trainer, dataset, valid)
        history, best = trainer.history, schedule.best_epoch(trainer.history, settings)
        refit_history = []
        if settings.refit:
            rates = schedule.chosen_rates(history, settings)
            stages, exclude_seen = pipeline.reranking, pipeline.exclude_seen
            del trainer, pipeline  # Two models of a large catalogue would not fit at once.
            up_to = "test" if settings.refit == "all" else "valid"
            trainer = new_trainer(dataset, settings, up_to)
            state_file = folder / f"resume-refit-{best + 1}.safetensors"
            _fit(trainer, dataset, up_to, None, rates, state_file, _logger(board, wandb, "refit", fresh))
            pipeline, refit_history = refitted_pipeline(stages, exclude_seen, trainer), trainer.history
        before_test, tested = time.perf_counter(), cases_to_test(dataset, settings).rows
        test, lists = ({}, None) if settings.refit == "all" else trainer.judge.evaluate(pipeline, tested)
        earlier = sum(epoch["seconds"] for epoch in history + refit_history) - sum(epoch["seconds"] for epoch in fresh)
        metrics = {
            "model": settings.model,
            "dataset": settings.dataset,
            "modalities": pipeline.modalities,
            "views": pipeline.scorer.contrasted_views,
            "reranked": pipeline.reranking is not None,
            "exclude_seen": pipeline.exclude_seen,
            "targets": "all" if scores_every_prefix(dataset, settings) else "last",
            "refit": settings.refit,
            "best_epoch": best + 1,
            "valid": validation,
            "test": test,
            "seconds": {
                "total": time.perf_counter() - started + earlier,
                "train_epochs": [epoch["seconds"] for epoch in history],
                "refit_epochs": [epoch["seconds"] for epoch in refit_history],
                "test": time.perf_counter() - before_test,
            },
        }
        embedder = dataset.embedder if pipeline.modalities else None
        model = StoredModel(pipeline, settings, dataset.catalogue, trainer.data.counts, embedder, dataset.recipe)
        _write_results(folder, dataset, model, None if lists is None else (tested.ids, lists), history, metrics)
        for state in folder.glob("resume-refit-*"):
            state.unlink()
        wandb({f"test/{name}": value for name, value in test.items()})


def _fit(trainer: SessionTrainer, dataset: Dataset, up_to: str, *arguments: Any) -> None:
    """``trainer.fit(*arguments)``. After the workers have trained, that only takes up their result."""
    if trainer.settings.workers > 1 and trainer.optimizers:
        with connected(trainer.settings.ray_address):
            from recbole_macl.cluster.workers import fit_on_workers

            fit_on_workers(trainer, dataset, up_to, *arguments)
    trainer.fit(*arguments)


def _write_record(folder: Path, dataset: Dataset, settings: TrainSettings) -> None:
    write_yaml(folder / run_folder.SETTINGS, settings.flat())
    flat = settings.flat() | {"data_path": str(settings.data_path.absolute()), "raw_path": None}
    write_json(
        folder / run_folder.RUN,
        {"format_version": run_folder.FORMAT_VERSION, "data": dataset.fingerprint, "settings": flat},
    )


def _write_results(
    folder: Path,
    dataset: Dataset,
    model: StoredModel,
    tested: tuple[np.ndarray, np.ndarray] | None,
    history: Any,
    metrics: Any,
) -> None:
    """All are drafted before any takes its place. metrics.json, the mark of a finished run, is the last."""
    with ExitStack() as stack:

        def draft(name: str) -> Path:
            return stack.enter_context(replacing(folder / name))

        write_json(draft(run_folder.METRICS), metrics)
        write_json(draft(run_folder.HISTORY), history)
        store_model(draft(run_folder.MODEL), model)
        store_past(draft(run_folder.PAST), past_of(dataset, model.settings))
        if tested is not None:
            session_ids, lists = tested
            top = run_folder.named(lists, np.array(dataset.catalogue.ids, dtype=object))
            write_text(draft(run_folder.TEST_TOP), run_folder.TOP_HEADER + run_folder.top_rows(session_ids, top))
    if read_json(folder / run_folder.RUN)["settings"]["epochs"] != model.settings.epochs:
        _write_record(folder, dataset, model.settings)


def _logger(
    board: SummaryWriter, wandb: Log, phase: str, fresh: list[schedule.Epoch]
) -> Callable[[SessionTrainer], None]:
    def log(trainer: SessionTrainer) -> None:
        epoch, number = trainer.history[-1], len(trainer.history)
        fresh.append(epoch)
        valid = epoch.get("valid", {})
        scalars = {f"{phase}/loss": epoch["loss"], f"{phase}/rate": epoch["rate"]} | {
            f"valid/{k}": v for k, v in valid.items()
        }
        for name, value in scalars.items():
            board.add_scalar(name.replace("@", "_at_"), value, number)
        wandb(scalars | {f"{phase}/epoch": number})
        scores = f", validation Prec@20 {valid['hit@20'] * 100:.2f} MRR@20 {valid['mrr@20'] * 100:.2f}" if valid else ""
        line = f"{phase} epoch {number}: loss {epoch['loss']:.3f}{scores}, {epoch['seconds']:.1f} s"
        note(f"{trainer.settings.model} {line}", trainer.settings.show_progress)

    return log
