from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Generator

from benchbox_text.attacks.base import WordAttack
from benchbox_text.attacks.search import WordSearch
from benchbox_text.target import Edit


class Random(WordAttack):
    """Swaps words in random order for random synonyms, until the answer flips.

    As in the paper's code, it tries a random number of the words that have synonyms, from a third to all.
    """

    identity_name = "Random"
    needs: ClassVar[frozenset[str]] = frozenset()
    paper: ClassVar[str] = "Wang and Wang 2020"

    def swaps(self, search: WordSearch, rng: Generator) -> Iterator[Edit]:
        options = [(site, found) for site, _ in search.sites() if (found := search.candidates(site))]
        count = int(torch.randint(len(options) // 3, len(options) + 1, (), generator=rng))
        for index in torch.randperm(len(options), generator=rng)[:count].tolist():
            site, found = options[index]
            yield site, found[int(torch.randint(len(found), (), generator=rng))]
