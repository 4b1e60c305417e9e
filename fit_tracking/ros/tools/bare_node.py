"""What the node is timed against: a plain rclpy node that answers each image, with a peer inside or nothing.

Run as `python -m fit_tracking.ros.tools.bare_node NAMESPACE [PEER WEIGHTS X Y W H]`.
"""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from fit_tracking.offline.scoring.peers import create_peer


def main(namespace: str, peer_name: str = "", weights: str = "", *box: str) -> None:
    cv2.setNumThreads(1)
    rclpy.init(args=[])
    node = rclpy.create_node("bare", namespace=namespace)
    publisher = node.create_publisher(Detection2DArray, "detections", 100)
    peer, started = create_peer(peer_name, Path(weights)) if peer_name else None, False

    def answer(image: Image) -> None:
        nonlocal started
        if peer:
            pixels = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
            if started:
                peer.update(pixels)
            else:
                peer.init(pixels, map(float, box))
                started = True
        publisher.publish(Detection2DArray(header=image.header))

    node.create_subscription(Image, "image", answer, 1)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main(*sys.argv[1:])
