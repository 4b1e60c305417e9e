"""A failure here means that this rclpy has changed a private part that ros/rclpy_private.py relies on."""

import os
import time

from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from fit_tracking.ros.rclpy_private import (
    WaitSet,
    create_polled_subscription,
    destroy_state_machine,
    given_parameters,
    take,
)
from fit_tracking.ros.testing import PATIENCE, Probe


def test_given_parameters_include_undeclared_ones(namespace):
    with Probe(namespace) as probe:
        node = Node("other", context=probe.node.context, cli_args=["--ros-args", "-p", "unheard_of:=1"])
        assert given_parameters(node) == {"unheard_of"}
        node.destroy_node()


def test_a_lifecycle_node_is_gone_with_its_state_machine(namespace):
    with Probe(namespace) as probe:
        node = LifecycleNode("other", context=probe.node.context)
        node.destroy_node()
        destroy_state_machine(node)
        assert "other" not in probe.node.get_node_names()


def test_a_polled_subscription_is_left_to_its_owner(namespace):
    with Probe(namespace) as probe:
        subscription = create_polled_subscription(probe.node, String, "words", QoSProfile(depth=5))
        publisher, wait_set = probe.publisher("words", String), WaitSet(probe.node.context, 1)
        wait_set.wait([subscription], 0.01)
        assert take(subscription) is None
        began = time.time_ns()
        for word in "ab":
            publisher.publish(String(data=word))
        probe.spin_until(time.monotonic() + 0.2)
        received = []
        for _ in "ab":
            wait_set.wait([subscription], PATIENCE)
            received.append(take(subscription))
    assert [each.message.data for each in received] == ["a", "b"]
    assert all(began <= each.sent_ns <= time.time_ns() for each in received)
    numbers = [None, None] if os.environ.get("ROS_DISTRO") == "humble" else [1, 2]
    assert [each.sequence for each in received] == numbers
