"""Where workers leave things for each other. Its process imports only this file, and so starts at once."""

from typing import Any


class Mailbox:
    """Named values, as a Ray actor. It outlives the workers."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    def put(self, name: str, value: Any) -> None:
        self.values[name] = value

    def get(self, name: str) -> Any:
        return self.values.get(name)
