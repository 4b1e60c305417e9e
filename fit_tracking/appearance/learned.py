"""An online model, with the network to correct, size and judge what it finds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from fit_tracking.appearance.base import Appearance, Candidate, Context, Likenesses, Past, Scanner
from fit_tracking.appearance.likeness import likeness_of, logistic
from fit_tracking.box import Box
from fit_tracking.network.forward import Network
from fit_tracking.network.geometry import BOX
from fit_tracking.network.judge import Clues
from fit_tracking.network.matcher import Match, Matcher
from fit_tracking.rates import FRAME_RATE, compound

_WIDE_CROP = 80  # The network's pixels a side, which hold 2.5 boxes.
_CLOSE_CROP = 64  # The same where the place is known.
_TILE = 160  # The same for a tile of re-detection.
_TILE_REACH = (_TILE - 0.75 * BOX) / 2 / BOX  # In boxes. The network knows a target that is cut by the edge.
_TILE_COST = 7.0  # In scans of the online filter.
_TILE_BAR = 0.25  # The network's score that makes a box in a tile worth a full search.
_ONLINE_BAR = 0.55  # The same for the online model's likeness.

_USUAL_RATE = 0.03  # A nominal frame's share in what is usual for this target,
_RECENT_RATE = 0.3  # and in what is recent.
_OBJECT_SHARE = 0.6  # Of the whole object's box in the network's, which keeps it from settling on a part.
_PLACE_RATE = 0.5  # The share of the way from the online model's centre to the network's.
_SIZE_RATE = 0.4  # The same for the size, in a nominal frame, when the network expects its usual error:
_USUAL_SIZE_ERROR = -0.5  # as a `Match` gives it.
_ASPECT_PULL = 0.04  # Back to the first box's shape in a nominal frame. It bounds the drift on poor evidence.
_SURE_SCORE = 0.45  # Below this, the network's box counts for less.
_CROWDED_TRUST = 0.1  # The most that it counts beside another target, since it may take in both.

_LIGHT_FRAMES = 30  # Nominal frames for which a light tracker goes without the network,
_LIGHT_LIKENESS = 0.6  # while its own likeness is above this,
_LIGHT_PROBABILITY = 0.8  # and the judge's last probability is above this.


class Teaming(NamedTuple):
    """How an online model works with the network."""

    network: Network
    resizes: bool
    light: bool = False
    """The model is so fast that it asks the network only now and then."""


class _Choice(NamedTuple):
    online: Candidate
    """What the online model learns from."""
    clues: Clues | None


class LearnedAppearance(Appearance):
    """The online model knows the target as it is now, and may drift. The network knows it as it was shown."""

    def __init__(
        self, online: Callable[[Context, Box], Appearance], teaming: Teaming, context: Context, box: Box
    ) -> None:
        network, self._resizes, self._light = teaming
        self._online, self._judge = online(context, box), network.judge
        self._matcher, self._aspect = Matcher(network, context.frame, box), box.w / box.h
        first = self._matcher.matches(context.frame, box, _WIDE_CROP, box.center)[0]
        self._first_score = self._lasting_score = self._usual_score = self._recent_score = first.score
        seen = first.box.towards(first.object_box, _OBJECT_SHARE)
        self._style = Box(
            (box.x - seen.x) / seen.w, (box.y - seen.y) / seen.h, box.w / seen.w, box.h / seen.h
        )
        """The user's box within the network's, which is from 0 to 1."""
        self._usual_disagreement = self._learned_frames = self._unjudged_frames = 0.0
        self._last_likeness = self._last_probability = 1.0

    def locate(self, context: Context, expected: Box) -> Candidate:
        """The judge chooses between the online model's box and the network's peaks."""
        online, past = self._online.locate(context, expected), context.past or Past(expected)
        if self._light and self._needs_no_judge(online, past):
            return self._unjudged(online)._replace(match=_Choice(online, None))
        matches = self._matcher.matches(
            context.frame, expected.towards(online.box, 0.5), _WIDE_CROP, online.box.center
        )
        likenesses = self._online.likenesses(context, online, [each.box for each in matches[1:]])
        frames, unseen = past.unjudged_frames + self._unjudged_frames, _log_frames(past.unseen_seconds, 150)
        boxes = [
            self._corrected(online.box, each, frames, each is matches[0], past.crowded) for each in matches
        ]
        merits = [
            self._judge.merit(match.score, likeness.short_term, _distance(box, past), unseen)
            for match, likeness, box in zip(matches, likenesses, boxes, strict=True)
        ]
        best = merits.index(max(merits))
        clues = self._clues(context, past, online.box, boxes[best], best, matches, likenesses)
        return Candidate(
            boxes[best], likeness_of(merits[best]), _Choice(online, clues),
            recalled=online.recalled and not best, probability=self._judge.probability(clues, boxes[best]),
        )  # fmt: skip

    def locate_nearby(self, context: Context, expected: Box) -> Candidate | None:
        """The online model alone."""
        online = self._online.locate_nearby(context, expected)
        return online and self._unjudged(online)

    def scanners(self) -> list[Scanner]:
        """The network has not drifted, and knows the target at other sizes. The online model is faster."""
        return [
            Scanner(self._scan, (_TILE_REACH, _TILE_REACH), _TILE_COST, _TILE_BAR),
            *(each._replace(bar=_ONLINE_BAR) for each in self._online.scanners()),
        ]

    def recognise(self, context: Context, box: Box) -> Candidate:
        """The network alone."""
        return self._as_candidate(self._matcher.matches(context.frame, box, _CLOSE_CROP, box.center)[0], box)

    def score(self, context: Context, box: Box) -> float:
        """The online model's."""
        return self._online.score(context, box)

    def learn(self, context: Context, candidate: Candidate, frames: float) -> None:
        """The online model learns the judged box. The network's template stays as it was."""
        online, clues = candidate.match or (candidate, None)
        self._online.learn(context, candidate._replace(match=online.match), frames)
        self._unjudged_frames += frames
        if candidate.certain:
            self._last_likeness = self._last_probability = 1.0
        if clues:
            frames, self._unjudged_frames = self._unjudged_frames, 0.0
            self._last_likeness, self._last_probability = candidate.likeness, candidate.probability or 0.0
            usual, recent = compound(_USUAL_RATE, frames), compound(_RECENT_RATE, frames)
            self._learned_frames += frames
            self._lasting_score += frames / self._learned_frames * (clues.network_score - self._lasting_score)
            self._usual_score += usual * (clues.network_score - self._usual_score)
            self._recent_score += recent * (clues.network_score - self._recent_score)
            self._usual_disagreement += usual * (clues.disagreement - self._usual_disagreement)

    def roll_back(self, candidate: Candidate) -> None:
        """The online model's."""
        self._online.roll_back(candidate)

    def _needs_no_judge(self, online: Candidate, past: Past) -> bool:
        return (
            not past.unseen_seconds
            and self._unjudged_frames < _LIGHT_FRAMES
            and online.likeness > _LIGHT_LIKENESS
            and self._last_probability > _LIGHT_PROBABILITY
        )

    def _unjudged(self, online: Candidate) -> Candidate:
        """The online model cannot be surer than the judge last was."""
        probability = min(logistic(online.likeness), self._last_probability)
        return Candidate(online.box, min(online.likeness, self._last_likeness), probability=probability)

    def _scan(self, context: Context, tile: Box) -> list[Candidate]:
        matches = self._matcher.matches(context.frame, tile, _TILE, tile.center)
        return [self._as_candidate(each, tile) for each in matches]

    def _as_candidate(self, match: Match, expected: Box) -> Candidate:
        box = self._seen(match)
        return Candidate(
            box if self._resizes else Box.around(*box.center, expected.w, expected.h), match.score
        )

    def _seen(self, match: Match) -> Box:
        """The box that the user would draw: the more the target looks as it did, the more as they drew it."""
        x, y, w, h = match.box.towards(match.object_box, _OBJECT_SHARE)
        alike = min(match.score / self._first_score, 1.0) ** 2
        left, top, width, height = self._style
        return Box(x + alike * left * w, y + alike * top * h, w * width**alike, h * height**alike)

    def _corrected(self, online: Box, match: Match, frames: float, is_onlines: bool, crowded: bool) -> Box:
        """The online model's box is steady, and the network's is right on average: go a share of the way."""
        seen, trust = self._seen(match), min(match.score / _SURE_SCORE, _CROWDED_TRUST if crowded else 1.0)
        x, y = online.towards(seen, _PLACE_RATE * trust).center if is_onlines else seen.center
        if not self._resizes:
            return Box.around(x, y, online.w, online.h)
        precision = min(math.exp(1.5 * (_USUAL_SIZE_ERROR - match.size_error)), 2.0)
        rate = compound(_SIZE_RATE * precision * trust, min(frames, 3))
        pull = (self._aspect * online.h / online.w) ** (_ASPECT_PULL / 2)
        width, height = online.w * (seen.w / online.w) ** rate, online.h * (seen.h / online.h) ** rate
        return Box.around(x, y, width * pull, height / pull)

    def _clues(
        self, context: Context, past: Past, online: Box, box: Box,
        chosen: int, matches: list[Match], likenesses: list[Likenesses],
    ) -> Clues:  # fmt: skip
        """The lists have the online model's choice first."""
        match, (short, long, familiarity) = matches[chosen], likenesses[chosen]
        (x, y), (network_x, network_y), score = online.center, match.box.center, match.score
        size_change = abs(math.log(match.box.w / online.w)) + abs(math.log(match.box.h / online.h))
        return Clues(
            network_logit=math.log((score + 3e-4) / (1.001 - score)) / 3,
            network_score=score,
            network_lead=score - max([each.score for each in matches if each is not match], default=0.0),
            object_score=match.object_score,
            size_error=match.size_error,
            size_change=min(size_change, 1.5),
            short_likeness=short,
            long_likeness=long,
            familiarity=familiarity,
            filter_lead=short - likenesses[0].short_term,
            is_filters_choice=float(chosen == 0),
            disagreement=min(2 * math.hypot((network_x - x) / online.w, (network_y - y) / online.h), 2.0),
            distance=_distance(box, past),
            in_view=box.share_within(context.frame.width, context.frame.height),
            unseen=_log_frames(past.unseen_seconds, 150),
            suspicion=_log_frames(past.last_gap_seconds, 60) / (1 + past.seen_seconds),
            unjudged=math.log(min(max(past.unjudged_frames + self._unjudged_frames, 1), 30)) / 2,
            lasting_score=self._lasting_score,
            usual_score=self._usual_score,
            recent_score=self._recent_score,
            usual_disagreement=2 * self._usual_disagreement,
            is_light=float(self._light),
        )


def _distance(box: Box, past: Past) -> float:
    course = past.course if past.unseen_seconds < math.inf else box
    return math.log1p(3 * min(math.dist(box.center, course.center) / math.sqrt(course.area), 10))


def _log_frames(seconds: float, most: int) -> float:
    return math.log1p(min(seconds * FRAME_RATE, most)) / 2
