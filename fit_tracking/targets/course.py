"""Where a detector's late, noisy boxes and a tracker's moves together put an object. No pixels."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fit_tracking.box import Box
from fit_tracking.motion.filter import STILL, Vector
from fit_tracking.targets.assignment import Matrix
from fit_tracking.targets.history import MAX_SECONDS

# Standard deviations, in sides of the box and seconds. Those of what accumulates are for one second.
_JITTER = 0.06  # Of a detector's box.
_FIRST_SPEED = 1.0  # Of an object that was seen once.
_ACCELERATION = 0.6  # Of its speed.
_TRACKER_DRIFT = 0.1  # Of a tracker's box from the object.
_TRACKER_SPEED = 0.3  # Of the speed that a tracker measures.
_WIDENING = 0.25  # Of its width, which changes with each stride.
_HEIGHTENING = 0.05  # Of its height, which changes only with distance.
_TAILS = 4  # Degrees of freedom of Student's t: a detector's box is now and then far off.


class Move(NamedTuple):
    """What one frame showed."""

    time: float
    camera: Vector = STILL
    """How far the whole picture has moved since the frame before."""
    tracked: Box | None = None
    """The tracker's box, if it found the target."""
    travel: Vector | None = None
    """How far that has moved, if it can be trusted."""


class _Axis(NamedTuple):
    """A Kalman filter of one number and its speed."""

    value: float
    variance: float
    speed: float = 0.0
    speed_variance: float = 0.0
    covariance: float = 0.0

    def after(self, seconds: float, side: float, camera: float, travel: float | None) -> _Axis:
        value, variance, speed, speed_variance, covariance = self
        speed_variance += (_ACCELERATION * side) ** 2 * seconds
        if travel is None:
            variance += seconds * (2 * covariance + seconds * speed_variance)
            covariance += seconds * speed_variance
            return _Axis(value + speed * seconds + camera, variance, speed, speed_variance, covariance)
        gain = speed_variance / (speed_variance + (_TRACKER_SPEED * side) ** 2 / seconds)
        speed += gain * ((travel - camera) / seconds - speed)
        variance += (_TRACKER_DRIFT * side) ** 2 * seconds
        return _Axis(value + travel, variance, speed, speed_variance * (1 - gain), covariance * (1 - gain))

    def given(self, seen: float, noise: float) -> _Axis:
        value, variance, speed, speed_variance, covariance = self
        gain, speed_gain = variance / (variance + noise), covariance / (variance + noise)
        return _Axis(
            value + gain * (seen - value),
            variance * (1 - gain),
            speed + speed_gain * (seen - value),
            speed_variance - speed_gain * covariance,
            covariance * (1 - gain),
        )


class _Estimate(NamedTuple):
    x: _Axis
    y: _Axis
    log_width: _Axis
    log_height: _Axis

    @property
    def box(self) -> Box:
        x, y, width, height = self
        return Box.around(x.value, y.value, math.exp(width.value), math.exp(height.value))

    def after(self, move: Move, seconds: float) -> _Estimate:
        x, y, width, height = self
        side, (across, down) = math.exp((width.value + height.value) / 2), move.travel or (None, None)
        return _Estimate(
            x.after(seconds, side, move.camera[0], across),
            y.after(seconds, side, move.camera[1], down),
            _Axis(width.value, width.variance + _WIDENING**2 * seconds),
            _Axis(height.value, height.variance + _HEIGHTENING**2 * seconds),
        )


class Course:
    """It keeps the recent frames' moves, so that a late box counts on the frame that it was seen on."""

    def __init__(self, box: Box, time: float) -> None:
        speed_variances = (_FIRST_SPEED**2 * box.area,) * 2 + (0.0, 0.0)
        axes = map(_Axis, _measured(box), _noise(box), (0.0,) * 4, speed_variances)
        self._moves, self._estimates = [Move(time, tracked=box)], [_Estimate(*axes)]

    @property
    def box(self) -> Box:
        """On the latest frame."""
        return self._estimates[-1].box

    @property
    def velocity(self) -> Vector:
        """In pixels a second, apart from the camera's motion."""
        return self._estimates[-1].x.speed, self._estimates[-1].y.speed

    def at(self, time: float) -> tuple[Box, Box | None]:
        """The course's box on a recent frame, and the tracker's if it found one."""
        index = self._index(time)
        return self._estimates[index].box, self._moves[index].tracked

    def misfits(self, boxes: Sequence[Box], time: float) -> Matrix:
        """How much less likely each box is, in nats, than a perfect one would be for a certain course."""
        estimate = self._estimates[self._index(time)]
        noise, (values, variances, *_) = np.array(_noise(estimate.box)), np.transpose(estimate)
        errors = (np.reshape([*map(_measured, boxes)], (-1, 4)) - values) ** 2 / (variances + noise)
        misfits: Matrix = ((_TAILS + 1) * np.log1p(errors / _TAILS) + np.log1p(variances / noise)).sum(axis=1)
        return misfits / 2

    def advance(self, move: Move) -> None:
        """Go on to a later frame. A tracker that a late box has put back also passes earlier ones."""
        if move.time <= self._moves[-1].time:
            return
        self._estimates.append(self._estimates[-1].after(move, move.time - self._moves[-1].time))
        self._moves.append(move)
        while self._moves[1].time < move.time - MAX_SECONDS:
            del self._moves[0], self._estimates[0]

    def observe(self, box: Box, time: float) -> None:
        """The detector saw this on a recent frame."""
        later = self.rewind(time)
        estimate = self._estimates[-1]
        self._estimates[-1] = _Estimate(*map(_Axis.given, estimate, _measured(box), _noise(estimate.box)))
        for move in later:
            self.advance(move)

    def rewind(self, time: float) -> list[Move]:
        """Go back to a recent frame, and return the moves since."""
        first = self._index(time) + 1
        later = self._moves[first:]
        del self._moves[first:], self._estimates[first:]
        return later

    def _index(self, time: float) -> int:
        """A frame that was dropped gets its share of the next one's move."""
        moves = self._moves
        index = min(bisect.bisect_left(moves, time, key=lambda move: move.time), len(moves) - 1)
        if index and time < (move := moves[index]).time:
            seconds = time - moves[index - 1].time
            share = seconds / (move.time - moves[index - 1].time)
            first, rest = _part(move, share), _part(move, 1 - share)
            tracked = move.tracked.moved(*_scaled(rest.travel, -1)) if move.tracked and rest.travel else None
            moves[index : index + 1] = first._replace(time=time, tracked=tracked), rest
            self._estimates.insert(index, self._estimates[index - 1].after(first, seconds))
        return index


def _part(move: Move, share: float) -> Move:
    return move._replace(
        camera=_scaled(move.camera, share), travel=move.travel and _scaled(move.travel, share)
    )


def _scaled(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor


def _measured(box: Box) -> tuple[float, ...]:
    return (*box.center, math.log(box.w), math.log(box.h))


def _noise(box: Box) -> tuple[float, ...]:
    """The variances of a detector's `_measured` numbers."""
    return (_JITTER * box.w) ** 2, (_JITTER * box.h) ** 2, _JITTER**2, _JITTER**2
