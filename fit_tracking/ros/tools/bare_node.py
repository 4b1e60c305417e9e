"""What the node is timed against: the least that rclpy can do to answer each image, or that and a peer.

It waits and takes messages as the node does, since an executor alone would cost more than tracking.
Run as `python -m fit_tracking.ros.tools.bare_node NAMESPACE [PEER WEIGHTS X Y W H]`.
"""

from __future__ import annotations

import sys
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.offline.scoring.peers import create_peer
from fit_tracking.ros.rclpy_private import WaitSet, create_polled_subscription, take


def main(namespace: str, peer_name: str = "", weights: str = "", *box: str) -> None:
    cv2.setNumThreads(1)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("bare", namespace=namespace, start_parameter_services=False)
    publisher, answer = node.create_publisher(Detection2DArray, "detections", 100), Detection2DArray()
    images = create_polled_subscription(node, Image, "image", QoSProfile(depth=1))
    wait_set = WaitSet(node.context, 1)
    peer, started = create_peer(peer_name, Path(weights)) if peer_name else None, False
    while True:
        wait_set.wait([images], 1.0)
        if not (received := take(images)):
            continue
        image = received.message
        if peer:
            pixels = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
            if started:
                peer.update(pixels)
            else:
                peer.init(pixels, map(float, box))
                started = True
        answer.header = image.header
        publisher.publish(answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
