"""The command line as a verb and a dictionary of texts."""

from collections.abc import Sequence

from recbole_macl.errors import UserError, did_you_mean
from recbole_macl.settings.verbs import VERBS

_SHORT = {"-h": "--help", "-m": "--model", "-d": "--dataset"}  # The last two are RecBole's.


def parse(arguments: Sequence[str]) -> tuple[str, dict[str, str]]:
    """``--key=value`` and ``--key value`` are the same, and a bare ``--key`` is true."""
    words = [_SHORT.get(word, word) for word in arguments]
    verb = words.pop(0) if words and not words[0].startswith("-") else "train"
    if verb not in VERBS:
        raise UserError(f"There is no verb {verb}.{did_you_mean(verb, VERBS)} The verbs are {', '.join(VERBS)}.")
    flags: dict[str, str] = {}
    while words:
        word = words.pop(0)
        if not word.startswith("--"):
            raise UserError(f"Did not expect {word!r}. Settings are written --key=value, and lists a,b with no spaces.")
        key, has_value, value = word[2:].partition("=")
        if not has_value:
            value = words.pop(0) if words and not words[0].startswith("--") else "true"
        key = key if "." in key else key.replace("-", "_")
        if key in ("keep", "drop") and key in flags:
            flags[key] += f";{value}"
        elif flags.setdefault(key, value) != value:
            raise UserError(f"--{key} is given twice, as {flags[key]} and as {value}.")
    return verb, flags
