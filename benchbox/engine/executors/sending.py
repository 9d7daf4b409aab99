"""Packs a unit of work for another process, along with whatever a script or a notebook defines for it."""

import io
import pickle
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import cloudpickle

from benchbox.support.contents import is_loose
from benchbox.support.errors import SetupError

_CachedFunction = type(cache(print))


class Unsendable(SetupError):
    """A component holds something that cannot be copied to a worker, such as a lock or an open connection."""


def packed(call: Callable[..., Any], *args: Any) -> Callable[[], Any]:
    """The call with its arguments as bytes, so that a failure to unpack them is an error and no worker's death."""
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(partial(call, *args))
    except Exception as error:
        raise Unsendable(f"{type(error).__name__}: {error}") from error
    return partial(_unpack_and_call, buffer.getvalue())


def _unpack_and_call(content: bytes) -> Any:
    try:
        call = pickle.loads(content)
    except Exception as error:
        raise Unsendable(f"{type(error).__name__}: {error}") from error
    return call()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # cloudpickle copies a script's functions, but sends one under `lru_cache` by a name that no worker knows.
        if isinstance(value, _CachedFunction) and is_loose(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
