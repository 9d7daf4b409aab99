from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat
from torch import Generator

from benchbox import State, Training, generator
from benchbox_text.defenses.base import TextDefense

MOST_EXAMPLES = 1000
LEAST_SIGMA, MOST_SIGMA, HALVINGS = 1e-3, 1e2, 8


class AdvFooler(TextDefense):
    """AdvFooler: adds fresh noise to the hidden state for every query, to confuse an attack's search.

    A transformer gets it on the first token after each layer's attention, and a word model on its pooled vector.
    """

    identity_name = "AdvFooler"
    paper: ClassVar[str] = "Hoang et al. 2024, Fooling the Textual Fooler via Randomizing Latent Representations"
    reads_hidden_states: ClassVar[bool] = True

    sigma: PositiveFloat | None = None
    """The noise's standard deviation. The default is the largest that costs at most `cost` on held-out texts."""
    cost: Annotated[float, Field(gt=0, lt=1)] = 0.01
    """The accuracy to give up for the noise."""

    def fit(self, training: Training) -> State:
        if self.sigma:
            return {"sigma": self.sigma}
        examples = (training.validation or training.examples)[:MOST_EXAMPLES]
        texts, labels = [each.input for each in examples], [each.label for each in examples]

        def accuracy(sigma: float) -> float:
            # The same draws for every size, so that the accuracy falls steadily as the noise grows.
            rngs = [generator(training.seed, "noise", each.id) for each in examples]
            return float(np.mean(training.baseline.predict_noisy(texts, sigma, rngs).argmax(axis=1) == labels))

        low, high, floor = LEAST_SIGMA, MOST_SIGMA, accuracy(0) - self.cost
        for _ in range(HALVINGS):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if accuracy(middle) >= floor else (low, middle)
        return {"sigma": low}

    def predict(self, model: Any, texts: Sequence[str], rngs: Sequence[Generator]) -> Any:
        return model.predict_noisy(texts, self.state["sigma"], rngs)
