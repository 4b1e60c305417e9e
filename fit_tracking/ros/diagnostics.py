"""The node's status, once a second, and its log."""

from __future__ import annotations

import dataclasses
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from fit_tracking.targets.pipeline import Report

_PROBLEM_SECONDS = 1.5
_REPEAT_SECONDS = 30.0
_NOTICES_A_REPORT = 5


@dataclasses.dataclass
class Tally:
    """What has happened since the last report."""

    received: int = 0
    processed: int = 0
    dropped: int = 0
    skipped: int = 0
    sightings: int = 0
    feature_fractions: float = 0.0
    tracking_ms: float = 0.0
    latency_ms: float = 0.0

    def add(self, report: Report, latency_ms: float) -> None:
        """Count a processed frame."""
        fractions = [
            each.result.feature_fraction for each in report.sightings if each.result.feature_fraction
        ]
        self.processed += 1
        self.sightings += len(fractions)
        self.feature_fractions += sum(fractions)
        self.tracking_ms += report.tracking_ms
        self.latency_ms += latency_ms


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node, self._log = node, node.get_logger()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.tally, self._since = Tally(), time.monotonic()
        self._problems: dict[str, tuple[str, Any, float]] = {}
        self._logged: dict[str, tuple[str, float]] = {}
        self._notices: list[str] = []
        self._level = DiagnosticStatus.OK

    def problem(self, kind: str, text: str, error: bool = False) -> None:
        """Show this until it is no longer reported. It is logged when it starts, and then rarely."""
        now, level = time.monotonic(), DiagnosticStatus.ERROR if error else DiagnosticStatus.WARN
        self._problems[kind] = text, level, now
        said, when = self._logged.get(kind, ("", -_REPEAT_SECONDS))
        if now - when >= (_REPEAT_SECONDS if text == said else 1.0):
            self._logged[kind] = text, now
            # rclpy allows one severity to a call site.
            if error:
                self._log.error(text)
            else:
                self._log.warning(text)

    def failure(self, cause: str) -> None:
        """An error that nothing foresaw, and that the node has survived."""
        self.problem("failure", f"an input was given up: {cause}", error=True)

    def solved(self, kind: str) -> None:
        self._problems.pop(kind, None)

    def notice(self, text: str) -> None:
        """Something that happened once."""
        if text not in self._notices and len(self._notices) < _NOTICES_A_REPORT:
            self._notices.append(text)
            self._log.warning(text)

    def report(self, summary: str, figures: dict[str, float], camera: str) -> None:
        now, tally = time.monotonic(), self.tally
        seconds, frames = max(now - self._since, 1e-3), max(tally.processed, 1)
        figures = {
            "fps": tally.processed / seconds,
            "feature_fraction": tally.feature_fractions / max(tally.sightings, 1),
            "tracking_ms": tally.tracking_ms / frames,
            "latency_ms": tally.latency_ms / frames,
            "input_fps": tally.received / seconds,
            "dropped_frames": tally.dropped,
            "skipped_frames": tally.skipped,
            **figures,
        }
        self._problems = {
            kind: each for kind, each in self._problems.copy().items() if now - each[2] < _PROBLEM_SECONDS
        }
        problems = list(self._problems.values())
        texts = [text for text, _, _ in problems] + self._notices
        levels = [level for _, level, _ in problems] + [DiagnosticStatus.WARN for _ in self._notices]
        status = DiagnosticStatus(
            level=max(levels, default=DiagnosticStatus.OK),
            name=self._node.get_fully_qualified_name(),
            message="; ".join(texts) or summary,
            hardware_id=camera,
            values=[KeyValue(key=key, value=_decimal(value)) for key, value in figures.items()],
        )
        if self._level != status.level == DiagnosticStatus.OK:
            self._log.info(f"OK: {summary}")
        self.tally, self._since, self._notices, self._level = Tally(), now, [], status.level
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)


def _decimal(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.4f}"
