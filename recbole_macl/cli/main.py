"""The program: parse, call the verb's function, print."""

import sqlite3
import sys
from collections.abc import Sequence

import recbole_macl
from recbole_macl.cli.flags import parse
from recbole_macl.errors import UserError


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        verb, flags = parse(sys.argv[1:] if arguments is None else arguments)
        if "help" in flags:
            from recbole_macl.cli.help import help_text

            print(help_text(verb, flags.get("model")))
            return 0
        result = getattr(recbole_macl, verb)(**flags)
        from recbole_macl.cli import printing

        getattr(printing, f"show_{verb}")(result)
    except (UserError, OSError, sqlite3.OperationalError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UserError) else 1
    except KeyboardInterrupt:
        print("Interrupted. A run, search or comparison continues with --resume=<its folder>.", file=sys.stderr)
        return 130
    return 0
