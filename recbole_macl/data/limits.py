"""The sizes above which a data set is refused."""

from recbole_macl.errors import UserError

MAX_ITEMS = 5_000_000
MAX_EVENTS = 100_000_000


def check_size(name: str, items: int, events: int) -> None:
    for count, limit, what in ((items, MAX_ITEMS, "items"), (events, MAX_EVENTS, "events")):
        if count > limit:
            raise UserError(f"{name} has {count:,} {what}; the limit is {limit:,}. Use --min_item_count or --sample.")
