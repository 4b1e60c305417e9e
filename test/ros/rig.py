"""A node, with a camera that shows it a clip."""

import array
import functools
import time

from cameras import encode
from sensor_msgs.msg import Image

from fit_tracking.ros.messages import box_of, header_at
from fit_tracking.ros.testing import Probe, TrackerProcess


def stamp(index):
    return 100 * 10**9 + index * 10**9 // 30


def message(picture, at, encoding="bgr8", **changes):
    fields = vars(encode(picture, encoding)) | changes
    fields |= {"data": array.array("B", fields["data"]), "is_bigendian": int(fields["is_bigendian"])}
    return Image(header=header_at(at, "camera"), **fields)


def boxes(answer):
    return {each.id: box_of(each.bbox) for each in answer.detections}


class Rig(Probe):
    def __init__(self, namespace, clip, *ros_args, **parameters):
        self.process, self.clip = TrackerProcess(namespace, *ros_args, **parameters), clip
        super().__init__(namespace)

    def close(self):
        self.process.__exit__()
        self.__exit__()

    @functools.cached_property
    def camera(self):
        return self.publisher()

    def show(self, *indices, encoding="bgr8"):
        """The boxes on the last of these frames."""
        answers = [self.track(self.camera, message(self.clip[i][0], stamp(i), encoding)) for i in indices]
        return boxes(answers[-1])

    def follows(self, *indices, id="", **how):
        found = self.show(*indices, **how)
        return id in found and found[id].iou(self.clip[indices[-1]][1]) > 0.7

    def stream_until(self, condition, publish=None):
        """Publish at 30 Hz until the condition holds."""
        publish = publish or (lambda: self.camera.publish(message(self.clip[0][0], time.time_ns())))

        def step():
            publish()
            self.spin_until(time.monotonic() + 1 / 30)
            return condition()

        return self.wait_for(step, "a condition, while frames are sent")

    def says(self, text, publish=None):
        """The next status whose message has this text."""
        seen = len(self.statuses)
        return self.stream_until(
            lambda: next((each for each in self.statuses[seen:] if text in each.message), None),
            publish or (lambda: None),
        )
