"""In fresh interpreters, since plug_in changes RecBole for the whole process."""

import re

from planted import ROOT, python


def test_the_documented_script_trains_macl_with_recboles_own_classes(shop, tmp_path):
    script = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text().split("## In a RecBole")[1], re.S
    )[1]
    (tmp_path / "atomic_data").symlink_to(shop["data_path"])
    checks = """
import json, numpy
from recbole_macl.data.atomic_format import encode_id
from planted import ring, whitened
original, ids = ring(), dataset.field2token_id["item_id"]
rows = [ids[encode_id(item)] for item in original.catalogue.ids]
text = whitened(original.views["text"])
assert dataset.item_num == 121 and numpy.allclose(model.content.originals[rows, 12:].cpu(), text, atol=1e-6)
assert type(trainer).__module__ == "recbole.trainer.trainer"
print(trainer.evaluate(test)["hit@10"])
"""
    assert len(script.strip().splitlines()) <= 14
    assert float(python(script + checks).splitlines()[-1]) > 0.3


def test_stock_recboles_dataset_class_loads_our_files(shop):
    """Its own code runs, with pandas 3 lent the `agg` of pandas 2 that it relies on."""
    code = """
import sys, pandas, recbole_macl
from recbole.config import Config
from recbole.data.dataset.sequential_dataset import SequentialDataset
from recbole.model.sequential_recommender import SASRec
pandas.Series.agg = lambda series, function: series.map(len) if function is len else function(series.tolist())
dataset = SequentialDataset(Config(SASRec, "shop", config_dict=recbole_macl.plug_in(sys.argv[1])))
print(dataset.item_num, [len(part) for part in dataset.build()])
"""
    assert python(code, shop["data_path"]).splitlines()[-1] == "121 [420, 120, 60]"
