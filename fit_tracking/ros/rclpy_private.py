"""Everything that the node needs from rclpy's private parts. test_rclpy_private.py checks each of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.context import Context
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

RosError = rclpy_implementation.RCLError


class Received(NamedTuple):
    message: Any
    sent_ns: int
    """When it was published, by the publisher's system clock."""
    sequence: int | None
    """The publisher's count of its messages. Humble gives none."""


class _HiddenFromExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


def create_polled_subscription(node: Node, kind: type, topic: str, qos: QoSProfile) -> Subscription:
    """A subscription that executors leave alone, to be read with `take`."""
    return node.create_subscription(
        kind, topic, lambda message: None, qos, callback_group=_HiddenFromExecutor()
    )


def take(subscription: Subscription) -> Received | None:
    """The oldest message that waits."""
    if not (found := subscription.handle.take_message(subscription.msg_type, False)):
        return None
    message, info = found
    return Received(message, info["source_timestamp"], info.get("publication_sequence_number"))


def given_parameters(node: Node) -> set[str]:
    """The names that the command line and parameter files give the node, whether it has them or not."""
    return set(node._parameter_overrides)


def destroy_state_machine(node: LifecycleNode) -> None:
    """`destroy_node` leaves it, and it keeps the node in the graph until DDS's lease of 20 s runs out."""
    node._state_machine.destroy_when_not_in_use()


class WaitSet:
    def __init__(self, context: Context, size: int) -> None:
        self._set = rclpy_implementation.WaitSet(size, 0, 0, 0, 0, 0, context.handle)

    def wait(self, subscriptions: Sequence[Subscription], seconds: float) -> None:
        """Return as soon as one of them has a message."""
        self._set.clear_entities()
        for each in subscriptions:
            self._set.add_subscription(each.handle)
        self._set.wait(round(seconds * 1e9))
