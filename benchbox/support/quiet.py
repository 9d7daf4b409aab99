"""Keeps other libraries' warnings out of a run's output, unless the user has asked for them."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_verbose = ContextVar("verbose", default=False)


@contextmanager
def verbosity(verbose: bool) -> Iterator[None]:
    """If `verbose`, `quiet_libraries` hides nothing in this block."""
    before = _verbose.set(verbose)
    try:
        yield
    finally:
        _verbose.reset(before)


@contextmanager
def quiet_libraries() -> Iterator[None]:
    if _verbose.get():
        yield
        return
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
