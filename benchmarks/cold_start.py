"""New items on hm-week: a tenth is withheld from training and added afterwards.

Give the hm-week folder, the data set converted from it, and the models.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import show

from recbole_macl import Recommender, train
from recbole_macl.data.atomic_reader import read_dataset
from recbole_macl.data.atomic_writer import write_dataset
from recbole_macl.data.dataset import Dataset
from recbole_macl.data.sessions import Sessions


def without(dataset: Dataset, withheld: np.ndarray) -> Dataset:
    """``withheld`` is a mask over the catalogue. The PCA, which sees no events, stays the whole data set's."""
    kept = np.flatnonzero(~withheld)
    numbers = np.concatenate([[0], np.cumsum(~withheld) * ~withheld])

    def thinned(sessions: Sessions) -> Sessions:
        items = numbers[sessions.items]
        left = Sessions.from_lengths(sessions.ids, items[items > 0], np.add.reduceat(items > 0, sessions.offsets[:-1]))
        return left.take(left.lengths > 1)

    catalogue = dataset.catalogue.only(~withheld)
    splits = {name: thinned(getattr(dataset, name)) for name in ("train", "valid", "test")}
    views = {name: view[kept] for name, view in dataset.views.items()}
    manifest = {key: value for key, value in dataset.manifest.items() if key != "splits"}
    return replace(dataset, catalogue=catalogue, views=views, manifest=manifest, **splits)


def hits(recommender: Recommender, dataset: Dataset) -> np.ndarray:
    sessions = np.split(np.array(dataset.catalogue.ids)[dataset.test.items - 1], dataset.test.offsets[1:-1])
    lists = recommender.recommend_batch([session[:-1] for session in sessions])
    return np.array([session[-1] in top for session, top in zip(sessions, lists, strict=True)])


def main(source: Path, dataset: Dataset, model: str, scratch: Path) -> None:
    generator, ids, test = np.random.default_rng(0), np.array(dataset.catalogue.ids), dataset.test
    withheld = generator.permutation(len(ids)) < len(ids) // 10
    write_dataset(scratch / "known", without(dataset, withheld))
    run = train(dataset="known", data_path=scratch, model=model, output=scratch / model, show_progress=False).folder
    articles = pd.read_csv(source / "articles.csv.gz", dtype=str).set_index("article_id")
    distractors = articles[~articles.index.isin(ids)].sample(withheld.sum(), random_state=0)
    new = pd.concat([articles.loc[ids[withheld]], distractors])
    new["photo"] = [str(source.absolute() / "images" / f"{item}.jpg") for item in new.index]
    outcomes = {"before": hits(Recommender.load(run), dataset)}
    for name, items in (("real", new), ("shuffled", new.set_axis(new.index[generator.permutation(len(new))]))):
        recommender = Recommender.load(run)
        recommender.add_items(items)
        outcomes[name] = hits(recommender, dataset)

    # The withheld tenth is drawn at random, so the other targets are of like popularity.
    cold, repeated = withheld[test.targets - 1], np.bincount(test.owners, test.items == test.targets[test.owners]) > 1
    for label, counted in (("all", np.ones_like(cold)), ("not repeats", ~repeated)):
        real, shuffled = (outcomes[name][cold & counted].mean() for name in ("real", "shuffled"))
        warm, before = (outcomes[name][~cold & counted].mean() for name in ("real", "before"))
        figures = f"{real:.2%} on {(cold & counted).sum()} new targets ({shuffled:.2%} with shuffled content)"
        show(f"{model}, {label}: Prec@20 {figures}, over {warm:.2%} on trained ones", real / warm, least=0.8)
        show(f"{model}, {label}: trained targets over their {before:.2%} before", warm / before, least=0.95)


if __name__ == "__main__":
    for name in sys.argv[3:]:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(sys.argv[1]), read_dataset(Path(sys.argv[2])), name, Path(folder))
