"""`python -m benchbox_textattack RECIPE` downloads what a recipe needs, by running it once with the network on."""

import sys
from collections.abc import Sequence
from typing import get_args

import numpy as np

from benchbox import Example, ThreatModel, generator
from benchbox_text import TextTarget
from benchbox_text.budget import TextBudget
from benchbox_text.task import TEXT
from benchbox_textattack import adapter
from benchbox_textattack.plugin import RECIPES

SENTENCE = "The old film tells a long story about two good friends in London."


class Fickle:
    """Grows less sure with every change, so that a recipe goes through all of its stages."""

    def predict(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([[2.5, len(set(text.split()) - set(SENTENCE.split()))] for text in texts])


if len(sys.argv) != 2 or sys.argv[1] not in get_args(RECIPES):
    sys.exit(f"Usage: python -m benchbox_textattack {'|'.join(get_args(RECIPES))}")
adapter.attack(
    sys.argv[1],
    TextTarget(TEXT, Fickle(), None, ThreatModel(TEXT.goal, TextBudget()), generator(0)),
    Example("", SENTENCE, 0),
)
print(f"The recipe {sys.argv[1]} is ready.")
