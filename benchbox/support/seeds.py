"""Randomness as an argument: generators derived from names, never from the clock or the worker."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from benchbox.support.digests import digest


def derive(*parts: object) -> int:
    """A seed that depends on `parts` alone."""
    return int(digest(*parts)[:15], 16)


def generator(*parts: object) -> torch.Generator:
    """A generator whose draws depend on `parts` alone."""
    return torch.Generator().manual_seed(derive(*parts))


def generators(seeds: Iterable[int]) -> list[torch.Generator]:
    return [torch.Generator().manual_seed(seed) for seed in seeds]


def spawn(rng: torch.Generator, count: int) -> list[int]:
    return torch.randint(2**62, (count,), generator=rng).tolist()


def watch[T](call: Callable[[torch.Generator], T], rng: torch.Generator) -> tuple[T, bool]:
    """The result of `call(rng)`, and whether it drew from `rng`."""
    before = rng.get_state()
    return call(rng), not before.equal(rng.get_state())


def seed_globals(seed: int) -> None:
    """Keep results reproducible when a plugin or a library draws from a global generator."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)


@contextmanager
def preserved_globals() -> Iterator[None]:
    """Hand the caller's global generators back as they were."""
    python, numpy, tensors = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_rng_state(tensors)
