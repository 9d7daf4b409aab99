import math
import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from benchbox import Defense, Example, OutOfQueries
from benchbox_text.attacks.base import SpaceAttack
from benchbox_text.attacks.space import Space, Swaps
from benchbox_text.target import Edit, TextTarget

POPULATION, MOVES, MOST_MOVED = 4, 8, 4
REWARD = 0.5


class TextHacker(SpaceAttack):
    """TextHacker: needs only the answers. It changes every word until the answer flips, and then takes changes back,
    learning which words matter.

    Departures: the synonyms are WordNet's by default, and no tagger picks the words. The members of the population
    move in step, so that they share each call. With `draws`, a text must fool most of them. The budget takes the
    place of the paper's 25%.
    """

    identity_name = "TextHacker"
    paper: ClassVar[str] = "Yu, Wang, Che and He 2022, TextHacker"

    max_synonyms: PositiveInt | None = 4
    """Use only the first so many synonyms of each word."""
    max_queries: PositiveInt = 2000
    """The most queries for one example. Each draw counts as one."""

    def search(self, target: TextTarget, space: Space, label: int, rng: random.Random) -> Swaps:
        search = _Search(target, space, label, rng)
        with suppress(OutOfQueries):
            search.run()
        return search.best or {}

    def effort(self, example: Example, defense: Defense | None) -> float:
        return self.max_queries


class _Search:
    def __init__(self, target: TextTarget, space: Space, label: int, rng: random.Random) -> None:
        self.target, self.space, self.label, self.rng = target, space, label, rng
        self.weights: dict[Edit, float] = defaultdict(float)
        """How much each word at each site has mattered. The original words are among them."""
        self.best: Swaps | None = None

    def run(self) -> None:
        population: list[Swaps] = []
        while not population and self.goes_on:
            starts = [self.space.random(len(self.space.candidates), self.rng) for _ in range(POPULATION)]
            population = self.fooling([{}, *starts[1:]] if not self.target.queries else starts)
        population = (population * POPULATION)[:POPULATION]
        while self.goes_on:
            children = self.fooling([self.crossed(*self.rng.sample(population, 2)) for _ in range(POPULATION)])
            population = sorted(children + population, key=len)[:POPULATION]
            for _ in range(MOVES):
                population = self.moved(population) if self.goes_on else population

    @property
    def goes_on(self) -> bool:
        affordable = self.target.affordable >= POPULATION or not self.target.queries
        return affordable and (self.best is None or len(self.best) > 1)

    def moved(self, population: list[Swaps]) -> list[Swaps]:
        """Each member after one move, which it keeps if the text still fools the system."""
        proposed = [self.move(member) for member in population]
        fooling = self.fooling(proposed)
        for old, new in zip(population, proposed, strict=True):
            sign = 1 if new in fooling else -1
            for site in (site for site in old if new.get(site) != old[site]):
                self.weights[site, old[site]] -= 2 * REWARD * sign
                self.weights[self.standing(new, site)] += REWARD * sign
        return [new if new in fooling else old for old, new in zip(population, proposed, strict=True)]

    def move(self, swaps: Swaps) -> Swaps:
        """Restores a few words, or draws them again. The sites that have mattered least are the likeliest."""
        sites, candidates = list(swaps), self.space.candidates
        odds = [_sigmoid(-sum(self.weights[site, word] for word in candidates[site])) for site in sites]
        chosen = sorted(set(self.rng.choices(sites, odds, k=self.rng.randint(1, MOST_MOVED))))
        if self.rng.random() < 0.5:
            return {site: word for site, word in swaps.items() if site not in chosen}
        return {**swaps, **{site: self.drawn([(site, word) for word in candidates[site]])[1] for site in chosen}}

    def crossed(self, first: Swaps, second: Swaps) -> Swaps:
        child: Swaps = {}
        for site in sorted({*first, *second}):
            child = self.space.after(child, self.drawn([self.standing(first, site), self.standing(second, site)]))
        return child

    def drawn(self, edits: Sequence[Edit]) -> Edit:
        return self.rng.choices(edits, [_sigmoid(self.weights[edit]) for edit in edits])[0]

    def standing(self, swaps: Swaps, site: int) -> Edit:
        return site, swaps.get(site, self.space.original.word(site))

    def fooling(self, texts: list[Swaps]) -> list[Swaps]:
        """Those that fool the system on most draws. The smallest so far that is within the budget is kept."""
        self.target.redraw()
        asked = texts[: int(max(1, min(len(texts), self.target.affordable)))]
        answers = self.target.answers([str(self.space.text(swaps)) for swaps in asked])
        wrong = np.mean([[answer != self.label for answer in draw] for draw in answers], axis=0)
        found = [swaps for swaps, share in zip(asked, wrong, strict=True) if share > 0.5]
        for swaps in found:
            if (self.best is None or len(swaps) < len(self.best)) and self.space.allows(swaps):
                self.best = swaps
                self.target.claim()
        return found


def _sigmoid(value: float) -> float:
    # Never quite 0, so that there is always something to draw.
    return 1e-9 + (1 + math.tanh(value / 2)) / 2
