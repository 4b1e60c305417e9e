"""The node's parameters, made from the option classes. A change is checked whole, then applied whole."""

from __future__ import annotations

import array
import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from fit_tracking.options import allowed
from fit_tracking.ros.guard import explained
from fit_tracking.ros.options import NODE_OPTIONS, NodeOptions
from fit_tracking.targets.settings import PipelineOptions, TrackerChoice, TrackerSpec
from fit_tracking.tracking.registry import TRACKERS, tracker_class


class Settings(NamedTuple):
    spec: TrackerSpec
    pipeline: PipelineOptions
    node: NodeOptions


def tracker_fields() -> dict[str, dataclasses.Field[Any]]:
    """Every tracker's own options. Where several have one, the first describes it."""
    fields: dict[str, dataclasses.Field[Any]] = {}
    for name in TRACKERS:
        fields = {
            field.name: field for field in dataclasses.fields(tracker_class(name).presets["default"])
        } | fields
    return fields


class Parameters:
    """A tracker's options show its preset's values until they are set to something else."""

    def __init__(self, node: Node, apply: Callable[[Settings], None]) -> None:
        """`apply` may refuse settings with a ValueError, and so does this at the start."""
        self._node, self._apply, self._tracker_fields = node, apply, tracker_fields()
        own = {field.name: field for kind in NODE_OPTIONS for field in dataclasses.fields(kind)}
        self._values: dict[str, Any] = {name: field.default for name, field in own.items()}
        self._overrides: dict[str, Any] = {}
        self._fields, given = own | self._tracker_fields, {}
        for name, field in self._fields.items():
            descriptor = ParameterDescriptor(
                description=field.metadata["description"],
                additional_constraints=allowed(field),
                dynamic_typing=True,
            )
            if (value := node.declare_parameter(name, None, descriptor).value) is not None:
                given[name] = value
        self._change(given)
        self._show()
        self._stale = node.create_guard_condition(self._show)
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        shown = self._shown()
        changes = {
            each.name: each.value
            for each in parameters
            if each.name in shown and not _same(each.value, shown[each.name])
        }
        try:
            if changes:
                self._change(changes)
                self._stale.trigger()
        except Exception as error:
            return SetParametersResult(successful=False, reason=explained(error))
        return SetParametersResult(successful=True)

    def _change(self, changes: dict[str, Any]) -> None:
        changes = {name: _as_meant(self._fields[name], value) for name, value in changes.items()}
        values = {name: changes.get(name, value) for name, value in self._values.items()}
        choice, pipeline, node = (
            kind(**{name: values[name] for name in _names(kind)}) for kind in NODE_OPTIONS
        )
        assert (
            isinstance(choice, TrackerChoice)
            and isinstance(pipeline, PipelineOptions)
            and isinstance(node, NodeOptions)
        )
        preset = vars(tracker_class(choice.tracker).presets[choice.preset])
        overrides = {name: value for name, value in self._overrides.items() if name in preset}
        for name in changes.keys() & self._tracker_fields.keys():
            overrides[name] = changes[name]
            if _same(changes[name], preset.get(name, self._tracker_fields[name].default)):
                del overrides[name]
        spec = TrackerSpec(choice.tracker, choice.preset, tuple(sorted(overrides.items())))
        options = vars(spec.checked_options())
        self._apply(Settings(spec, pipeline, node))
        self._values, self._options = vars(choice) | vars(pipeline) | vars(node), options
        self._overrides = {name: options[name] for name in overrides}

    def _shown(self) -> dict[str, Any]:
        return (
            {name: field.default for name, field in self._tracker_fields.items()}
            | self._options
            | self._values
        )

    def _show(self) -> None:
        """Write back the values in force: 2 becomes 2.0, and a new preset's options appear."""
        current = self._node.get_parameters_by_prefix("")
        stale = [
            Parameter(name, value=value)
            for name, value in self._shown().items()
            if not _same(current[name].value, value)
        ]
        if stale:
            self._node.set_parameters_atomically(stale)


def first_settings(name: str) -> Settings:
    """What a node of this name will start with. Only a node can read its parameter files, so one is made."""
    try:
        reader = Node(name, enable_rosout=False, start_parameter_services=False)
    except ParameterException as error:  # One of rclpy's own, such as use_sim_time.
        raise ValueError(str(error)) from None
    found: list[Settings] = []
    try:
        Parameters(reader, found.append)
    finally:
        reader.destroy_node()
    return found[0]


def _as_meant(field: dataclasses.Field[Any], value: Any) -> Any:
    """`ros2 param set` takes 2e-4 for text, and people write their classes as a list."""
    if isinstance(value, str) and type(field.default) in (int, float):
        with contextlib.suppress(ValueError):
            return float(value)
    if isinstance(value, list | array.array) and field.name == "detection_classes":
        return ",".join(map(str, value))
    return value


def _same(first: Any, second: Any) -> bool:
    return type(first) is type(second) and bool(first == second)


def _names(kind: type) -> Iterator[str]:
    return (field.name for field in dataclasses.fields(kind))
