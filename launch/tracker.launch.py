"""Start the tracker. An argument that is left out never overrides the parameter file."""

import dataclasses
from typing import Any

import yaml
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from fit_tracking.ros.options import NODE_OPTIONS
from launch import LaunchContext, LaunchDescription

TOPICS = {
    "image": "the camera's image topic",
    "depth": "depth aligned to the image, for 3D positions",
    "camera_info": "the camera's calibration, for 3D positions",
    "external_detections": "a detector's Detection2DArray topic",
}
FIELDS = [field for kind in NODE_OPTIONS for field in dataclasses.fields(kind)]
PARAMETERS = {
    **{field.name: f"{field.metadata['description']} (default: {field.default!r})" for field in FIELDS},
    "model": "a class model's file, for the FIT-MBT trackers",
    "use_sim_time": "take the time from /clock",
}
TEXT = {"model", *(field.name for field in FIELDS if isinstance(field.default, str))}
OTHERS = {"namespace": "the node's namespace", "params_file": "a parameter file, such as config/tracker.yaml"}


def typed(name: str, text: str) -> Any:
    if name in TEXT:
        return ParameterValue(text, value_type=str)
    try:
        return float(text)
    except ValueError:
        return yaml.safe_load(text)


def tracker(context: LaunchContext) -> list[Node]:
    given = {name: text for name, text in context.launch_configurations.items() if text}
    files = [given["params_file"]] if "params_file" in given else []
    for path in files:
        with open(path):  # noqa: PTH123  (launch_ros only warns of a missing file, and runs without it.)
            pass
    values = {name: typed(name, given[name]) for name in PARAMETERS if name in given}
    return [
        Node(
            package="fit_tracking",
            executable="tracker",
            name="tracker",
            namespace=given.get("namespace"),
            parameters=[*files, values] if values else files,
            remappings=[(name, given[name]) for name in TOPICS if name in given],
            output="screen",
        )
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (TOPICS | OTHERS | PARAMETERS).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=tracker)])
