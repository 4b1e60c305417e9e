"""No request ends the node, or goes unanswered."""

import shutil
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from fit_tracking.srv import InitTarget
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters
from rclpy.qos import QoSProfile
from vision_msgs.msg import Detection2D, Detection2DArray

import fit_tracking.class_models
from fit_tracking.ros.messages import header_at, init_request, set_box


def test_requests_that_raise_are_refused(start, clip):
    node = start()
    node.init_target(clip[0][1])
    for id in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE, 0, 255):
        request = ChangeState.Request(transition=Transition(id=id))
        assert not node.call(ChangeState, "tracker/change_state", request).success
    for path in ("~models/car.npz", "x" * 5000, "/"):
        result = node.set(tracker="fit_mbt_car", model=path)
        assert (result.successful, bool(result.reason)) == (False, True)
    request = SetParameters.Request(parameters=[Parameter(name="theta", value=ParameterValue(type=200))])
    (result,) = node.call(SetParameters, "tracker/set_parameters", request).results
    assert (result.successful, "200" in result.reason) == (False, True)
    assert node.follows(*range(0, 20, 2))


def test_every_target_may_be_started_at_once(start, clip):
    node = start()
    node.show(0)
    client = node.node.create_client(InitTarget, "init_target", qos_profile=QoSProfile(depth=100))
    node.wait_for(client.service_is_ready, "the service")
    replies = [client.call_async(init_request(clip[0][1], str(number))) for number in range(64)]
    node.wait_for(lambda: all(reply.done() for reply in replies), "64 replies")
    assert all(reply.result().success for reply in replies)
    assert len(node.show(0)) == 64


def test_a_failed_activation_names_its_cause(start, namespace):
    node = start("-r", "camera_info:=image")
    status = node.says(f"cannot activate: cannot subscribe to {namespace}/image for camera_info")
    assert status.level == DiagnosticStatus.ERROR
    assert not node.transition("activate")
    node.wait_for(lambda: not node.node.count_subscribers(f"{namespace}/image"), "no subscription to be left")
    assert node.set(image_transport="compressed").successful
    assert node.transition("activate")
    assert "cannot subscribe" in node.set(image_transport="raw").reason
    node.says(f"nothing publishes on {namespace}/image/compressed")


def test_cleanup_needs_no_model_file(start, clip, tmp_path):
    model = Path(shutil.copy(Path(fit_tracking.class_models.__file__).with_name("car.npz"), tmp_path))
    node = start(tracker="fit_mbt_car", model=model)
    node.init_target(clip[0][1])
    assert node.show(0)
    model.unlink()
    assert node.transition("deactivate", "cleanup", "configure", "activate")
    assert "the targets are none" in node.remove_target().message


def test_a_node_that_was_shut_down_promises_nothing(start, clip):
    node = start()
    assert node.transition("shutdown")
    reply = node.init_target(clip[0][1])
    assert (reply.success, reply.message) == (False, "the node has been shut down")


def test_another_cameras_boxes_are_refused(start, clip):
    node = start()
    node.show(0)
    request = init_request(clip[0][1])
    request.header.frame_id = "rear"
    assert "'rear' is another camera's" in node.call(InitTarget, "init_target", request).message
    detector, detection = node.publisher("external_detections", Detection2DArray), Detection2D()
    set_box(detection.bbox, clip[0][1])
    boxes = Detection2DArray(header=header_at(0, "rear"), detections=[detection])
    node.says("ignored: frame_id 'rear' is another camera's", lambda: detector.publish(boxes))
    assert node.show(1) == {}


def test_a_misspelt_parameter_is_named(start):
    assert "no such parameter: detect_los" in start(detect_los=False).process.log
