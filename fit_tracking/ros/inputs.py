"""Subscriptions that the frame loop reads itself, and whose QoS follows their publishers'."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fit_tracking.ros.rclpy_private import Received, create_polled_subscription, take


class Input:
    def __init__(
        self, node: Node, kind: type, name: str, depth: int, reliability: str = "auto", latched: bool = False
    ) -> None:
        """`latched` also takes a message that was published once, before the node started."""
        self.node, self._name, self._depth, self._latched = node, name, depth, latched
        self.kind, self.reliability = kind, reliability
        self.topic: str = node.resolve_topic_name(name)
        self.subscription: Any = None
        self._taken = self._overflowed = self._lost = 0
        self._publisher_ids: list[Any] = []
        self._sequence: int | None = None
        self.follow()

    def publishers(self) -> list[Any]:
        """Every publisher of the topic, of whatever type."""
        return list(self.node.get_publishers_info_by_topic(self._name))

    def follow(self) -> None:
        """Subscribe with the strongest QoS that every publisher can serve."""
        publishers = [info for info in self.publishers() if info.topic_type == type_name(self.kind)]
        ids = [info.endpoint_gid for info in publishers]
        if ids != self._publisher_ids:
            self._publisher_ids, self._sequence = ids, None
        if self.subscription is not None and not publishers:
            return
        offers = [info.qos_profile for info in publishers]
        reliable = self.reliability == "reliable" or (
            self.reliability == "auto" and not any(map(is_best_effort, offers))
        )
        latched = self._latched and {qos.durability for qos in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if self.subscription is None or qos != self.subscription.qos_profile:
            self.close()
            self.subscription = create_polled_subscription(self.node, self.kind, self._name, qos)

    def take(self, most: int | None = None) -> list[Received]:
        """What waits, oldest first."""
        most = self._depth if most is None else most
        taken: list[Received] = []
        missed = 0
        while len(taken) < most and (received := take(self.subscription)):
            taken.append(received)
            # Messages do not name their publisher, so gaps in their numbers mean something only with one.
            sequence = received.sequence if len(self._publisher_ids) == 1 else None
            if sequence and self._sequence:
                missed += max(sequence - self._sequence - 1, 0)
            self._sequence = sequence
        self._taken += len(taken)
        if len(taken) == most:
            self._overflowed += missed
        else:
            self._lost += missed
        return taken

    def counts(self) -> tuple[int, int, int]:
        """Since the last call: messages taken, overwritten in the full queue, and lost on the way to it."""
        counts, self._taken, self._overflowed, self._lost = (
            (self._taken, self._overflowed, self._lost),
            0,
            0,
            0,
        )
        return counts

    def close(self) -> None:
        if self.subscription is not None:
            self.node.destroy_subscription(self.subscription)
        self.subscription = self._sequence = None


def is_best_effort(qos: QoSProfile) -> bool:
    return bool(qos.reliability == ReliabilityPolicy.BEST_EFFORT)


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
