from collections import Counter
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from torch import Generator

from benchbox import State, Training
from benchbox_text.defenses.base import WordMap
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.words import tokens
from benchbox_text.scores import probabilities


class FrequencyGuided(UsesSynonyms, WordMap):
    """FGWS: flags a text whose predicted class loses probability when rare words give way to common synonyms.

    Departures: the percentile is an option, not tuned on adversarial examples, and synonyms come from one
    source, where the paper joins WordNet with embedding neighbours.
    """

    identity_name = "FrequencyGuided"
    paper: ClassVar[str] = "Mozes et al. 2021, Frequency-Guided Word Substitutions"
    uses_baseline: ClassVar[bool] = False
    needs_training_data: ClassVar[bool] = True

    percentile: Annotated[float, Field(ge=0, le=100)] = 90
    """A word is rare if its training frequency is below this percentile of the vocabulary's."""

    def fit(self, training: Training) -> State:
        counts = Counter(word for example in training.examples for word in tokens(example.input))
        return {"counts": dict(sorted(counts.items())), "rare": np.percentile([*counts.values()], self.percentile)}

    @cached_property
    def _replacements(self) -> dict[str, str]:
        return {}

    def encode(self, word: str) -> str:
        if word not in self._replacements:
            counts = self.state["counts"]
            options = self.word_thesaurus[word] if counts.get(word, 0) < self.state["rare"] else ()
            self._replacements[word] = max((word, *options), key=lambda each: counts.get(each, 0))
        return self._replacements[word]

    def score(self, model: Any, text: str, rng: Generator) -> float:
        before, after = (probabilities(model.predict([each])[0]) for each in (text, self.transform(text, rng)))
        return float(before.max() - after[before.argmax()])
