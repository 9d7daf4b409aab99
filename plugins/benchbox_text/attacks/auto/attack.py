import random
from contextlib import suppress
from typing import ClassVar

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Generator

from benchbox import Access, Attack, Defense, Example, OutOfQueries, Target
from benchbox_text.attacks.auto.opponent import Opponent
from benchbox_text.attacks.auto.space import Space
from benchbox_text.attacks.auto.stages import Stages
from benchbox_text.attacks.base import NO_SYNONYMS, TOO_SHORT, SynonymAttack
from benchbox_text.target import TextTarget


class Auto(SynonymAttack):
    """The standard attack: looks for each text's break with the fewest swaps, against any system.

    It goes from cheap to thorough: descent on the margin to each rival class, transfer from the undefended model,
    and then every text there is, or restarts. Without scores it searches on the answers alone.
    """

    identity_name = "TextAuto"
    needs: ClassVar[frozenset[str]] = frozenset()
    uses_threshold: ClassVar[bool] = True

    draws: PositiveInt = 16
    """How many random draws of a defense the attacker averages over."""
    exhaustive: NonNegativeInt = 3000
    """Go through every text within the budget where that takes at most so many queries."""
    spend_budget: bool = False
    """Go as far past the boundary as the budget allows, as a transfer attack should."""

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        assert isinstance(target, TextTarget)
        space = self.space(target, example.input)
        if not (space.most and space.candidates):
            target.untried = NO_SYNONYMS if space.most else TOO_SHORT
            return str(example.input)
        opponent = Opponent(target, space, example.label, random.Random(int(torch.randint(2**62, (), generator=rng))))
        with suppress(OutOfQueries):
            stages = Stages(opponent, space.read(target.start) if target.start else None, self.exhaustive)
            if self.spend_budget:
                return str(space.text(stages.deepest()))
            stages.smallest_break()
        target.exhausted |= opponent.thinned and target.found_at is None
        return str(space.text(opponent.best))

    def space(self, target: TextTarget, text: str) -> Space:
        split = self.split(text)
        words = {site: split.word(site) for site in target.open_sites(split)}
        found = {site: [each for each in self.candidates(word) if each != word] for site, word in words.items()}
        # Without a budget, every word may change.
        most = min(target.budget.swaps(text), len(split.tokens))
        return Space(split, {site: each for site, each in found.items() if each}, int(most))

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        transfers = defense and self.access is not Access.LABELS
        return self.model_copy(update={"spend_budget": True}) if transfers else None

    def effort(self, example: Example, defense: Defense | None) -> float:
        return 10 * len(example.input.split())
