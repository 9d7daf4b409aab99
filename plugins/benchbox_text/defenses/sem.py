from collections import Counter
from functools import cached_property
from typing import ClassVar

from pydantic import PositiveInt

from benchbox import State, Training
from benchbox_text.defenses.base import WordMap
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.words import tokens

COMMONEST = 15


class SynonymEncoding(UsesSynonyms, WordMap):
    """SEM: maps clusters of synonyms to one word each, in training and for every query.

    The encoder is the original's. The original takes its synonyms from counter-fitted vectors; with the default
    here, the nearest synonym is the one from the commonest WordNet sense. A word that training never saw is
    left as it is.
    """

    identity_name = "SynonymEncoding"
    paper: ClassVar[str] = "Wang, Jin, Yang and He 2021, Natural Language Adversarial Defense through Synonym Encoding"
    uses_baseline: ClassVar[bool] = False

    neighbours: PositiveInt = 10
    """The paper's k: how many of a word's synonyms in the vocabulary may join its cluster."""

    def fit(self, training: Training) -> State:
        counts = Counter(word for example in training.examples for word in tokens(example.input))
        codes: dict[str, str] = {}
        for rank, word in enumerate(sorted(counts, key=lambda word: (-counts[word], word))):
            if word in codes:
                continue
            plain = len(word) == 1 or rank < COMMONEST
            near = [] if plain else [each for each in self.word_thesaurus[word] if each in counts][: self.neighbours]
            codes[word] = next((codes[each] for each in near if each in codes), word)
            for each in near:
                codes.setdefault(each, codes[word])
        return {"codes": {word: code for word, code in codes.items() if word != code}}

    def train(self, training: Training) -> State:
        return training.retrain(through=self)

    @cached_property
    def codes(self) -> dict[str, str]:
        return self.state["codes"]

    def encode(self, word: str) -> str:
        return self.codes.get(word, word)
