from typing import Any

import numpy as np
from torch import Generator

from benchbox_text.defenses.base import TextDefense
from benchbox_text.scores import probabilities


class Confidence(TextDefense):
    """Flags a text that the model is unsure of: its score is 1 less the top probability.

    Most attacks stop just past the boundary, so this is the baseline that any other detector has to beat.
    """

    identity_name = "Confidence"

    def score(self, model: Any, text: str, rng: Generator) -> float:
        # The sum of the others keeps its digits where the top probability has rounded to 1.
        return float(np.sort(probabilities(model.predict([text])[0]))[:-1].sum())
