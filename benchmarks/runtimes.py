"""The network on one search crop and one thread: in our kernels, ONNX Runtime and OpenCV's DNN.

pip install ".[network]" onnx onnxruntime onnxscript
python benchmarks/runtimes.py

All start with the template's part done. Only our time includes making the input planes from the colours.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import Tensor

from fit_tracking.compiled.arrays import Floats
from fit_tracking.features.patch import Patch
from fit_tracking.frames.frame import Frame
from fit_tracking.network.forward import Template, load_network
from fit_tracking.network.geometry import BOX, HEADS, KEY, TEMPLATE, UNIT
from fit_tracking.network.inputs import PLANES, fill_inputs
from fit_tracking.network.weights import SHIPPED
from fit_tracking.offline.scene import Scene
from fit_tracking.offline.tables import print_table
from fit_tracking.offline.training.model import Model
from fit_tracking.offline.training.run import new_model

SIDE, FRAMES, ROUNDS, CALLS = 80, 30, 100, 20
TOLERANCE = 0.15
"""Of the largest error, as in the tests. For int8, which is coarser, it is of the mean error."""


class Search(Model):
    """The model for one target, with the template's part worked out beforehand."""

    @torch.no_grad()
    def __init__(self, model: Model, views: Tensor) -> None:
        """`views` are the first and the recent template's inputs."""
        super().__init__()
        self.load_state_dict(model.state_dict())
        features, heads = self._features(views), list(range(HEADS))
        own = [int(head == HEADS - 1) for head in heads], heads
        keys, values = (
            each(features).flatten(2).unflatten(1, (HEADS, -1))[own] for each in (self.embed, self.values)
        )
        sharpness = self.log_sharpness.exp()
        keys = keys * sharpness / (keys.square().sum(1, keepdim=True) + 1e-4).sqrt()
        parts = keys, self.place_bias.clone(), values.transpose(1, 2) + self.places, self.strength / sharpness
        self._heads = list(zip(*parts, strict=True))
        self._gate = 1 + self.gate(features[:1, :, 2:6, 2:6].mean((2, 3), keepdim=True)).tanh().flatten(1)

    def forward(self, search: Tensor) -> Tensor:
        """From the layout that runtimes prefer, [crop, plane, y, x]. Export drops the unused template."""
        return super().forward(torch.zeros(1, 1, TEMPLATE, TEMPLATE, PLANES), search.permute(0, 2, 3, 1))[0]

    def _compare(self, views: Tensor, count: int, search: Tensor) -> Tensor:
        found = search.permute(0, 2, 3, 1).flatten(0, 2) * self._gate
        queries = self.embed(search).permute(0, 2, 3, 1).flatten(0, 2).split(KEY, dim=1)
        for query, (keys, biases, values, strength) in zip(queries, self._heads, strict=True):
            logits = biases.addmm(query / ((query * query).sum(1, keepdim=True) + 1e-4).sqrt(), keys)
            shares = logits.softmax(1)
            found = found.addmm(shares, values).addmm((shares * logits).sum(1, keepdim=True), strength)
        return found.reshape(1, *search.shape[2:], -1).permute(0, 3, 1, 2)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, searches: list[Floats]) -> None:
        self._feeds = ({"search": each} for each in searches)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def crops(side: int) -> list[Floats]:
    """Around a rendered target, frame by frame."""
    patch, found = Patch(side, side), []
    for image, box in Scene(trunk=0).frames(FRAMES):
        patch.sample(Frame(image), *box.center, box.w / BOX, box.h / BOX)
        found.append(patch.planes.copy())
    return found


def inputs_of(planes: Floats, side: int, template: Template) -> Floats:
    out = np.zeros((side, side, PLANES), np.int16)
    fill_inputs(planes, *template.palette, out, 0)
    return np.ascontiguousarray(out.transpose(2, 0, 1)[None], np.float32)


