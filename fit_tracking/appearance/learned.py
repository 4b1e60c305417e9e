"""An online model, with the network to correct, size and judge what it finds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from fit_tracking.appearance.base import Appearance, Candidate, Context, Past
from fit_tracking.appearance.likeness import FOUND, PLAIN_VIEW, PLAUSIBLE, likeness_of, logistic
from fit_tracking.appearance.portrait import Portrait, is_new_light
from fit_tracking.appearance.record import Record
from fit_tracking.appearance.steering import Steering
from fit_tracking.box import Box
from fit_tracking.features.layout import Layout
from fit_tracking.frames.frame import Frame
from fit_tracking.network.forward import Network
from fit_tracking.network.geometry import BOX
from fit_tracking.network.judge import Clues
from fit_tracking.network.matcher import CLOSE_CROP, TILE, WIDE_CROP, Match
from fit_tracking.rates import FRAME_RATE

_TILE_REACH = (TILE - 0.75 * BOX) / 2 / BOX  # In boxes. The network knows a target that is cut by the edge.
_SCANS_A_FRAME = 1.0
_LEAST_SCORE = 0.35  # The network's, that a box far from the target's place needs.

_SUSPECT_SECONDS = 2.0  # In which the suspicion that a gap leaves is halved.
_MOST_LIKENESS = 1.5  # More comes only from a target with next to no strength.
_COVERED = 0.3  # The online model's likeness below which a target that another touches is behind it.
_STRAY = 5.0  # Boxes a second by which an unseen target may leave its course.
_FARTHEST = 10.0  # Boxes, beyond which all places are as unlikely.
_BENEFIT_OF_DOUBT = 0.25  # Likeness that a match gains from following one that the judge has passed.
_RIVAL_OVERLAP = 0.3  # IoU with the chosen match, below which another is of another object.
_SAME_VIEW = 0.65  # The correlation of layouts that a moving camera keeps.
_NEW_LIGHT_FRAMES = 10.0  # The online model's lesson in a new light weighs as much as these.
_CUT = 0.9  # The `new_view` of a cut: a correlation of 0.35.
_USUAL_SHARE = 0.85  # Of the usual score, that the target would keep through one.
_UNCHANGED = 0.85  # Likeness and probability above which the view has surely not been cut.


class Rest(NamedTuple):
    """When the online model may go on alone."""

    frames: float
    """Nominal ones, at most."""
    likeness: float
    """That it must keep."""
    probability: float
    """That the judge must have given at its last look."""
    agreement: float
    """The IoU that the two models' boxes must have had then."""


_RESTS = (Rest(frames=1, likeness=0.85, probability=0.95, agreement=0.8),)
_LIGHT_RESTS = (
    Rest(frames=30, likeness=0.5, probability=FOUND, agreement=0.0),
    Rest(frames=2, likeness=0.5, probability=0.0, agreement=0.0),
)


class Teaming(NamedTuple):
    """How an online model works with the network."""

    network: Network
    resizes: bool
    light: bool = False
    """The model is so fast that it asks the network only now and then."""
    steering: Steering = Steering()


class _Choice(NamedTuple):
    online: Candidate
    """What the online model learns from."""
    clues: Clues | None
    agreement: float = 0.0
    """The IoU of its box with the network's."""


