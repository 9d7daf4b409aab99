from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Generator

from benchbox import InputError, State, Training
from benchbox_text.defenses.base import TextDefense

TEXTS_PER_COMPONENT = 3
"""A class needs several texts for each component, or its covariance says nothing."""


class RobustDensity(TextDefense):
    """RDE: flags a text whose hidden state is far from those of every class's training texts.

    The states go through kernel PCA, and the score is the least Mahalanobis distance to a class, whose mean and
    covariance are estimated without its outliers. Departure: with few texts in a class, there are fewer components.
    """

    identity_name = "RobustDensity"
    paper: ClassVar[str] = "Yoo, Kim, Jang and Kwak 2022, Detection of Adversarial Examples in Text Classification"
    reads_hidden_states: ClassVar[bool] = True
    needs_training_data: ClassVar[bool] = True

    components: PositiveInt = 100
    """How many components of the kernel PCA to keep."""
    examples: PositiveInt = 8000
    """How many training texts to learn from."""

    def fit(self, training: Training) -> State:
        from sklearn.covariance import MinCovDet
        from sklearn.decomposition import KernelPCA

        chosen = training.examples[: self.examples]
        states = training.baseline.summaries([each.input for each in chosen]).astype(np.float64)
        labels = np.array([each.label for each in chosen])
        classes, counts = np.unique(labels, return_counts=True)
        if not (components := min(self.components, counts.min() // TEXTS_PER_COMPONENT)):
            smallest = training.classes[classes[counts.argmin()]]
            raise InputError(f"rde needs at least {TEXTS_PER_COMPONENT} training texts of the class '{smallest}'.")
        kernel = _kernel(states, states)
        pca = KernelPCA(
            components,
            kernel="precomputed",
            eigen_solver="randomized",
            remove_zero_eig=True,
            random_state=training.seed,
        )
        # Each component gets unit variance. That changes no Mahalanobis distance, and keeps the covariances regular.
        axes = pca.fit(kernel).eigenvectors_ / pca.eigenvalues_ * np.sqrt(len(states))
        points = kernel @ axes
        fits = [MinCovDet(random_state=training.seed).fit(points[labels == each]) for each in classes]
        arrays = {
            "states": states,
            "axes": axes,
            "means": np.stack([each.location_ for each in fits]),
            "precisions": np.stack([each.precision_ for each in fits]),
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    @cached_property
    def _arrays(self) -> list[np.ndarray]:
        return [self.state[name].numpy() for name in ("states", "axes", "means", "precisions")]

    def score(self, model: Any, text: str, rng: Generator) -> float:
        states, axes, means, precisions = self._arrays
        gaps = _kernel(model.summaries([text]).astype(np.float64), states) @ axes - means
        return float(np.sqrt(np.einsum("ci,cij,cj->c", gaps, precisions, gaps).min()))


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from sklearn.metrics.pairwise import rbf_kernel

    return rbf_kernel(first, second)
