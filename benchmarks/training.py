"""Epochs on Cellphones, beside stock RecBole in the same run: one thread, float32, and the last item only."""

import tempfile
from contextlib import chdir
from pathlib import Path

from epochs import AS_STOCK, our_epoch, stock_epoch, trainer_for, write_with_views
from measure import command, seconds, show

from recbole_macl import train
from recbole_macl.data.atomic_reader import read_dataset

DATA = Path("atomic_data")


def beside_stock(model: str, least: float) -> float:
    """Returns the seconds of stock's epoch."""
    stock, hit = stock_epoch(model, DATA)
    with trainer_for(**AS_STOCK, data_path=DATA, dataset="cellphones", model=model) as trainer:
        ours, valid = our_epoch(trainer), read_dataset(DATA / "cellphones").valid
        trainer.model.eval()
        our_hit = trainer.judge.choose(trainer.lists(valid, [False]), valid, [False])[0]["hit@20"]
    show(f"{model} epoch, stock (validation Prec@20 {hit:.2%})", stock, "s")
    show(f"{model} epoch, ours (validation Prec@20 {our_hit:.2%})", ours, "s")
    show(f"{model} speed-up", stock / ours, least=least)
    return stock


def macl_beside(stock: float) -> None:
    unwatched = stock_epoch("SASRec", DATA, anomalies=False)[0]
    show("SASRec epoch, stock with anomaly detection off", unwatched, "s")
    write_with_views(DATA / "cellphones", DATA / "with-views")
    for encoder in ("attention", "sasrec"):  # The first is the default on Cellphones.
        with trainer_for(**AS_STOCK, data_path=DATA, dataset="with-views", model="MACL", encoder=encoder) as trainer:
            epoch = our_epoch(trainer)
        show(f"MACL epoch with views, {encoder}: {epoch:.1f} s, in stock epochs", epoch / stock, most=0.5)
        show("The same with stock's anomaly detection off", epoch / unwatched)


def main() -> None:
    default_seconds, default_memory = command("train", model="MACL", dataset="cellphones")
    stock = beside_stock("SASRec", least=2)
    beside_stock("NARM", least=2)
    beside_stock("SRGNN", least=1)
    macl_beside(stock)
    show(f"Default command: {default_seconds:.0f} s, in stock epochs", default_seconds / stock, most=6)
    show("Default command, memory", default_memory, "GB", most=2)
    show(
        "SKNN, whole run", seconds(lambda: train(model="SKNN", dataset="cellphones", show_progress=False)), "s", most=5
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
