from typing import ClassVar

from benchbox import Source, digest
from benchbox_text.datasets.base import Corpus, TextDataset
from benchbox_text.lexicon import wordnet

TEST_EVERY = 8


class WordnetGlosses(TextDataset):
    """About 20,000 noun definitions that come with benchbox, each labelled with its WordNet class: act, animal,
    artifact, communication, person or plant.
    """

    public: ClassVar[bool] = True
    paper: ClassVar[str] = "Princeton University, WordNet 3.0"

    def read(self, source: Source) -> Corpus:
        glosses = wordnet.table("glosses")
        train: list[tuple[str, int]] = []
        test: list[tuple[str, int]] = []
        for label, texts in enumerate(glosses.values()):
            for text in texts:
                (train if int(digest(text), 16) % TEST_EVERY else test).append((text, label))
        return Corpus(list(glosses), train, test)
