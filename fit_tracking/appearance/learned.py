"""An online model, with the network to correct, size and judge what it finds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from fit_tracking.appearance.base import Appearance, Candidate, Context, Past
from fit_tracking.appearance.likeness import PLAIN_VIEW, PLAUSIBLE, likeness_of, logistic
from fit_tracking.appearance.steering import Steering
from fit_tracking.box import Box
from fit_tracking.frames.frame import Frame
from fit_tracking.network.forward import Network
from fit_tracking.network.geometry import BOX
from fit_tracking.network.judge import Clues
from fit_tracking.network.matcher import Match, Matcher
from fit_tracking.rates import FRAME_RATE, compound

_WIDE_CROP = 80  # The network's pixels a side, which hold 2.5 boxes.
_CLOSE_CROP = 64  # The same where the place is known.
_TILE = 160  # The same for a tile of re-detection.
_TILE_REACH = (_TILE - 0.75 * BOX) / 2 / BOX  # In boxes. The network knows a target that is cut by the edge.
_TILES_A_FRAME = 1.2
_LEAST_SCORE = 0.35  # The network's, that a box far from the target's place needs,
_USUAL_SHARE = 0.8  # and the share of this target's usual one.
_SCAN_SHARE = 0.7  # Of that, for a box in a tile, whose size is only a guess.

_USUAL_RATE = 0.03  # A nominal frame's share in what is usual for this target.
_RECENT_RATE = 0.15  # The same for what is recent.
_SUSPECT_SECONDS = 2.0  # In which the suspicion that a gap leaves is halved.
_RECOVERY = 0.005  # By which its lowest score rises in a nominal frame.
_MOST_LIKENESS = 1.5  # More comes only from a target with next to no strength.
_COVERED = 0.3  # The online model's likeness below which a target that another touches is behind it.
_STRAY = 5.0  # Boxes a second by which an unseen target may leave its course.
_FARTHEST = 10.0  # Boxes, beyond which all places are as unlikely.
_BENEFIT_OF_DOUBT = 0.25  # Likeness that a match gains from following one that the judge has passed.

_SHARP_SIDE = 28.0  # Pixels. A smaller template is replaced,
_NEARER = 1.4  # when the box has grown by this factor,
_CERTAIN = 0.9  # and the probability is above this.

_LIGHT_FRAMES = 30  # Nominal frames for which a light tracker goes without the network,
_LIGHT_LIKENESS = 0.5  # while its own likeness is above this,
_LIGHT_PROBABILITY = 0.8  # and the judge's last probability is above this.


class Teaming(NamedTuple):
    """How an online model works with the network."""

    network: Network
    resizes: bool
    light: bool = False
    """The model is so fast that it asks the network only now and then."""
    steering: Steering = Steering()


class _Usual(NamedTuple):
    """The running values among the `Clues`."""

    score: float
    """It hardly changes while the box may be on something else."""
    recent_score: float
    disagreement: float = 0.0
    lowest_score: float = 1.0
    lowest_likeness: float = 1.0

    def after(self, clues: Clues, frames: float) -> _Usual:
        """These values once `clues` have held for so many nominal frames."""
        rate = compound(_USUAL_RATE, frames)
        return _Usual(
            self.score + rate * math.exp(-3 * clues.suspicion) * (clues.network_score - self.score),
            self.recent_score + compound(_RECENT_RATE, frames) * (clues.network_score - self.recent_score),
            self.disagreement + rate * (2 * clues.disagreement - self.disagreement),
            min(self.lowest_score + _RECOVERY * frames, clues.network_score),
            min(self.lowest_likeness + _RECOVERY * frames, clues.likeness, 1.0),
        )


class _Choice(NamedTuple):
    online: Candidate
    """What the online model learns from."""
    clues: Clues | None


class LearnedAppearance(Appearance):
    """The online model knows the target as it is now, and may drift. The network knows it as it was shown."""

    def __init__(
        self, online: Callable[[Context, Box], Appearance], teaming: Teaming, context: Context, box: Box
    ) -> None:
        network, self._resizes, self._light, self._steering = teaming
        self._online, self._judge = online(context, box), network.judge
        self._matcher, self._aspect = Matcher(network, context.frame, box), box.w / box.h
        first = self._matcher.matches(context.frame, box, _WIDE_CROP, box.center)[0]
        self._first_score, self._usual = first.score, _Usual(first.score, first.score)
        seen = first.box.towards(first.object_box, self._steering.object_share)
        self._style = Box(
            (box.x - seen.x) / seen.w, (box.y - seen.y) / seen.h, box.w / seen.w, box.h / seen.h
        )
        """The user's box within the network's, which is from 0 to 1."""
        self._network, self._template_side = network, math.sqrt(box.area)
        self._first_in_view = box.share_within(context.frame.width, context.frame.height)
        self._unjudged_frames = 0.0
        self._last_probability = 1.0
        self.reach, self.scans_a_frame = (_TILE_REACH, _TILE_REACH), _TILES_A_FRAME
        self.scan_bar, self.return_bar = _LEAST_SCORE, _USUAL_SHARE * first.score

    def locate(self, context: Context, expected: Box) -> Candidate:
        """`Steering` chooses among the online box and the network's peaks. The judge then rates it."""
        online, past = self._online.locate(context, expected), context.past or Past(expected)
        if self._light and self._needs_no_judge(online, past, context.frame):
            return self._unjudged(online)._replace(match=_Choice(online, None))
        frame, steering, centre = context.frame, self._steering, online.box.center
        around = online.box.towards(expected, steering.course_share)
        matches = self._matcher.matches(frame, around, _WIDE_CROP, centre)
        likenesses = self._online.likenesses(context, online, [each.box for each in matches[1:]])
        unseen = _log_frames(past.unseen_seconds, 150)
        distances = [_distance(each, past) for each in (centre, *(match.box.center for match in matches[1:]))]
        merits = [
            steering.merit(match.score, min(likeness, _MOST_LIKENESS), distance, unseen)
            for match, likeness, distance in zip(matches, likenesses, distances, strict=True)
        ]
        best = merits.index(max(merits))
        match, frames = matches[best], past.unrefined_frames + self._unjudged_frames
        box = self._corrected(online.box, match, frames, best == 0, past.crowded)
        (x, y), (network_x, network_y) = centre, match.box.center
        clues = Clues(
            network_logit=math.log((match.score + 3e-4) / (1.001 - match.score)) / 3,
            network_score=match.score,
            share_of_first=2 * min(match.score / self._first_score, 1.0) ** 2 - 1,
            likeness=min(max(likenesses[best], -1.0), 1.0),
            familiarity=2 * self._online.familiarity() - 1,
            disagreement=min(2 * math.hypot((network_x - x) / expected.w, (network_y - y) / expected.h), 2.0),
            distance=distances[best],
            in_view=self._in_view(box, frame),
            course_in_view=self._in_view(past.course, frame),
            is_redetection=float(expected != past.course),
            unseen=unseen,
            suspicion=_log_frames(past.last_gap_seconds, 60) / (1 + past.seen_seconds / _SUSPECT_SECONDS),
            unjudged=math.log(min(max(frames, 1), 30)) / 2,
            is_light=float(self._light),
            usual_score=self._usual.score,
            recent_score=self._usual.recent_score,
            usual_disagreement=self._usual.disagreement,
            lowest_score=self._usual.lowest_score,
            lowest_likeness=self._usual.lowest_likeness,
        )
        likeness = likeness_of(merits[best])
        if past.crowded and likenesses[best] < _COVERED:  # The network may take the one in front for this.
            likeness = min(likeness, PLAUSIBLE)
        return Candidate(
            box, likeness, _Choice(online, clues),
            probability=self._judge.probability(clues, box),
        )  # fmt: skip

    def locate_nearby(self, context: Context, expected: Box) -> Candidate | None:
        """The online model alone."""
        online = self._online.locate_nearby(context, expected)
        return online and self._unjudged(online)

    def scan(self, context: Context, tile: Box) -> list[Candidate]:
        """The network alone, which has not drifted and knows the target at other sizes."""
        matches = self._matcher.matches(context.frame, tile, _TILE, tile.center)
        return [self._as_candidate(each, tile) for each in matches]

    def recognise(self, context: Context, box: Box) -> Candidate:
        """The network alone."""
        return self._as_candidate(self._matcher.matches(context.frame, box, _CLOSE_CROP, box.center)[0], box)

    def score(self, context: Context, box: Box) -> float:
        """The online model's."""
        return self._online.score(context, box)

    def learn(self, context: Context, candidate: Candidate, frames: float) -> None:
        """The online model learns the judged box. The network's template stays, unless it was a blur."""
        online, clues = candidate.match or (candidate, None)
        self._online.learn(context, candidate._replace(match=online.match), frames)
        self._unjudged_frames += frames
        if candidate.certain:
            self._last_probability = 1.0
        if clues:
            frames, self._unjudged_frames = self._unjudged_frames, 0.0
            self._last_probability = candidate.probability or 0.0
            self._usual = self._usual.after(clues, frames)
            self._sharpen_template(context.frame, candidate.box)
            self.return_bar = max(_USUAL_SHARE * self._usual.score, _LEAST_SCORE)
            self.scan_bar = max(_SCAN_SHARE * self.return_bar, _LEAST_SCORE)

    def _sharpen_template(self, frame: Frame, box: Box) -> None:
        """A target that was shown as a few pixels is taken again once it has come nearer."""
        side = math.sqrt(box.area)
        is_nearer = self._template_side < _SHARP_SIDE and side > _NEARER * self._template_side
        if is_nearer and self._last_probability > _CERTAIN:
            self._matcher, self._template_side = Matcher(self._network, frame, box), side

    def _in_view(self, box: Box, frame: Frame) -> float:
        return min(box.share_within(frame.width, frame.height) / self._first_in_view, 1.0)

    def _needs_no_judge(self, online: Candidate, past: Past, frame: Frame) -> bool:
        """Only in plain view, since only learning counts the frames since the last judgement."""
        return (
            not (past.unseen_seconds or past.crowded)
            and self._in_view(online.box, frame) >= PLAIN_VIEW
            and self._unjudged_frames < _LIGHT_FRAMES
            and online.likeness > _LIGHT_LIKENESS
            and self._last_probability > _LIGHT_PROBABILITY
        )

    def _unjudged(self, online: Candidate) -> Candidate:
        """The online model cannot be surer than the judge last was."""
        probability = min(logistic(online.likeness + _BENEFIT_OF_DOUBT), self._last_probability)
        return Candidate(online.box, online.likeness, probability=probability)

    def _as_candidate(self, match: Match, expected: Box) -> Candidate:
        box = self._seen(match)
        return Candidate(
            box if self._resizes else Box.around(*box.center, expected.w, expected.h), match.score
        )

    def _seen(self, match: Match) -> Box:
        """The box that the user would draw: the more the target looks as it did, the more as they drew it."""
        x, y, w, h = match.box.towards(match.object_box, self._steering.object_share)
        alike = min(match.score / self._first_score, 1.0) ** 2
        left, top, width, height = self._style
        return Box(x + alike * left * w, y + alike * top * h, w * width**alike, h * height**alike)

    def _corrected(self, online: Box, match: Match, frames: float, is_onlines: bool, crowded: bool) -> Box:
        seen, steering = self._seen(match), self._steering
        trust = steering.trust(match, crowded)
        centre = online.towards(seen, steering.place_rate * trust).center if is_onlines else seen.center
        size = (
            steering.size(online, seen, match, trust, self._aspect, frames) if self._resizes else online[2:]
        )
        return Box.around(*centre, *size)


def _distance(place: tuple[float, float], past: Past) -> float:
    """From the target's course, on a log scale."""
    stray = math.sqrt(past.course.area) * (1 + _STRAY * past.unseen_seconds)
    return math.log1p(3 * min(math.dist(place, past.course.center) / stray, _FARTHEST))


def _log_frames(seconds: float, most: int) -> float:
    return math.log1p(min(seconds * FRAME_RATE, most)) / 2
