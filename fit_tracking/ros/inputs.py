"""Subscriptions that the frame loop reads itself, and whose type and QoS follow their publishers'."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fit_tracking.ros.gaps import Gaps
from fit_tracking.ros.rclpy_private import Received, RosError, create_polled_subscription, take


@dataclasses.dataclass
class Counts:
    taken: int = 0
    overflowed: int = 0
    """Overwritten in the full queue."""
    lost: int = 0
    """On the way to the queue."""


class Input:
    def __init__(
        self,
        node: Node,
        kind: type,
        name: str,
        depth: int,
        reliability: str = "auto",
        latched: bool = False,
        alternatives: Sequence[tuple[type, str]] = (),
    ) -> None:
        """`latched` also takes a message that was published once, before the node started.

        `alternatives` are types and names to read while nothing publishes this one.
        A ValueError names a topic that cannot be read.
        """
        self.node, self._depth, self._latched = node, depth, latched
        self._choices = (kind, name), *alternatives
        self.kind, self._name, self.reliability = kind, name, reliability
        self.topic: str = node.resolve_topic_name(name)
        self.subscription: Any = None
        self._counts, self._gaps = Counts(), Gaps()
        self._publisher_ids: list[Any] = []
        self.follow()

    @property
    def has_publisher(self) -> bool:
        """Whether `follow` last found one that can be read."""
        return bool(self._publisher_ids)

    def publishers(self) -> list[Any]:
        """Every publisher of the topic, of whatever type."""
        return list(self.node.get_publishers_info_by_topic(self._name))

    def follow(self) -> None:
        """Subscribe with the strongest QoS that every publisher can serve."""
        offered = (
            (kind, name, found) for kind, name in self._choices if (found := self._offering(kind, name))
        )
        kind, name, publishers = next(offered, (*self._choices[0], []))
        ids = [info.endpoint_gid for info in publishers]
        if ids != self._publisher_ids:
            self._publisher_ids, self._gaps = ids, Gaps()
        if self.subscription is not None and not publishers:
            return
        qos = self._qos([info.qos_profile for info in publishers])
        if self.subscription and (kind, name, qos) == (self.kind, self._name, self.subscription.qos_profile):
            return
        self.close()
        self.kind, self._name, self.topic = kind, name, self.node.resolve_topic_name(name)
        try:
            self.subscription = create_polled_subscription(self.node, kind, name, qos)
        except RosError as error:
            raise ValueError(
                f"cannot subscribe to {self.topic} for {name}; is another of the node's topics, of another "
                f"type, remapped to it? ({str(error).partition(', at ')[0]})"
            ) from None

    def take(self) -> Iterator[Received]:
        """What waits, oldest first."""
        taken = missed = 0
        numbered = False
        while self.subscription and taken < self._depth and (received := take(self.subscription)):
            taken, numbered = taken + 1, bool(received.sequence)
            # Messages do not name their publisher, so gaps between them mean something only with one.
            if len(self._publisher_ids) == 1:
                missed += self._gaps.missed_before(received.sequence, received.sent_ns)
            yield received
        self._counts.taken += taken
        if taken == self._depth:
            self._counts.overflowed += missed
        # On a reliable link, a gap in time alone is the camera's own.
        elif missed and (numbered or is_best_effort(self.subscription.qos_profile)):
            self._counts.lost += missed

    def counts(self) -> Counts:
        """Of messages since the last call."""
        counts, self._counts = self._counts, Counts()
        return counts

    def close(self) -> None:
        if self.subscription is not None:
            self.node.destroy_subscription(self.subscription)
        self.subscription, self._gaps = None, Gaps()

    def _offering(self, kind: type, name: str) -> list[Any]:
        return [
            info
            for info in self.node.get_publishers_info_by_topic(name)
            if info.topic_type == type_name(kind)
        ]

    def _qos(self, offers: list[QoSProfile]) -> QoSProfile:
        reliable = self.reliability == "reliable" or (
            self.reliability == "auto" and not any(map(is_best_effort, offers))
        )
        latched = self._latched and {qos.durability for qos in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )


def is_best_effort(qos: QoSProfile) -> bool:
    return bool(qos.reliability == ReliabilityPolicy.BEST_EFFORT)


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
