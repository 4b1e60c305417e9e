"""What the network knows of one target: how the user showed it, and how it looked lately."""

from __future__ import annotations

import math

from fit_tracking.appearance.light import Light
from fit_tracking.appearance.likeness import FOUND, LIKELY
from fit_tracking.appearance.turning import Turning
from fit_tracking.box import Box
from fit_tracking.features.layout import Layout
from fit_tracking.frames.frame import Frame
from fit_tracking.network.forward import Network
from fit_tracking.network.judge import Clues
from fit_tracking.network.matcher import WIDE_CROP, Match

_RECENT_FRAMES = 12  # Nominal frames between recent templates. Closer ones follow a drift too.
_RECENT_LOOKS = 4  # The fewest looks of the network between them, since one costs half a look.
_VIEW_FRAMES, _DOUBTED_FRAMES = 4, 45  # Nominal frames between views, while the box is likely or not.
_CLEAR = 0.95  # Of the usual score, below which the target may be going behind something.
_ALIKE = 0.85  # The same for the online model's likeness.
_STRANGE = 0.45  # The clue of `familiarity`, below which the light has probably jumped.
_SHARP_SIDE = 28.0  # Pixels. A smaller first template is replaced,
_NEARER = 1.4  # when the box has grown by this factor,
_CERTAIN = 0.9  # and the probability is above this.


class Portrait:
    """Only `renew` changes its matcher."""

    def __init__(self, network: Network, object_share: float, frame: Frame, box: Box) -> None:
        """`object_share` is `Steering`'s."""
        self._network, self._object_share = network, object_share
        self._side, self._turning = math.sqrt(box.area), Turning(network, frame, box)
        self._first_view, self._light = self._turning.view, Light.of(frame)
        """As it was taken, and the last light that it suited."""
        self.matcher = self._turning.pose.matcher
        first = self.matcher.matches(frame, box, WIDE_CROP, box.center)[0]
        self.first_score = first.score
        x, y, w, h = first.box.towards(first.object_box, object_share)
        self._style = Box((box.x - x) / w, (box.y - y) / h, box.w / w, box.h / h)
        """The user's box within the network's, which is from 0 to 1. So a still target keeps its box."""
        self.view, self._view_frames = Layout.of(frame), 0.0
        """Of a frame that the target was lately known in, and the nominal frames since."""
        self._frames, self._looks = 0.0, 0
        """Since the recent template was taken."""

    def box(self, match: Match) -> Box:
        """The box that the user would draw: the more the target looks as it did, the more as they drew it."""
        x, y, w, h = match.box.towards(match.object_box, self._object_share)
        alike = min(match.score / self.first_score, 1.0) ** 2
        left, top, width, height = self._style
        return Box(x + alike * left * w, y + alike * top * h, w * width**alike, h * height**alike)

    def renew(self, frame: Frame, box: Box, clues: Clues, probability: float, frames: float) -> None:
        """The judge gave this box that probability, so many nominal frames after its last look."""
        self._frames, self._looks = self._frames + frames, self._looks + 1
        self._view_frames += frames
        if self._view_frames >= (_VIEW_FRAMES if probability > LIKELY else _DOUBTED_FRAMES):
            self.view, self._view_frames = Layout.of(frame), 0.0
        side = math.sqrt(box.area)
        if self._side < _SHARP_SIDE and side > _NEARER * self._side and probability > _CERTAIN:
            self._turning, self._side = Turning(self._network, frame, box), side
            self._first_view, self.matcher = self._turning.view, self._turning.pose.matcher
        elif is_new_light(clues, probability):
            self._relight(frame, box, probability)
        elif probability > LIKELY and self._turning.reconsider(frame, box, clues.network_score):
            self.matcher = self._turning.pose.matcher
        elif probability >= FOUND:
            self._renew_recent(frame, box, clues)

    def _relight(self, frame: Frame, box: Box, probability: float) -> None:
        for view in self._first_view.relit(self._light, Light.of(frame)), self._first_view:
            if self._turning.consider(view, frame, box):
                self.matcher = self._turning.pose.matcher
        if probability >= FOUND:
            self.matcher = self.matcher.with_recent(frame, box)

    def _renew_recent(self, frame: Frame, box: Box, clues: Clues) -> None:
        is_clear = clues.network_score >= _CLEAR * clues.usual_score and clues.likeness > _ALIKE
        if is_clear and self._frames >= _RECENT_FRAMES and self._looks >= _RECENT_LOOKS:
            self.matcher, self._frames, self._looks = self.matcher.with_recent(frame, box), 0.0, 0
            if self._turning.view is self._first_view:
                self._light = Light.of(frame)


def is_new_light(clues: Clues, probability: float) -> bool:
    """Whether the target and the view seem to be the same, though all the colours have changed at once."""
    return probability > LIKELY and clues.familiarity < _STRANGE and not clues.new_view
