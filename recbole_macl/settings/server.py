"""Settings of ``serve``."""

import ipaddress
import os
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from recbole_macl.settings.base import Location
from recbole_macl.settings.serve import FromRun, Ids

TOKEN_VARIABLE = "RECBOLE_MACL_TOKEN"


def is_loopback(host: str) -> bool:
    """By its spelling alone. No name is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class ServeSettings(FromRun):
    props_file = "serve"

    run: Location = Field(description="Folder of a trained run, or a link to one. A change is picked up.")
    host: str = Field(min_length=1, description="Address to listen on. Any but loopback needs a token.")
    port: int = Field(ge=0, le=65535, description="Port to listen on. 0 takes a free one.")
    workers: int = Field(ge=1, le=256, description="Processes that answer, each on one core with a copy of the run.")
    token: Annotated[str, AfterValidator(str.strip)] | None = Field(
        description=f"What requests must send as a bearer token. Other users cannot see it in {TOKEN_VARIABLE}."
    )
    exclude: Ids = Field(description="Items that are out of stock: `a,b`, or `@file`, which is read when it changes.")
    images: Location | None = Field(description="Photos named by item id, if they are not where convert found them.")
    compile: bool = Field(description="Answer through ONNX Runtime: faster, but slower to start.")
    use_gpu: bool = Field(description="Use CUDA when there is a device. One request is seldom faster there.")

    @model_validator(mode="before")
    @classmethod
    def _token_from_environment(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values if values["token"] is not None else values | {"token": os.environ.get(TOKEN_VARIABLE)}

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise ValueError("The token is sent in a header, so it must be printable ASCII")
        if self.token in ("true", "True"):
            raise ValueError("--token needs a value")
        if not self.token and not is_loopback(self.host):
            raise ValueError(f"--host={self.host} is open to other machines, so set {TOKEN_VARIABLE} or --token")
        return self
