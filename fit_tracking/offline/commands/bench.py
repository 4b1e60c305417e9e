"""`fit-tracking bench`"""

from __future__ import annotations

import argparse
import importlib.util
import pickle
import subprocess
import sys
from pathlib import Path

from fit_tracking.offline import arguments
from fit_tracking.offline.arguments import list_of, one_of
from fit_tracking.offline.scoring.contenders import line_up
from fit_tracking.offline.scoring.peers import PEERS
from fit_tracking.offline.timing.command import time_command
from fit_tracking.offline.timing.python import time_python
from fit_tracking.tracking.registry import PRESETS, TRACKERS

_INTERFACES = ("python", "command", "node")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--through",
        type=list_of(one_of(_INTERFACES)),
        default="python",
        metavar="A,B",
        help="python (the default), command, or node, which needs ROS",
    )
    add(
        "--tracker",
        type=list_of(one_of([*TRACKERS, *PEERS])),
        metavar="A,B",
        help=f"ours, or {', '.join(PEERS)} (default: all of ours and, with --weights, nanotrack)",
    )
    add(
        "--theta",
        type=list_of(arguments.number()),
        default="1",
        metavar="A,B",
        help="values of θ (default: 1)",
    )
    add("--preset", choices=PRESETS, default="default")
    arguments.add_options(parser)
    arguments.add_weights(parser)
    add(
        "--frames",
        type=arguments.whole_number(2, 200),
        default=60,
        metavar="N",
        help="of each Python case (default: 60)",
    )
    add("--video", type=Path, metavar="FILE", help="time the command on this video, with --box")
    add("--box", type=arguments.box, metavar="X,Y,W,H", help="the target in --video")


def run(args: argparse.Namespace) -> None:
    if bool(args.video) != bool(args.box):
        raise ValueError("--video and --box go together")
    if "node" in args.through and not importlib.util.find_spec("rclpy"):
        raise ValueError("timing the node needs ROS: source it, or use scripts/run")
    trackers = args.tracker or [*TRACKERS, *["nanotrack"] * bool(args.weights)]
    contenders = line_up(trackers, [args.preset], args.theta, args.option, args.weights)
    if "python" in args.through:
        time_python(contenders, args.frames)
    if "command" in args.through:
        time_command(contenders, args.video, args.box and ",".join(map(str, args.box)))
    if "node" in args.through:
        command = sys.executable, "-m", "fit_tracking.ros.tools.bench"
        if subprocess.run(command, input=pickle.dumps(contenders)).returncode:
            raise ChildProcessError("the node could not be timed")
