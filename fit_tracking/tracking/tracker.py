"""The tracker that users hold: it checks their input, and runs a `Track` from each `init` on."""

from __future__ import annotations

import copy
import dataclasses
import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from fit_tracking.appearance.base import Context, Past
from fit_tracking.box import Box, checked_point
from fit_tracking.compiled import pickling
from fit_tracking.frames.arrays import ArrayReader, Image
from fit_tracking.frames.frame import Frame
from fit_tracking.motion.camera import Thumbnail
from fit_tracking.network.forward import Network, load_network
from fit_tracking.network.objects import object_at, object_in_picture, tightened
from fit_tracking.network.weights import SHIPPED
from fit_tracking.options import Options, checked_number, option
from fit_tracking.rates import FRAME_SECONDS
from fit_tracking.text import user_path
from fit_tracking.tracking.blank import BlankBox as BlankBox
from fit_tracking.tracking.blank import require_content
from fit_tracking.tracking.result import Result
from fit_tracking.tracking.schedule import Pace
from fit_tracking.tracking.step import Step
from fit_tracking.tracking.track import Parts, Track

_STAMP_PRECISION = 1e-6  # Seconds: about that of today's date as a float.


@dataclasses.dataclass(frozen=True)
class TrackerOptions(Options):
    feature_step: float = option(
        0.15, "δd: the share of the features that FIT adds between prunings", 0.01, 1
    )
    published_rule: bool = option(False, "θ only prunes, by the paper's rule, and all frames weigh the same")
    detect_loss: bool = option(True, "notice that the target is gone, and search the whole frame for it")
    learned: bool = option(True, "let the network correct, size and judge the box")
    tighten: bool = option(True, "let the network shrink a loose first box onto its object")
    network: str = option("", "a file from `fit-tracking train-network`; empty is the shipped one")


Settings = TypeVar("Settings", bound=TrackerOptions)


