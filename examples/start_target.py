#!/usr/bin/env python3
"""Start a target, and print where it is for a few frames: start_target.py X Y W H"""

import sys

import rclpy
from fit_tracking.srv import InitTarget
from vision_msgs.msg import Detection2DArray


def main(x: float, y: float, w: float, h: float) -> None:
    node = rclpy.create_node("follower")
    frames: list[Detection2DArray] = []
    node.create_subscription(Detection2DArray, "detections", frames.append, 10)

    client = node.create_client(InitTarget, "init_target")
    client.wait_for_service()
    request = InitTarget.Request(id="mine")  # A zero stamp means the latest frame.
    request.bbox.center.position.x, request.bbox.center.position.y = x + w / 2, y + h / 2
    request.bbox.size_x, request.bbox.size_y = w, h
    reply = client.call_async(request)
    rclpy.spin_until_future_complete(node, reply)
    if not reply.result().success:
        sys.exit(reply.result().message)

    for _ in range(30):
        frames.clear()
        while not frames:
            rclpy.spin_once(node)
        centres = [each.bbox.center.position for each in frames[-1].detections if each.id == "mine"]
        print(f"at {centres[0].x:.0f}, {centres[0].y:.0f}" if centres else "not in view")


if __name__ == "__main__":
    rclpy.init()
    main(*map(float, sys.argv[1:5]))
