"""What a classifier or a defense can offer beyond `predict`. Having a protocol's members is what declares it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from torch import Generator, Tensor

TokenEdits = list[tuple[int, str]]
"""Single edits of one list of words, each a place and the word to put there."""


def each_edited(words: list[str], edits: TokenEdits) -> Iterator[list[str]]:
    """The list of words that each edit gives."""
    return ([*words[:place], word, *words[place + 1 :]] for place, word in edits)


@runtime_checkable
class ScoresWords(Protocol):
    """A fast path: a classifier that takes lists of lower-case words, so that no string is built or split again."""

    def encode_words(self, words: Sequence[str]) -> list[int]:
        """The ids that the text made of these words has."""

    def word_logits(self, texts: Iterable[Sequence[str]]) -> np.ndarray:
        """What `predict` gives for the texts made of these words."""

    def edited_logits(self, words: Sequence[str], edits: Sequence[tuple[int, str]]) -> np.ndarray:
        """What `word_logits` gives for `words` under each single edit."""


@runtime_checkable
class SwapsWords(Protocol):
    """A fast path: a defense that can work on lists of words, for a classifier that `ScoresWords`."""

    @property
    def only_substitutes(self) -> bool:
        """Whether `substitute` is all that the defense does to a text. If not, the other members are not used."""

    def substitute(self, words: list[str], rng: Generator) -> list[str]:
        """One word for each of these."""

    def word_logits(self, model: Any, queries: Iterable[tuple[list[str], Generator]]) -> np.ndarray:
        """What the defense's `predict` gives for each list of words, with its generator."""

    def edited_logits(self, model: Any, words: list[str], edits: TokenEdits, rng: Generator) -> np.ndarray:
        """What `word_logits` gives under each single edit, all on the draw that `rng` is about to make."""


@runtime_checkable
class HasSpecialTokens(Protocol):
    """A classifier that names the tokens which word attacks must leave alone."""

    special_tokens: Sequence[str]
    """Such as `[SEP]`."""


@runtime_checkable
class CutsTexts(Protocol):
    """A classifier that reads only a part of a long text. Word attacks do not waste their budget on the rest."""

    def span_read(self, text: str) -> tuple[int, int]:
        """The start and the end of the characters that it reads."""


@runtime_checkable
class CutsWords(Protocol):
    """As `CutsTexts`, for a classifier whose limit is a number of words."""

    words_read: int
    """How many words it reads from the start of a text."""


@runtime_checkable
class HasEmbeddings(Protocol):
    """A classifier whose input embeddings a defense can read and shift in a `TrainingStep`."""

    def token_embeddings(self, ids: Tensor) -> Tensor:
        """The vector of each id, with its gradient."""

    def word_embeddings(self, words: Sequence[str]) -> Tensor:
        """One vector for each word, with its gradient."""

    def forward_shifted(self, ids: Tensor, lengths: Tensor, shift: Tensor) -> Tensor:
        """The logits when `shift` is added to the token embeddings."""


@runtime_checkable
class HasHiddenStates(Protocol):
    """A classifier that sums a text up in one vector, which a defense can read or disturb. Its model must list
    `hidden_states` in `offers`.
    """

    def summaries(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, the vector from which its logits are worked out."""

    def predict_noisy(self, texts: Sequence[str], sigma: float, rngs: Sequence[Generator]) -> np.ndarray:
        """The logits when Gaussian noise is added to that vector, drawn for each text from its own generator."""


@runtime_checkable
class NeedsWords(Protocol):
    """A defense that trains the vectors of words which the training set may lack."""

    def words_needed(self, vocabulary: Sequence[str]) -> Iterable[str]:
        """Those that a word model must know, if it knows these."""
