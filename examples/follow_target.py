#!/usr/bin/env python3
"""Drive after a target: follow_target.py [--ros-args -p target:=ID -p stamped:=true]

It steers a base whose camera looks ahead, and avoids no obstacles. docs/following.md explains it.
"""

import math
import signal
import time

import rclpy
from fit_tracking.msg import Track, TrackArray
from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time

DISTANCE = 1.5  # Metres to keep.
DRIVE_GAIN, TOP_SPEED = 0.8, 0.5  # 1/s and m/s.
TURN_GAIN, TOP_TURN = 2.5, 1.0  # 1/s and rad/s.
SEARCH_SECONDS = 2.0  # Of turning after a lost target.
SIDE_ANGLE = 0.3  # Radians from the middle, beyond which a target is at the side of the view.
SIZE_JUMP = 1.3  # A box that changes by this factor at once may be on a new target.


class Follower(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        any_type = ParameterDescriptor(dynamic_typing=True)  # A detector's ids look like numbers.
        self.target = str(self.declare_parameter("target", "", any_type).value)
        self.stamped = self.declare_parameter("stamped", False).value
        self.timeout = self.declare_parameter("timeout", 0.3, any_type).value  # Seconds without tracks.
        self.base = self.create_publisher(TwistStamped if self.stamped else Twist, "cmd_vel", 1)
        self.create_subscription(TrackArray, "tracks", self.follow, 1)
        self.heard = time.monotonic()
        self.size = self.size_at_1m = self.last_angle = 0.0

    def follow(self, message: TrackArray) -> None:
        self.heard = time.monotonic()
        track = next((each for each in message.tracks if each.id == self.target), None)
        if track is None or track.state == Track.WAITING:
            self.size = self.last_angle = 0.0
            return self.drive(0.0, 0.0)
        if track.bearing.z == 0:
            if track.state == Track.TRACKING:
                self.get_logger().warning("no bearing: is there camera_info?", throttle_duration_sec=5.0)
            return self.drive(0.0, 0.0)
        # In the optical frame x is to the right, and a base turns left for a positive rate.
        angle = -math.atan2(track.bearing.x, track.bearing.z)
        if track.state == Track.TRACKING:
            self.last_angle = angle
            return self.drive(DRIVE_GAIN * (self.distance(track) - DISTANCE), TURN_GAIN * angle)
        # The bearing is now to where it was. One that left by a side will be further on.
        turn = TURN_GAIN * (self.last_angle if abs(self.last_angle) > SIDE_ANGLE else angle)
        unseen = (Time.from_msg(message.header.stamp) - Time.from_msg(track.last_seen)).nanoseconds / 1e9
        return self.drive(0.0, turn if 0 < unseen < SEARCH_SECONDS else 0.0)

    def distance(self, track: Track) -> float:
        """From depth or, without it, from how the box has grown since the last depth or the start."""
        before, self.size = self.size, math.sqrt(track.bbox.size_x * track.bbox.size_y)
        if track.has_position:
            self.size_at_1m = self.size * math.hypot(track.position.x, track.position.z)
        elif not 1 / SIZE_JUMP < before / self.size < SIZE_JUMP:
            self.size_at_1m = self.size * DISTANCE
        return self.size_at_1m / self.size

    def drive(self, speed: float, turn: float) -> None:
        command = TwistStamped()
        command.header.stamp = self.get_clock().now().to_msg()
        command.twist.linear.x = min(max(speed, 0.0), TOP_SPEED)  # Never backwards, where it cannot see.
        command.twist.angular.z = min(max(turn, -TOP_TURN), TOP_TURN)
        self.base.publish(command if self.stamped else command.twist)


def main() -> None:
    # rclpy's own handlers would shut ROS down before the base could be stopped.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signals = []
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda number, frame: signals.append(number))
    follower = Follower()
    try:
        while not signals:
            rclpy.spin_once(follower, timeout_sec=0.1)
            if time.monotonic() - follower.heard > follower.timeout:
                follower.drive(0.0, 0.0)
    finally:
        follower.drive(0.0, 0.0)
        time.sleep(0.1)  # For the message to leave.
        rclpy.shutdown()


if __name__ == "__main__":
    main()