def export(model: Search, searches: list[Floats], folder: Path) -> tuple[Path, Path]:
    """A float graph and an int8 one. Attention stays in floats, as converting its steps costs time."""
    floats, int8, example = folder / "float.onnx", folder / "int8.onnx", (torch.from_numpy(searches[0]),)
    torch.onnx.export(model.eval(), example, floats, external_data=False, verbose=False)
    quantization.quantize_static(
        floats,
        int8,
        Calibration(searches),
        op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
        nodes_to_exclude=_attention_adds(floats),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    return floats, int8


def _attention_adds(path: Path) -> list[str]:
    nodes = onnx.load(path).graph.node
    sums = {node.output[0] for node in nodes if node.op_type == "ReduceSum"}
    return [node.name for node in nodes if node.op_type == "Add" and node.input[0] in sums]


def in_onnx_runtime(path: Path, search: Floats) -> Callable[[], Floats]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, {"search": search})[0]


def in_opencv(path: Path, search: Floats) -> Callable[[], Floats]:
    net = cv2.dnn.readNetFromONNX(str(path))

    def run() -> Floats:
        net.setInput(search)
        return net.forward()

    return run


def microseconds(runs: dict[str, Callable[[], Any]]) -> dict[str, Floats]:
    """Of a call, in each round. Taking turns spreads any disturbance over all of them."""
    times = {name: np.zeros(ROUNDS, np.float32) for name in runs}
    for turn in range(ROUNDS):
        for name, run in runs.items():
            run()  # It refills the processor's caches.
            start = time.thread_time()
            for _ in range(CALLS):
                run()
            times[name][turn] = (time.thread_time() - start) / CALLS * 1e6
    return times


def main() -> None:
    cv2.setNumThreads(1)
    network, (first, *_, recent), planes = load_network(), crops(TEMPLATE), crops(SIDE)
    alone = network.template(first)
    template = network.with_recent(alone, recent)
    views = inputs_of(first, TEMPLATE, alone), inputs_of(recent, TEMPLATE, template)
    searches = [inputs_of(each, SIDE, template) for each in planes]
    model = new_model(0, SHIPPED)[0]
    both = [torch.from_numpy(each).movedim(-3, -1) for each in (np.stack(views, axis=1), searches[-1])]
    expected = model(*both)[0].detach().numpy()

    with tempfile.TemporaryDirectory() as folder:
        floats, int8 = export(Search(model, both[0][0]), searches, Path(folder))
        runs: dict[str, Callable[[], Any]] = {
            "our kernels, int16": lambda: network.run(planes[-1], SIDE, SIDE, template),
            f"ONNX Runtime {onnxruntime.__version__}, float": in_onnx_runtime(floats, searches[-1]),
            f"ONNX Runtime {onnxruntime.__version__}, int8": in_onnx_runtime(int8, searches[-1]),
            f"OpenCV {cv2.__version__} DNN, float": in_opencv(floats, searches[-1]),
        }

    rows, times = [], microseconds(runs)
    ours = next(iter(times.values()))
    for name, run in runs.items():
        errors = np.abs(run() / (UNIT if name.endswith("int16") else 1) - expected)
        if not (errors.mean() if name.endswith("int8") else errors.max()) < TOLERANCE:
            raise SystemExit(f"{name} differs from PyTorch by up to {errors.max():.3f}")
        low, median, high = np.percentile(times[name], (10, 50, 90))
        rows.append(
            {
                "runtime": name,
                "median µs": f"{median:.0f}",
                "10% to 90%": f"{low:.0f} to {high:.0f}",
                "against ours": f"{np.median(times[name] / ours):.2f}×",
                "mean error": f"{errors.mean():.4f}",
                "largest error": f"{errors.max():.4f}",
            }
        )
    print_table(f"One {SIDE}×{SIDE} crop on one thread, with errors against PyTorch", rows)


if __name__ == "__main__":
    main()