class Tracker(ABC, Generic[Settings]):
    """Call `init` once, then `update` for each frame. A subclass only names its presets and its parts."""

    presets: ClassVar[dict[str, TrackerOptions]]
    class_id = ""
    """What the tracker's model detects, if it has one."""
    _compiled: ClassVar[set[tuple[type, Options]]] = set()

    def __init__(self, options: Settings, theta: float = 1.0) -> None:
        self.options = options
        self.theta = theta
        path = user_path(options.network) if options.network else SHIPPED
        self.network = load_network(path) if options.learned else None
        self._reader = ArrayReader()
        self._track: Track | None = None
        self._stamp: float | None = None

    def __getstate__(self) -> bytes:
        return pickling.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))
        if self._track:
            self.compile()  # In a new process, the next update would stall.

    def __copy__(self) -> Tracker[Any]:
        """Independent too, but cheap before `init`: it shares the class model, which never changes."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _reader=copy.deepcopy(self._reader))
        twin._track = pickle.loads(pickling.dumps(self._track))
        return twin

    @abstractmethod
    def parts(self) -> Parts:
        """The appearance and new refiners for one target."""

    @property
    def theta(self) -> float:
        """0 is exhaustive; up to 1 gives the same boxes; above 1 trades accuracy for time."""
        return self._theta

    @theta.setter
    def theta(self, value: float) -> None:
        self._theta = checked_number("theta", value)
        self._pace = Pace.of(self._theta, self.options.feature_step, self.options.published_rule)

    def compile(self) -> None:
        """Compile or load every kernel that this tracker uses. `init` does so by itself."""
        if (key := (type(self), self.options)) in self._compiled:
            return
        frame = Frame(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8))
        context, box, parts = Context(frame, self._pace.rule), Box(32.0, 32.0, 32.0, 32.0), self.parts()
        appearance, expected = parts.appearance(context, box), box.moved(8, 8)
        appearance.locate_nearby(context, box)
        appearance.scan(context, box)
        context.past = Past(box, unseen_seconds=1.0)  # A light tracker asks the network only when in doubt.
        candidate = appearance.locate(context, expected)
        for refiner in parts.refiners:
            candidate = refiner.refine(context, appearance, candidate, 1.0, True)
        appearance.learn(context, candidate, 1.0)
        if parts.judged and not parts.light:
            Thumbnail(frame).shift_since(Thumbnail(frame))
        self._compiled.add(key)

    def init(self, image: Image, box: Iterable[float], stamp: float | None = None) -> Box:
        """Start afresh on the target in `box`. Return that box, or the object's own if it was loose.

        A ValueError leaves the tracker as it was. It is a `BlankBox` if there is nothing in the box.
        """
        box, stamp, reader = Box.checked(box), _checked_stamp(stamp), ArrayReader()
        frame = reader.read(image)
        box.require_in_view(frame.width, frame.height)
        self.compile()
        if self.network and self.options.tighten:
            box = tightened(self.network, frame, box)
        self._track, self._reader, self._stamp = self._new_track(frame, box), reader, stamp
        return box

    def init_at(self, image: Image, point: Iterable[float], stamp: float | None = None) -> Box:
        """Start afresh on the object under the pixel (x, y), and return its box. Errors are as `init`'s."""
        stamp, reader = _checked_stamp(stamp), ArrayReader()
        frame = reader.read(image)
        x, y = checked_point(point, (frame.width, frame.height))
        self.compile()
        box = object_at(self._required_network("init_at"), frame, x, y)
        if box is None:
            require_content(frame, Box(0, 0, frame.width, frame.height))
            raise ValueError(f"there is no object to be seen at ({x:g}, {y:g}): draw a box instead")
        self._track, self._reader, self._stamp = self._new_track(frame, box), reader, stamp
        return box

    def init_from(self, picture: Image, box: Iterable[float] | None = None) -> None:
        """Learn the object in a picture of any size, or in `box` of it, and search the frames to come.

        A ValueError leaves the tracker as it was.
        """
        network, frame = self._required_network("init_from"), ArrayReader().read(picture)
        if not self.options.detect_loss:
            raise ValueError("init_from needs detect_loss, which searches the whole frame")
        given = Box.checked((0, 0, frame.width, frame.height) if box is None else box)
        given.require_in_view(frame.width, frame.height)
        self.compile()
        if box is None:
            given = object_in_picture(network, frame)
        elif self.options.tighten:
            given = tightened(network, frame, given)
        track = self._new_track(frame, given)
        track.start_lost()
        self._track, self._reader, self._stamp = track, ArrayReader(), None

    def update(self, image: Image, stamp: float | None = None) -> Result:
        """Find the target in the next image. Without `stamp`, in seconds, images are 1/30 s apart."""
        last, stamp, frame = self._stamp, _checked_stamp(stamp), self._reader.read(image)
        self._stamp = stamp
        return self.step(Step(frame, FRAME_SECONDS if stamp is None or last is None else stamp - last))

    def step(self, step: Step) -> Result:
        """`update` for a caller that knows more of the frame, such as where other targets are.

        Time that stands still or steps back, as when a bag loops, counts as 1/30 s.
        """
        if self._track is None:
            raise RuntimeError("call init(image, box) before update")
        if step.seconds != FRAME_SECONDS:
            # Stamps at 30 Hz should give the same boxes as none, however they were rounded.
            nominal = abs(step.seconds - FRAME_SECONDS) < _STAMP_PRECISION
            if nominal or not _STAMP_PRECISION < step.seconds < math.inf:
                step = step._replace(seconds=FRAME_SECONDS)
        return self._track.step(step, self._pace)

    def correct(self, image: Image, box: Iterable[float]) -> None:
        """The same target is in `box` on this image, even if it was lost. What was learned is kept.

        No time passes. A ValueError leaves the tracker as it was.
        """
        if self._track is None:
            raise RuntimeError("call init(image, box) before correct")
        box, frame = Box.checked(box), self._read_aside(image)
        box.require_in_view(frame.width, frame.height)
        if self.options.detect_loss:
            require_content(frame, box)
        self._track.correct(Context(frame, self._pace.rule), box)

    def recognise(self, image: Image, box: Iterable[float]) -> float:
        """How much the object at about this box looks like the target, from 0 to 1. Nothing changes."""
        if self._track is None:
            raise RuntimeError("call init(image, box) before recognise")
        box, frame = Box.checked(box), self._read_aside(image)
        box.require_in_view(frame.width, frame.height)
        return self._track.recognise(Context(frame, self._pace.rule), box)

    def detect(self, image: Image, least: float = 0.0) -> list[tuple[Box, float]]:
        """The objects of `class_id` that score over `least`, where 0 is the model's threshold."""
        raise ValueError("this tracker has no model to detect with")

    def _read_aside(self, image: Image) -> Frame:
        """Leaves the stream's 16-bit levels as they are."""
        return image if isinstance(image, Frame) else copy.deepcopy(self._reader).read(image)

    def _new_track(self, frame: Frame, box: Box) -> Track:
        options = self.options
        if options.detect_loss:
            require_content(frame, box)
        context = Context(frame, self._pace.rule)
        return Track(self.parts(), context, box, options.detect_loss, options.published_rule)

    def _required_network(self, call: str) -> Network:
        if self.network is None:
            raise ValueError(f"{call} needs the network, but learned is false")
        return self.network


def _checked_stamp(stamp: object) -> float | None:
    return None if stamp is None else checked_number("stamp", stamp, -math.inf)
