import random

import torch
from torch import Generator


def quick_generator(rng: Generator) -> random.Random:
    """One that follows from `rng`, for code that draws single items, at which torch is slow."""
    return random.Random(int(torch.randint(2**62, (), generator=rng)))
