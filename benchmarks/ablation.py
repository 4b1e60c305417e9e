"""What each part of `fit_spot` is worth: its scores with that part taken out.

python benchmarks/ablation.py FOLDER [FOLDER ...] [--network FILE]
"""

from __future__ import annotations

import argparse
import itertools
import time
from pathlib import Path
from typing import Any
from unittest import mock

from steering import LONGEST_RUN, Steered

from fit_tracking import create_tracker
from fit_tracking.appearance.steering import Steering
from fit_tracking.offline.scoring.clips import make_clip
from fit_tracking.offline.scoring.datasets import find_sequences
from fit_tracking.offline.scoring.measures import combined, score
from fit_tracking.offline.scoring.race import race
from fit_tracking.offline.scoring.sequence import Sequence
from fit_tracking.offline.tables import print_table
from fit_tracking.tracking.tracker import Tracker

VARIANTS = ("plain", "reversed", "third")


def scores(tracker: Tracker[Any], sequences: list[Sequence]) -> dict[str, str]:
    """AUC, good and wrong."""
    each = []
    for clip in itertools.starmap(make_clip, itertools.product(sequences, VARIANTS)):
        images = itertools.islice(clip.images, LONGEST_RUN)
        (run,) = race([(tracker, clip.first_box)], images, time.process_time)
        each.append(score(run, clip.truth[:LONGEST_RUN], clip.absent[:LONGEST_RUN]))
    mean = combined(each)
    return {"AUC": f"{mean.auc:.3f}", "good": f"{mean.good:.1%}", "wrong": f"{mean.wrong:.1%}"}


def ablate(sequences: list[Sequence], network: str) -> None:
    """Print the table."""
    trackers = {
        "nothing": create_tracker(network=network),
        "the network": create_tracker(learned=False),
        "FIT's box and likeness": Steered(
            Steering(likeness_weight=0, bias=0, place_rate=1, course_share=1), network
        ),
        "the whole object's box": Steered(Steering(object_share=0), network),
        "the expected error in size": Steered(Steering(precision_power=0), network),
        "tightening the first box": create_tracker(network=network, tighten=False),
    }
    rows = [{"taken out": name} | scores(tracker, sequences) for name, tracker in trackers.items()]
    for name, method, answer in (
        ("the camera's motion", "motion.camera.Thumbnail.shift_since", (0.0, 0.0)),
        ("the recent template", "appearance.portrait.Portrait._renew_recent", None),
        ("turning the first template", "appearance.turning.Turning.reconsider", False),
        ("glances", "network.sketch.Sketch.places", ()),
        ("the network's rests", "appearance.learned.LearnedAppearance._may_rest", False),
        ("ruling out look-alikes", "tracking.lookalikes.LookAlikes.explains", False),
    ):
        with mock.patch(f"fit_tracking.{method}", lambda *_, answer=answer: answer):
            rows.append({"taken out": name} | scores(trackers["nothing"], sequences))
    print_table(f"fit_spot on {len(sequences)} videos", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--network", default="", help="weights that were not trained on those sequences")
    args = parser.parse_args()
    ablate([each for folder in args.folders for each in find_sequences(folder)], args.network)
