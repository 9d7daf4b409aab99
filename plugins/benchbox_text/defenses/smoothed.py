"""What RanMASK and SAFER share: a vote of random copies of the text, and the proof that it cannot be turned."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt
from torch import Generator

from benchbox import Certificate, State, Training
from benchbox_text import sites
from benchbox_text.budget import TextBudget
from benchbox_text.defenses.base import WordDefense
from benchbox_text.lexicon.words import Text
from benchbox_text.scores import with_both_classes


class Smoothed(WordDefense):
    """A defense that trains on random copies of each text, and answers with the vote of many.

    If a class wins a share p of all copies, and an attack can change how the copies are distributed by at most a
    total variation t, the class keeps at least p - t. A certificate needs that to be enough to win the vote.
    """

    uses_baseline: ClassVar[bool] = False

    votes: PositiveInt = 100
    """How many copies vote on each answer."""
    samples: PositiveInt = 2000
    """How many copies a certificate rests on."""
    confidence: Annotated[float, Field(ge=0.9, lt=1)] = 0.95
    """The chance that a certificate holds. Half of the rest is for its samples, and half for the vote itself."""

    @abstractmethod
    def variation(self, text: Text, candidates: Mapping[int, Sequence[str]], swaps: int) -> float:
        """The most total variation between the copies of this text and those of one with so many swaps."""

    @property
    def voters(self) -> int:
        return self.votes

    def train(self, training: Training) -> State:
        return training.retrain(through=self)

    def certify(self, model: Any, text: str, budget: TextBudget, rng: Generator) -> Certificate | None:
        from scipy.stats import beta

        split = Text.split(text)
        if (candidates := _word_for_word(split, budget)) is None:
            return None
        risk, majority = (1 - self.confidence) / 2, self.votes // 2 + 1
        # With a smaller share than this, a vote of so few copies would be lost too often.
        needed = beta.ppf(1 - risk, majority, self.votes - majority + 1)
        needed += self.variation(split, candidates, int(min(budget.swaps(text), len(candidates))))
        if needed > risk ** (1 / self.samples):
            # Not even a unanimous sample would be enough.
            return None
        # The class is chosen on copies of its own, since choosing it on the sample would flatter its share.
        answer = int(np.bincount(self._answers(model, text, self.votes, rng)).argmax())
        won = int((self._answers(model, text, self.samples, rng) == answer).sum())
        least_share = beta.ppf(risk, won, self.samples - won + 1) if won else 0
        return Certificate(answer, self.confidence) if least_share >= needed else None

    def _answers(self, model: Any, text: str, count: int, rng: Generator) -> np.ndarray:
        """Those of single copies."""
        single = self.model_copy(update={"votes": 1})
        return with_both_classes(np.asarray(single.predict(model, [text] * count, [rng] * count))).argmax(axis=1)


def _word_for_word(text: Text, budget: TextBudget) -> dict[int, Sequence[str]] | None:
    """The candidates of each site that has any, or None if the budget allows more than one word in one's place.

    Both proofs pair the words of the original with those of the attacked text, so their number must stay the same.
    """
    if (allowed := budget.allowed) is None:
        return None
    found = {site: words for site in sites.unfrozen(text) if (words := allowed.at(text, site))}
    keeps = all(text.keeps_places(site, word) for site, words in found.items() for word in words)
    return found if keeps and allowed.split(str(text)).parts == text.parts else None
