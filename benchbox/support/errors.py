"""The exceptions that plugins and callers raise or catch."""

from difflib import get_close_matches


class InputError(Exception):
    """A user's mistake. The message names the cause and the fix, and no traceback is shown."""


class SetupError(InputError):
    """Bad input that no example can get past, such as a model that does not load. It stops the run."""


class WrongForm(InputError):
    """A plugin returned something that benchbox would misread."""


class Infeasible(Exception):
    """Raised by an attack when no input could reach the goal. The example then counts for neither side."""


class OutOfQueries(Exception):
    """Raised by a target in place of a query that would exceed the attack's `max_queries`."""


class AccessDenied(Exception):
    """Raised by a target when an attack asks for more than its threat model grants. The example becomes an error."""


class WriteError(Exception):
    """The cache or the output folder cannot be written. It stops the run, as no result could be kept."""


class Disconnected(Exception):
    """The cluster is gone. The run ends, and reports what had finished."""


def nearest(name: str, known: list[str]) -> str:
    """The end of a message about an unknown name: the closest valid one, or else all of them."""
    if close := get_close_matches(name.lower(), known, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from: {', '.join(sorted(known))}" if known else "there are none to choose from"
