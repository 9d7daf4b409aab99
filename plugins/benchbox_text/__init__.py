"""The text track. These names are its public API for plugins."""

from benchbox_text.attacks.base import SynonymAttack, TextAttack, WordAttack
from benchbox_text.attacks.search import WordSearch
from benchbox_text.capabilities import (
    CutsTexts,
    HasEmbeddings,
    HasHiddenStates,
    HasSpecialTokens,
    ScoresWords,
    SwapsWords,
)
from benchbox_text.datasets.base import TextDataset
from benchbox_text.defenses.base import TextDefense, WordDefense
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.words import Text, tokens
from benchbox_text.models.base import Classifier, TextModel
from benchbox_text.models.training_step import TrainingStep
from benchbox_text.models.word_model import WordClassifier, WordModel
from benchbox_text.pairs import pair, sides
from benchbox_text.scores import probabilities
from benchbox_text.target import TextTarget

__all__ = [
    "Classifier",
    "CutsTexts",
    "HasEmbeddings",
    "HasHiddenStates",
    "HasSpecialTokens",
    "ScoresWords",
    "SwapsWords",
    "SynonymAttack",
    "Text",
    "TextAttack",
    "TextDataset",
    "TextDefense",
    "TextModel",
    "TextTarget",
    "TrainingStep",
    "UsesSynonyms",
    "WordAttack",
    "WordClassifier",
    "WordDefense",
    "WordModel",
    "WordSearch",
    "pair",
    "probabilities",
    "sides",
    "tokens",
]
