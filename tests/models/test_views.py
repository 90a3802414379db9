import pytest
import torch
from planted import read, trainer_for

from recbole_macl import Recommender, UserError, train


@pytest.mark.parametrize(
    ("views", "expected"),
    [("content", "image_hflip text_swap"), ("swap,image_hflip", "image_hflip text_swap"), (["hflip"], "image_hflip")],
)
def test_views_are_picked_by_name(shop, views, expected):
    assert trainer_for(read(shop), views=views).model.contrasted_views == expected.split()


def test_a_view_that_is_not_named_has_no_part_in_training(shop):
    dataset = read(shop)
    first = trainer_for(dataset, True, views="text_swap", epochs=1).model
    dataset.views["image_hflip"] = -dataset.views["image_hflip"]
    torch.testing.assert_close(
        trainer_for(dataset, True, views="text_swap", epochs=1).model.ids.weight, first.ids.weight
    )
    run = train(**shop, views="swap", epochs=1)
    assert run.metrics["views"] == Recommender.load(run.folder).model.contrasted_views == ["text_swap"]


def test_a_view_that_the_data_set_lacks_is_refused(shop):
    with pytest.raises(UserError, match=r"no view swop\. Did you mean swap.*image_hflip, text_swap"):
        train(**shop, views="swop")
