"""Base classes for text defenses."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from torch import Generator, Tensor

from benchbox import Defense, Model, State, Task, Training
from benchbox_text.capabilities import ScoresWords, TokenEdits, each_edited
from benchbox_text.lexicon.words import Text, cased_like
from benchbox_text.models.training_step import TrainingStep
from benchbox_text.scores import probabilities
from benchbox_text.task import TEXT

Group = tuple[list[str], TokenEdits, list[int]]
"""Encoded words, single edits of them, and the indices of the original edits that these stand for."""


def written(word: str, new: str) -> str:
    """How a lower-case word is written when a defense puts it in this one's place."""
    return word if new == word.lower() else cased_like(word, new)


class TextDefense(Defense):
    """A text defense. Inputs are strings, and `model.predict(texts)` gives an array of logits."""

    task: ClassVar[Task] = TEXT
    reads_hidden_states: ClassVar[bool] = False
    """Whether it needs a classifier that `HasHiddenStates`."""

    def training_loss(self, step: TrainingStep, rng: Generator) -> Tensor:
        """The loss to train on for one batch. Overriding it retrains the model, with no need for a `train`.

        The trainer back-propagates it and takes its usual step, so the schedule, the choice of checkpoint and
        resuming stay as they are. Gradients from any `backward` call made here add to that step.
        """
        return step.loss()

    def train(self, training: Training) -> State:
        """Return the weights of a retrained model. The default trains through `transform` and `training_loss`."""
        return training.retrain(through=self)

    @property
    def trains(self) -> bool:
        return self.overrides("train", TextDefense) or self.overrides("training_loss", TextDefense)

    def cannot_defend(self, model: Model) -> str | None:
        # A model with a training loop of its own would never call the hook, and pass for a defended one.
        if self.overrides("training_loss", TextDefense) and "training_step" not in model.offers:
            return "changes the training step, which that model does not offer"
        if self.reads_hidden_states and "hidden_states" not in model.offers:
            return "needs hidden states, which that model does not offer"
        return None


class WordDefense(TextDefense):
    """A defense that swaps single words. Attacks and training then skip the strings, and run far faster."""

    @abstractmethod
    def substitute(self, words: list[str], rng: Generator) -> list[str]:
        """One lower-case word for each of these lower-case words, in a new list."""

    @property
    def voters(self) -> int:
        """How many draws vote on each answer."""
        return 1

    def substitute_edits(self, words: list[str], edits: TokenEdits, rng: Generator) -> Iterable[Group] | None:
        """Optional: what `substitute` would make of each edit under one draw, as single edits of shared texts."""
        return None

    def transform(self, text: str, rng: Generator) -> str:
        split = Text.split(text)
        parts = split.parts.copy()
        parts[1::2] = map(written, split.words, self.substitute(split.tokens, rng), strict=True)
        return "".join(parts)

    def predict(self, model: Any, texts: Sequence[str], rngs: Sequence[Generator]) -> Any:
        if self.is_detector:
            return model.predict(texts)
        if self.only_substitutes and isinstance(model, ScoresWords):
            split = {text: Text.split(text).tokens for text in set(texts)}
            return self.word_logits(model, zip((split[text] for text in texts), rngs, strict=True))
        drawn = [self.transform(*pair) for pair in zip(texts, rngs, strict=True) for _ in range(self.voters)]
        return self._vote(model.predict(drawn))

    @property
    def only_substitutes(self) -> bool:
        """Whether `substitute` is all that this defense does to a text, so that the strings can be skipped."""
        return not (self.overrides("transform", WordDefense) or self.overrides("predict", WordDefense))

    def word_logits(self, model: Any, queries: Iterable[tuple[list[str], Generator]]) -> np.ndarray:
        """The system's logits for each list of words, each on the draw of its own generator."""
        drawn = (self.substitute(words, rng) for words, rng in queries for _ in range(self.voters))
        return self._vote(model.word_logits(drawn))

    def edited_logits(self, model: Any, words: list[str], edits: TokenEdits, rng: Generator) -> np.ndarray:
        """The system's logits for each single edit, all under the draw that `rng` is about to make."""
        state, logits = rng.get_state(), np.empty((len(edits), self.voters, len(model.classes)), np.float32)
        for voter in range(self.voters):
            if (groups := self.substitute_edits(words, edits, rng)) is None:
                edited = each_edited(words, edits)
                return self.word_logits(model, ((each, rng.set_state(state)) for each in edited))
            for base, changes, indices in groups:
                logits[indices, voter] = model.edited_logits(base, changes)
        return self._vote(logits.reshape(-1, logits.shape[-1]))

    def _vote(self, logits: np.ndarray) -> np.ndarray:
        if self.voters == 1:
            return logits
        shares = probabilities(logits)
        shares = shares.reshape(-1, self.voters, shares.shape[-1])
        votes = np.eye(shares.shape[-1])[shares.argmax(-1)].sum(1)
        # The mean probability is worth less than one vote, so it only breaks ties.
        return np.log(votes + shares.mean(1) + 1e-300)


class WordMap(WordDefense):
    """A defense that replaces each word by a fixed other, whatever its context."""

    @abstractmethod
    def encode(self, word: str) -> str:
        """The word that stands for this one."""

    def substitute(self, words: list[str], rng: Generator) -> list[str]:
        return list(map(self.encode, words))

    def substitute_edits(self, words: list[str], edits: TokenEdits, rng: Generator) -> list[Group]:
        changes = [(place, self.encode(word)) for place, word in edits]
        return [(self.substitute(words, rng), changes, list(range(len(edits))))]
