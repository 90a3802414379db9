"""With the real default encoders."""

import numpy as np
import pandas as pd
import pytest
from planted import read

from recbole_macl import UserError, convert
from recbole_macl.content import MAX_CHARACTERS
from recbole_macl.content.augmentations import techniques_named
from recbole_macl.content.encoders import TextEncoder
from recbole_macl.content.languages import ENGLISH, MULTILINGUAL, models_for, scripts_of, split_words
from recbole_macl.content.masked_edits import MaskedEditor

CHINESE = "衬衫 裙裤 袜靴 帽檐 锅铲 碗碟 枕套 窗帘 蜡烛 钥匙".split()
TITLES = [
    "男士纯棉短袖衬衫夏季新款",
    "高音質で防水の充電ケース付きワイヤレスイヤホン",
    "เสื้อยืดผ้าฝ้ายแขนสั้นสำหรับผู้ชาย",
    "남성용 긴팔 면 셔츠 여름 신상품",
    "мужская хлопковая рубашка с длинным рукавом",
    "قميص قطني رجالي بأكمام طويلة",
    "पुरुषों की सूती कमीज़ लंबी आस्तीन",
    "chemise à manches longues en coton léger",
]


def converted(titles, **how):
    ids = [f"item{number}" for number in range(len(titles))]
    log = [(session, ids[(session + step) % len(ids)]) for session in range(60) for step in range(2)]
    shop = {"data_path": "atomic_data", "dataset": "shop", "show_progress": False}
    tables = {
        "events": pd.DataFrame(log, columns=["session", "item"]),
        "items": pd.DataFrame({"item": ids, "title": titles}),
    }
    convert(**shop, **tables, **how)
    return read(shop)


def distinct(vectors):
    return len(np.unique(vectors.round(2), axis=0))


def test_the_models_suit_the_catalogue():
    english = ["Cotton shirt"] * 200
    assert models_for([*english, "Café crème mug", "10 μF capacitor", "Gift™ ✨", TITLES[0]]) == ENGLISH
    assert models_for([*english, *TITLES[:3]]) == MULTILINGUAL
    assert all(models_for([title, ""]) == MULTILINGUAL for title in TITLES)


def test_chinese_titles_get_distinct_vectors_by_default():
    dataset = converted(CHINESE)
    assert dataset.manifest["encoders"]["text"]["name"] == MULTILINGUAL["text_encoder"]
    assert distinct(dataset.views["text"]) == len(CHINESE)


def test_an_encoder_that_cannot_read_the_text_is_refused_with_one_that_can():
    with pytest.raises(UserError, match=f"cannot read 100% .* --text_encoder={MULTILINGUAL['text_encoder']}"):
        converted(CHINESE, text_encoder=ENGLISH["text_encoder"])


def test_a_few_foreign_titles_stay_distinct_under_the_english_encoder():
    assert distinct(TextEncoder(ENGLISH["text_encoder"], False, False).embed(CHINESE)) == len(CHINESE)


def test_an_edit_changes_some_words_and_keeps_the_script():
    editor, seeds = MaskedEditor(MULTILINGUAL["mask_model"], False, False), range(len(TITLES))
    edits = [technique.apply(TITLES, seeds) for technique in techniques_named(["swap", "deletion"])]
    for edited in (*edits, *(editor.edit(TITLES, seeds, insert) for insert in (False, True))):
        for title, edit in zip(TITLES, edited, strict=True):
            kept = [word in edit for word in split_words(title)]
            assert edit != title and np.mean(kept) >= 0.5 and scripts_of(edit) <= scripts_of(title)
    assert editor.edit(["衬衫"], [0], insert=False) == ["衬衫"]


def test_a_huge_title_is_cut():
    titles = ["blue shirt " * 1_000_000, "red sock", "green hat"]
    dataset = converted(titles, augmentations="swap,deletion")
    assert dataset.catalogue.titles[0] == titles[0][:MAX_CHARACTERS] and distinct(dataset.views["text_swap"]) == 3
