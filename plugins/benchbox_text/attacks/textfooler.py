from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

from benchbox import Source
from benchbox_text.attacks.greedy import GreedyAttack, Similarity
from benchbox_text.budget import TextBudget
from benchbox_text.lexicon import inflection, wordnet
from benchbox_text.lexicon.vectors import neighbours
from benchbox_text.lexicon.words import cased_like

NEIGHBOURS, LEAST_COSINE = 50, 0.5
VECTORS = "counter-fitted-vectors.txt"


class TextFooler(GreedyAttack):
    """TextFooler: orders the words by deleting them, and tries their 50 nearest counter-fitted neighbours.

    Departures: similarity is MiniLM's, of the whole text to the original, where the paper has the Universal Sentence
    Encoder on a window. A dictionary gives the parts of speech, not a tagger. WordNet's antonyms are left out. Of
    several swaps that flip the answer it takes the most harmful, not the most similar.
    """

    identity_name = "TextFooler"
    paper: ClassVar[str] = "Jin, Jin, Zhou and Szolovits 2020, Is BERT Really Robust?"
    hidden: ClassVar[str] = ""

    synonyms: Literal["wordnet", "counter-fitted"] | Path = "counter-fitted"
    """The table to use if there are no `vectors`."""
    vectors: Path | None = None
    """Word vectors in GloVe's text format. The default is counter_fitted/counter-fitted-vectors.txt in the data
    directory, from github.com/nmrksic/counter-fitting."""
    min_similarity: Similarity = 0.8
    """The least cosine between the original's sentence embedding and the changed text's."""

    _note: str = ""

    @property
    def note(self) -> str:
        return self._note

    def under(self, budget: TextBudget) -> Self:
        chosen = super().under(budget)
        if budget.substitutes != "any":
            chosen._note = "textfooler took its candidates from the budget's substitutes."
        return chosen

    def resolve(self, source: Source) -> Self:
        chosen = self.model_copy()
        if self.synonyms == "counter-fitted" and not self._note and not self.vectors:
            if (folder := source.find("counter_fitted")) and (folder / VECTORS).is_file():
                chosen = self.model_copy(update={"vectors": folder / VECTORS})
            else:
                chosen._note = (
                    f"textfooler had 8 neighbours for each word and not {NEIGHBOURS}, so it is much weaker than the "
                    f"published attack. For all of them, put {VECTORS} into the data directory's counter_fitted."
                )
        if chosen.vectors:
            neighbours(chosen.vectors)
            chosen = chosen.model_copy(update={"synonyms": "wordnet"})
        return GreedyAttack.resolve(chosen, source)

    def candidates(self, word: str) -> Sequence[str]:
        lower = word.lower()
        found = neighbours(self.vectors).of(lower, NEIGHBOURS, LEAST_COSINE) if self.vectors else self.thesaurus[lower]
        opposites = wordnet.antonyms(lower)
        fitting = [each for each in found if each not in opposites and inflection.may_share_part(lower, each)]
        return [cased_like(word, each) for each in fitting[: self.max_synonyms]]
