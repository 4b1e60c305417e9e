"""No request ends the node, or goes unanswered."""

import shutil
import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from fit_tracking.srv import InitTarget
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage
from vision_msgs.msg import Detection2D, Detection2DArray

import fit_tracking.class_models
from fit_tracking.ros.messages import header_at, init_request, set_box
from fit_tracking.ros.testing import PATIENCE, TrackerProcess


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


def test_values_are_taken_as_people_write_them(start):
    node = start(tracker="fct", detection_classes="[person, traffic light]")
    assert node.get("detection_classes") == "person,traffic light"
    assert node.set(motion_prior="3e-4", detection_classes=[0, 2]).successful
    node.wait_for(lambda: node.get("motion_prior") == 3e-4, "the number")
    assert node.get("detection_classes") == "0,2"
    assert "must be a number" in node.set(theta="1,5").reason


def test_a_bad_value_for_one_of_ros_own_parameters_is_one_line(namespace):
    with TrackerProcess(namespace, use_sim_time=1) as node:
        assert node.wait(PATIENCE) == 1
    assert ("use_sim_time" in node.log, len(node.log.splitlines())) == (True, 1)


@pytest.mark.parametrize("remapping", ["external_detections:=detections", "image:=debug_image"])
def test_the_node_does_not_read_its_own_output(start, remapping):
    status = start("-r", remapping).says("where the node publishes its own")
    assert status.level == DiagnosticStatus.ERROR


def test_an_optional_input_that_was_named_but_cannot_be_read_is_reported(start, namespace):
    node = start("-r", "depth:=dpeth", "-r", "external_detections:=yolo", "-r", "click:=viewer")
    node.node.create_publisher(Detection2D, "yolo", 1)
    status = node.says(
        f"{namespace}/yolo has type vision_msgs/msg/Detection2D, not vision_msgs/msg/Detection2DArray"
    )
    assert f"no depth: nothing publishes on {namespace}/dpeth" in status.message
    assert "click" not in status.message
    assert "camera_info" not in status.message
    node.node.create_publisher(CompressedImage, "dpeth/compressedDepth", 1)
    node.status(lambda status: "no depth" not in status.message)


def test_a_compressed_topic_may_be_named_in_full(start, namespace):
    node = start("-r", "image:=camera/compressed", image_transport="compressed")
    assert node.status().hardware_id == f"{namespace}/camera/compressed"


def test_a_node_that_ends_leaves_the_graph_at_once(start, namespace):
    node = start()
    node.process.send_signal(signal.SIGINT)
    node.process.wait(PATIENCE)
    names = node.node.get_node_names_and_namespaces
    node.wait_for(lambda: ("tracker", namespace) not in names(), "the node to go, well within its lease", 8)