class LearnedAppearance(Appearance):
    """The online model knows the target as it is now, and may drift. The network also has its first view.

    The network undoes drift, so the online model needs no long-term one, and is never rolled back.
    """

    def __init__(
        self, online: Callable[[Context, Box], Appearance], teaming: Teaming, context: Context, box: Box
    ) -> None:
        network, self._resizes, self._light, self._steering = teaming
        self._online, self._judge = online(context, box), network.judge
        self._portrait = portrait = Portrait(network, self._steering.object_share, context.frame, box)
        self._record = Record(portrait.first_score, portrait.first_score)
        self._unjudged_frames, self._last_probability, self._last_agreement = 0.0, 1.0, 0.0
        self.reach = _TILE_REACH, _TILE_REACH
        self.scans_a_frame, self.scan_bar = _SCANS_A_FRAME, _LEAST_SCORE

    def locate(self, context: Context, expected: Box) -> Candidate:
        """`Steering` chooses among the online box and the network's peaks. The judge then rates it."""
        online, past = self._online.locate(context, expected), context.past or Past(expected)
        if self._may_rest(online, past, context.frame):
            return self._unjudged(online)._replace(match=_Choice(online, None))
        frame, steering, centre = context.frame, self._steering, online.box.center
        around = online.box.towards(expected, steering.course_share)
        matches = self._portrait.matcher.matches(frame, around, WIDE_CROP, centre)
        likenesses = self._online.likenesses(context, online, [each.box for each in matches[1:]])
        unseen = _log_frames(past.unseen_seconds, 150)
        distances = [_distance(each, past) for each in (centre, *(match.box.center for match in matches[1:]))]
        merits = [
            steering.merit(match.score, min(likeness, _MOST_LIKENESS), distance, unseen)
            for match, likeness, distance in zip(matches, likenesses, distances, strict=True)
        ]
        best = merits.index(max(merits))
        match, frames = matches.pop(best), past.unrefined_frames + self._unjudged_frames
        seen = self._portrait.box(match)
        box = self._corrected(online.box, seen, match, frames, best == 0, past.crowded)
        (x, y), (network_x, network_y) = centre, match.box.center
        clues = Clues(
            network_logit=math.log((match.score + 3e-4) / (1.001 - match.score)) / 3,
            network_score=match.score,
            share_of_first=2 * min(match.score / self._portrait.first_score, 1.0) ** 2 - 1,
            recent_score=match.recent_score,
            rival=max(
                (each.score for each in matches if each.box.iou(match.box) < _RIVAL_OVERLAP), default=0
            ),
            wholeness=2 * match.box.iou(match.object_box) - 1,
            likeness=min(max(likenesses[best], -1.0), 1.0),
            familiarity=2 * self._online.familiarity() - 1,
            new_view=self._new_view(frame, likenesses[best], past),
            disagreement=min(2 * math.hypot((network_x - x) / expected.w, (network_y - y) / expected.h), 2.0),
            distance=distances[best],
            in_view=past.in_view(box, frame),
            course_in_view=past.in_view(past.course, frame),
            is_redetection=float(expected != past.course),
            unseen=unseen,
            suspicion=_log_frames(past.last_gap_seconds, 60) / (1 + past.seen_seconds / _SUSPECT_SECONDS),
            unjudged=math.log(min(max(frames, 1), 30)) / 2,
            is_light=float(self._light),
            **self._record._asdict(),
        )
        likeness = likeness_of(merits[best])
        if past.crowded and likenesses[best] < _COVERED:  # The network may take the one in front for this.
            likeness = min(likeness, PLAUSIBLE)
        if past.unseen_seconds < _SUSPECT_SECONDS and _is_cut(clues):  # Later, the judge is wary by itself.
            return Candidate(box, 0.0, _Choice(online, None), probability=0.0)
        choice = _Choice(online, clues, seen.iou(online.box))
        return Candidate(box, likeness, choice, probability=self._judge.probability(clues, box))

    def locate_nearby(self, context: Context, expected: Box) -> Candidate | None:
        """The online model alone."""
        online = self._online.locate_nearby(context, expected)
        return online and self._unjudged(online)

    def scan(self, context: Context, tile: Box) -> list[Candidate]:
        """The network alone, which knows the target at other sizes."""
        matches = self._portrait.matcher.matches(context.frame, tile, TILE, tile.center)
        return [self._as_candidate(each, tile) for each in matches]

    def glance(self, context: Context, around: Box) -> list[Box]:
        """By the target's sketch."""
        return self._portrait.matcher.sketch.places(context.frame, around)

    def recognise(self, context: Context, box: Box) -> Candidate:
        """The network alone."""
        match = self._portrait.matcher.matches(context.frame, box, CLOSE_CROP, box.center)[0]
        return self._as_candidate(match, box)

    def score(self, context: Context, box: Box) -> float:
        """The online model's."""
        return self._online.score(context, box)

    def learn(self, context: Context, candidate: Candidate, frames: float) -> None:
        """The online model learns every box, and the network only some that the judge has passed."""
        online, clues, agreement = candidate.match or _Choice(candidate, None)
        is_relit = clues and is_new_light(clues, candidate.probability or 0.0)
        self._online.learn(
            context, candidate._replace(match=online.match), _NEW_LIGHT_FRAMES if is_relit else frames
        )
        self._unjudged_frames += frames
        if candidate.certain:
            self._last_probability = 1.0
        if context.past and context.past.never_seen:
            self._portrait.view = Layout.of(context.frame)
        if clues:
            frames, self._unjudged_frames = self._unjudged_frames, 0.0
            self._last_probability, self._last_agreement = candidate.probability or 0.0, agreement
            self._record = self._record.after(clues, frames)
            self._portrait.renew(context.frame, candidate.box, clues, self._last_probability, frames)

    def _may_rest(self, online: Candidate, past: Past, frame: Frame) -> bool:
        """Whether the network can skip this frame. Only in plain view: `learn` counts skipped frames."""
        frames = round(self._unjudged_frames + past.unrefined_frames)
        for most_frames, likeness, probability, agreement in _LIGHT_RESTS if self._light else _RESTS:
            was_sure = self._last_probability > probability and self._last_agreement >= agreement
            if frames <= most_frames and online.likeness > likeness and was_sure:
                is_hidden = past.unseen_seconds or past.crowded
                return not is_hidden and past.in_view(online.box, frame) >= PLAIN_VIEW
        return False

    def _new_view(self, frame: Frame, likeness: float, past: Past) -> float:
        """Measured only in doubt, to save its time."""
        is_sure = min(likeness, self._last_probability) > _UNCHANGED and not past.unseen_seconds
        if is_sure or past.never_seen:
            return 0.0
        return min(max(3 * (_SAME_VIEW - Layout.of(frame).correlation(self._portrait.view)), 0.0), 2.0)

    def _unjudged(self, online: Candidate) -> Candidate:
        """The online model cannot be surer than the judge last was."""
        probability = min(logistic(online.likeness + _BENEFIT_OF_DOUBT), self._last_probability)
        return Candidate(online.box, online.likeness, probability=probability)

    def _as_candidate(self, match: Match, expected: Box) -> Candidate:
        box = self._portrait.box(match)
        return Candidate(
            box if self._resizes else Box.around(*box.center, expected.w, expected.h), match.score
        )

    def _corrected(
        self, online: Box, seen: Box, match: Match, frames: float, is_online_box: bool, crowded: bool
    ) -> Box:
        steering = self._steering
        trust = steering.trust(match, crowded)
        centre = online.towards(seen, steering.place_rate * trust).center if is_online_box else seen.center
        size = steering.size(online, seen, match, trust, frames) if self._resizes else online[2:]
        return Box.around(*centre, *size)


def _is_cut(clues: Clues) -> bool:
    """In another scene, something passable is soon found, and must not be learned."""
    is_poor = clues.likeness < PLAUSIBLE and clues.network_score < _USUAL_SHARE * clues.usual_score
    return clues.new_view > _CUT and is_poor


def _distance(place: tuple[float, float], past: Past) -> float:
    """From the target's course, on a log scale."""
    stray = math.sqrt(past.course.area) * (1 + _STRAY * past.unseen_seconds)
    return math.log1p(3 * min(math.dist(place, past.course.center) / stray, _FARTHEST))


def _log_frames(seconds: float, most: int) -> float:
    return math.log1p(min(seconds * FRAME_RATE, most)) / 2
