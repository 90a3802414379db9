"""The tail boost on validation, with the never-sold articles in the ranking.

Give the hm-week folder, and a MACLPlus run on its conversion with ``--min_item_count=1``.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import show

from recbole_macl import Recommender
from recbole_macl.ranking.lists import Filters, rank
from recbole_macl.settings.train import TrainSettings
from recbole_macl.storage.run_folder import read_record
from recbole_macl.workflows.named_data import open_dataset


def main(source: Path, run: Path) -> None:
    recommender = Recommender.load(run)
    added = recommender.add_items(source / "articles.csv.gz", images=source / "images")["added"]
    show("Never-sold articles", len(added))
    pipeline, valid = (
        recommender.snapshot.pipeline,
        open_dataset(TrainSettings.restore(read_record(run)["settings"])).valid,
    )
    is_rare = recommender.snapshot.counts[valid.targets] < 5
    for boost in (0.0, 0.25, 0.5):
        # To the reranker the never-sold articles are then like any others that have no events.
        boosted = replace(pipeline, reranking=replace(pipeline.reranking, tail_boost=boost, added=0))
        (lists,) = rank(boosted, valid, 20, Filters(pipeline.exclude_seen))
        found = lists.items == valid.targets[:, None]
        hits, mrr = found.any(1), (found / np.arange(1, 21)).sum(1).mean()
        show(f"tail_boost={boost}: MRR@20 {mrr:.2%}, rare targets {hits[is_rare].mean():.2%}, all", 100 * hits.mean())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
