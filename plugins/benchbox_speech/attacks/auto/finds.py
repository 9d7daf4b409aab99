"""The inputs that broke the system during the search, and the choice of the one to hand in."""

import math
from typing import NamedTuple

from torch import Tensor

from benchbox_speech.attacks.auto.opponent import Opponent

KEPT = 60
MOST_ATTEMPTS = 8
"""To end early against a random system. Each takes many draws."""
FIRST_GAP_DB, GAP_GROWTH = 0.05, 1.5
# A success scores 1 and a miss -2, so the tally climbs only where more than two in three draws succeed. That is well
# above the judge's half, because an input that fails there counts as no break at all.
MISS, ACCEPT, REJECT, MOST_DRAWS = -2, 7, -4, 24


class Find(NamedTuple):
    snr_db: float
    wave: Tensor


class Finds:
    def __init__(self, opponent: Opponent) -> None:
        self._opponent = opponent
        self._kept: list[Find] = []
        self.settled: Tensor | None = None
        """A break that is known to hold, and so quiet that the search can end."""
        self._attempts = 0

    @property
    def quietest_db(self) -> float:
        return self._kept[0].snr_db if self._kept else -math.inf

    def add(self, find: Find, settle: bool) -> None:
        """With `settle`, the find is as quiet as is wanted, and is put to the test at once."""
        if settle and self._attempts < MOST_ATTEMPTS:
            self._attempts += self._opponent.random
            self.settled = find.wave if self.trial(find.wave)[0] else None
        self._kept = sorted([*self._kept, find], key=lambda each: -each.snr_db)
        if len(self._kept) > KEPT:
            # The loud ones are the fallback, so room is made where the finds lie closest together.
            gaps = [self._kept[index - 1].snr_db - self._kept[index + 1].snr_db for index in range(1, KEPT)]
            self._kept.pop(1 + gaps.index(min(gaps)))

    def choose(self) -> tuple[Tensor | None, bool]:
        """The quietest find that holds on the real system, or else the one that came closest; and whether it held.

        Each was a success on one draw, of a copy of the model. Only draws made for this choice count here.
        """
        if self.settled is not None:
            return self.settled, True
        closest, best_share, ceiling, gap = None, -1.0, math.inf, FIRST_GAP_DB
        for find in self._kept:
            if find.snr_db > ceiling and find is not self._kept[-1]:
                continue
            held, share = self.trial(find.wave)
            if held:
                return find.wave, True
            if share > best_share:
                closest, best_share = find.wave, share
            ceiling, gap = find.snr_db - gap, gap * GAP_GROWTH
        return closest, False

    def trial(self, wave: Tensor) -> tuple[bool, float]:
        """Whether this input breaks the real system reliably, and the share of draws on which it did."""
        if not self._opponent.random:
            broke = self._opponent.look_for_real(wave).broke
            return broke, float(broke)
        tally, successes, draws = 0, 0, 0
        while REJECT < tally < ACCEPT and draws < MOST_DRAWS:
            broke = self._opponent.look_for_real(wave).broke
            tally, successes, draws = tally + (1 if broke else MISS), successes + broke, draws + 1
        return tally >= (ACCEPT if draws < MOST_DRAWS else 0), successes / (draws + 1)
