"""The winners of earlier searches, in ``props/tuned/<data set>.yaml``. ``preset=tuned`` takes them."""

from typing import Any

from recbole_macl.errors import UserError
from recbole_macl.settings.base import PROPS, props


def winners_on(dataset: str) -> dict[str, dict[str, Any]]:
    """The settings of each model that was tuned on this data set."""
    stored = sorted(path.stem for path in (PROPS / "tuned").glob("*.yaml"))
    if dataset not in stored:
        raise UserError(f"Tuned settings are stored for {', '.join(stored)}, and not for {dataset}. Run tune on it.")
    return props(f"tuned/{dataset}")


def winner_of(model: str, dataset: str) -> dict[str, Any] | None:
    """An ablation such as MACL-item takes its parent's winner, apart from what it takes away."""
    winners, own = winners_on(dataset), props(f"model/{model}")
    if model in winners or own.get("extends") not in winners:
        return winners.get(model)
    return {key: value for key, value in winners[own["extends"]].items() if key not in own}


def tuned_values(model: str, dataset: str) -> dict[str, Any]:
    winner = winner_of(model, dataset)
    if winner is None:
        raise UserError(f"{model} was not tuned on {dataset}. These were: {', '.join(winners_on(dataset))}.")
    return winner
