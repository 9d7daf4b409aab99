from collections.abc import Sequence
from typing import ClassVar, Self

from benchbox import Pretrained, Source
from benchbox_text.attacks.greedy import GreedyAttack
from benchbox_text.lexicon.masked import MASKED_LM, MaskedLmSubstitutes
from benchbox_text.lexicon.words import Text


class BertAttack(GreedyAttack):
    """BERT-Attack: orders the words by hiding them, and tries the 48 that a masked language model proposes.

    It uses no table of synonyms, so it shows whether a defense holds outside its own. Departures: the default model
    is DistilBERT. A word of several pieces is masked and replaced by one token, not piece by piece. WordNet's
    antonyms are left out. The budget takes the place of the paper's limit of 40% of the words.
    """

    identity_name = "BertAttack"
    paper: ClassVar[str] = "Li, Ma, Guo, Xue and Qiu 2020, BERT-Attack"

    masked_lm: Pretrained = MASKED_LM
    """The model that proposes words, as `{checkpoint: NAME}`. The paper's is google-bert/bert-base-uncased."""

    def resolve(self, source: Source) -> Self:
        return super().resolve(source).model_copy(update={"masked_lm": self.masked_lm.resolve(source)})

    def at(self, text: Text, site: int) -> Sequence[str]:
        return MaskedLmSubstitutes(self.masked_lm).at(text, site)[: self.max_synonyms]
