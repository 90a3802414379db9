"""Models as a user would write them, outside the package."""

import os
from pathlib import Path
from typing import ClassVar

import torch
from recbole.model.abstract_recommender import SequentialRecommender


class Markov(SequentialRecommender):
    defaults: ClassVar = {"embedding_size": 32, "fault": "none"}

    def __init__(self, config, dataset):
        super().__init__(config, dataset)
        self.fault = config["fault"]
        self.last = torch.nn.Embedding(self.n_items, config["embedding_size"])
        self.next = torch.nn.Linear(config["embedding_size"], self.n_items)

    def full_sort_predict(self, interaction):
        last = interaction[self.ITEM_SEQ].gather(1, interaction[self.ITEM_SEQ_LEN][:, None] - 1)[:, 0]
        scores = self.next(self.last(last))
        return scores * torch.nan if self.fault == "nan" and not self.training else scores

    def calculate_loss(self, interaction):
        if self.fault == "raise":
            raise RuntimeError("broken on purpose")
        if self.fault.startswith("die once ") and not Path(mark := self.fault.removeprefix("die once ")).exists():
            Path(mark).write_text(str(Path.cwd()))
            os.kill(os.getpid(), 9)
        return torch.nn.functional.cross_entropy(self.full_sort_predict(interaction), interaction[self.POS_ITEM_ID])
