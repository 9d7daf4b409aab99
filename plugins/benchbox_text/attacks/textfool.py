from collections.abc import Iterator
from typing import ClassVar

from torch import Generator

from benchbox_text.attacks.base import WordAttack
from benchbox_text.attacks.search import WordSearch
from benchbox_text.target import Edit


class Textfool(WordAttack):
    """Gives word after word its most similar synonym, asking the model only whether to stop.

    This is the RSE paper's form of it, without gradients or typos. Similarity is the source's order (WordNet's
    sense rank), as the paper describes; its code takes the last synonym. Words with the most synonyms go first.
    """

    identity_name = "Textfool"
    needs: ClassVar[frozenset[str]] = frozenset()
    paper: ClassVar[str] = "Kulynych, textfool, as used by Wang and Wang 2020"

    def swaps(self, search: WordSearch, rng: Generator) -> Iterator[Edit]:
        options = [(site, found) for site, _ in search.sites() if (found := search.candidates(site))]
        for site, found in sorted(options, key=lambda option: -len(option[1])):
            yield site, found[0]
