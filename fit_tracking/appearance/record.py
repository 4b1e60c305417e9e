"""How the last few seconds went: the running values among the judge's `Clues`."""

from __future__ import annotations

import math
from typing import NamedTuple

from fit_tracking.network.judge import Clues
from fit_tracking.rates import compound

_USUAL_RATE = 0.03  # A nominal frame's share in what is usual for this target.
_RUNNING_RATE = 0.15  # The same for the running score.
_RECOVERY = 0.005  # By which a lowest or highest value fades in a nominal frame.


class Record(NamedTuple):
    """The last fields of `Clues`, which describes them."""

    usual_score: float
    running_score: float
    usual_disagreement: float = 0.0
    lowest_score: float = 1.0
    lowest_likeness: float = 1.0
    lowest_recent_score: float = 1.0
    highest_rival: float = 0.0

    def after(self, clues: Clues, frames: float) -> Record:
        """These values once `clues` have held for so many nominal frames."""
        rate, fading, score = compound(_USUAL_RATE, frames), _RECOVERY * frames, clues.network_score
        trust = math.exp(-3 * clues.suspicion)  # What may be something else should not become usual.
        return Record(
            self.usual_score + rate * trust * (score - self.usual_score),
            self.running_score + compound(_RUNNING_RATE, frames) * (score - self.running_score),
            self.usual_disagreement + rate * (2 * clues.disagreement - self.usual_disagreement),
            min(self.lowest_score + fading, score),
            min(self.lowest_likeness + fading, clues.likeness, 1.0),
            min(self.lowest_recent_score + fading, clues.recent_score),
            max(self.highest_rival - fading, clues.rival),
        )
