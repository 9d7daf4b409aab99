import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import NonNegativeInt, PositiveInt

from benchbox import Access, Attack, Defense, Example, OutOfQueries
from benchbox_text.attacks.auto.opponent import Opponent
from benchbox_text.attacks.auto.stages import Stages
from benchbox_text.attacks.base import SpaceAttack
from benchbox_text.attacks.space import Space, Swaps
from benchbox_text.budget import TextBudget
from benchbox_text.lexicon.substitutes import Substitutes
from benchbox_text.lexicon.typos import typos
from benchbox_text.lexicon.words import Text
from benchbox_text.target import TextTarget


class Auto(SpaceAttack):
    """The standard attack: looks for each text's break with the fewest swaps, against any system.

    It goes from cheap to thorough: descent on the margin to each rival class, transfer from the undefended model,
    and then every text there is, or restarts. Without scores it searches on the answers alone. Under
    `max_char_edits` it makes typos too.
    """

    identity_name = "TextAuto"
    uses_threshold: ClassVar[bool] = True

    draws: PositiveInt = 16
    """How many random draws of a defense the attacker averages over."""
    exhaustive: NonNegativeInt = 3000
    """Go through every text within the budget where that takes at most so many queries."""
    spend_budget: bool = False
    """Go as far past the boundary as the budget allows, as a transfer attack should."""

    _makes_typos: bool = False

    def search(self, target: TextTarget, space: Space, label: int, rng: random.Random) -> Swaps:
        opponent = Opponent(target, space, label, rng)
        with suppress(OutOfQueries):
            stages = Stages(opponent, space.read(target.start) if target.start else None, self.exhaustive)
            if self.spend_budget:
                return stages.deepest()
            stages.smallest_break()
        target.exhausted |= opponent.thinned and target.found_at is None
        return opponent.best

    def substitutes(self, budget: TextBudget) -> Substitutes:
        return _WithTypos(self) if _is_about_typos(budget) else super().substitutes(budget)

    def under(self, budget: TextBudget) -> Self:
        chosen = super().under(budget).model_copy()
        chosen._makes_typos = _is_about_typos(budget)
        return chosen

    def mismatch(self, examples: Sequence[Example]) -> str | None:
        # Typos can be made in any language.
        return None if self._makes_typos else super().mismatch(examples)

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        transfers = defense and self.access is not Access.LABELS
        return self.model_copy(update={"spend_budget": True}) if transfers else None

    def effort(self, example: Example, defense: Defense | None) -> float:
        return 10 * len(example.input.split())


def _is_about_typos(budget: TextBudget) -> bool:
    return budget.substitutes == "any" and budget.max_char_edits is not None


@dataclass(frozen=True)
class _WithTypos:
    synonyms: Substitutes

    def split(self, text: str) -> Text:
        return self.synonyms.split(text)

    def at(self, text: Text, site: int) -> list[str]:
        return list(dict.fromkeys([*typos(text.word(site)), *self.synonyms.at(text, site)]))
