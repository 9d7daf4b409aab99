"""Imports torchaudio at the moment that it is used, since it does not import beside every build of torch."""

from types import ModuleType

from benchbox import InputError


def torchaudio_functional() -> ModuleType:
    try:
        from torchaudio import functional
    except (ImportError, OSError, RuntimeError) as error:
        raise InputError(
            f"Rooms and `filter_taps` need torchaudio, which does not import: {error}. Install it from "
            "the same index as torch: a CPU-only torch needs the CPU-only torchaudio."
        ) from error
    return functional
