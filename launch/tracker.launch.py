"""Start the tracker. Any of the node's parameters may be an argument, and overrides the parameter file."""

import dataclasses
import inspect
from pathlib import Path
from typing import Any

import yaml
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from fit_tracking.ros.options import NODE_OPTIONS
from launch import LaunchContext, LaunchDescription

TOPICS = {
    "image": "the camera's image topic",
    "depth": "depth aligned to the image, for 3D positions",
    "camera_info": "the camera's calibration, for bearings and 3D positions",
    "external_detections": "a detector's Detection2DArray topic",
    "click": "a viewer's PointStamped topic of clicked pixels",
}
OTHERS = {"namespace": "the node's namespace", "params_file": "a parameter file, such as config/tracker.yaml"}
# Each tracker's own options are taken too, but not listed: they load Numba, which launch's Python may lack.
FIELDS = [field for kind in NODE_OPTIONS for field in dataclasses.fields(kind)]
PARAMETERS = {
    **{field.name: f"{field.metadata['description']} (default: {field.default!r})" for field in FIELDS},
    "model": "a class model's file, for the FIT-MBT trackers",
    "use_sim_time": "take the time from /clock",
}
DECLARED = TOPICS | OTHERS | PARAMETERS
TEXT = {"model", *(field.name for field in FIELDS if isinstance(field.default, str))}


class Quoted(str):
    """launch_ros hands parameters over as YAML, in which ROS reads a bare 123E5 or y as other than text."""


yaml.add_representer(
    Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), '"')
)


class Text(ParameterValue):
    def evaluate(self, context: LaunchContext) -> str:
        return Quoted(super().evaluate(context))


def typed(name: str, text: str) -> Any:
    if name == "detection_classes" and text.startswith("["):
        text = ",".join(yaml.load(text, yaml.BaseLoader))
    if name not in TEXT:
        if text.lower() in ("true", "yes", "on", "false", "no", "off"):
            return yaml.safe_load(text.lower())
        try:
            return float(text)
        except ValueError:
            pass
    return Text(text, value_type=str)


def including_action() -> IncludeLaunchDescription | None:
    """The action that is loading this file, as `ros2 launch` also does.

    Launch shows an included file every argument of its parents, such as a robot's `model`, and has no call
    that tells those from its own.
    """
    callers = (caller.frame.f_locals.get("self") for caller in inspect.stack(0))
    return next((each for each in callers if isinstance(each, IncludeLaunchDescription)), None)


def tracker(context: LaunchContext, include: IncludeLaunchDescription | None) -> list[Any]:
    passed = set(DECLARED) if include is None else {"use_sim_time"}
    for name, _ in include.launch_arguments if include else ():
        passed.add(perform_substitutions(context, normalize_to_list_of_substitutions(name)))
    visible = {name: text for name, text in context.launch_configurations.items() if text}
    given = {name: text for name, text in visible.items() if name in passed and name.isidentifier()}
    files = [Path(given["params_file"]).expanduser()] if "params_file" in given else []
    for path in files:
        path.open().close()  # launch_ros only warns of a missing file, and runs without it.
    values = {name: typed(name, text) for name, text in given.items() if name not in TOPICS | OTHERS}
    node = Node(
        package="fit_tracking",
        executable="tracker",
        name="tracker",
        namespace=given.get("namespace"),
        parameters=[*files, values] if values else files,
        remappings=[(name, given[name]) for name in TOPICS if name in given],
        output="screen",
    )
    if ignored := ", ".join(name for name in DECLARED if name in visible and name not in passed):
        return [
            LogInfo(msg=f"the tracker takes only the arguments that its include passes, not {ignored}"),
            node,
        ]
    return [node]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text) for name, text in DECLARED.items()
    ]
    # The group keeps these empty defaults from the including file's own later arguments.
    return LaunchDescription(
        [GroupAction([*arguments, OpaqueFunction(function=tracker, args=[including_action()])])]
    )
