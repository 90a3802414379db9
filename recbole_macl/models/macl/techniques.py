"""Which of a data set's views the contrast uses."""

from recbole_macl.errors import UserError, did_you_mean


def chosen_techniques(asked: str, pool: list[str]) -> list[str]:
    """``asked`` is the option ``views``. A view goes by its whole name or its technique's: text_swap, or swap."""
    if asked in ("content", "id"):
        return pool if asked == "content" else []
    names = {view: {view, view.partition("_")[2]} for view in pool}
    known, wanted = set().union(*names.values()), set(asked.split(","))
    if lacking := sorted(wanted - known):
        raise UserError(
            f"There is no view {lacking[0]}.{did_you_mean(lacking[0], known)} This run has "
            f"{', '.join(pool) or 'none'}; convert makes others with --augmentations."
        )
    return [view for view in pool if names[view] & wanted]
