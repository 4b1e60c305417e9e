"""The kernels against PyTorch, the weights file, and a few steps of training."""

import io

import cv2
import numpy as np
import pytest

from fit_tracking import create_tracker
from fit_tracking.network.forward import load_network
from fit_tracking.network.geometry import TEMPLATE, UNIT
from fit_tracking.network.inputs import PLANES, fill_inputs
from fit_tracking.network.judge import Clues
from fit_tracking.network.weights import SHIPPED
from fit_tracking.offline.cli import main


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason='needs the training extra: pip install ".[network]"')


def planes_of(image, x, y, side):
    return np.ascontiguousarray(image[y : y + side, x : x + side].transpose(2, 0, 1), np.float32)


def inputs_of(planes, palette):
    out = np.zeros((*planes.shape[1:], PLANES), np.int16)
    fill_inputs(planes, *palette, out, 0)
    return out


@pytest.mark.parametrize("side", [64, 80, 160])
@pytest.mark.parametrize("has_recent", [False, True])
def test_the_kernels_give_what_pytorch_gives(torch, clip, side, has_recent):
    from fit_tracking.offline.training.run import new_model

    network, (model, _) = load_network(), new_model(0, SHIPPED)
    small = cv2.resize(clip[0][0], None, fx=0.5, fy=0.5)
    first, recent = planes_of(small, 48, 90, TEMPLATE), planes_of(small[:, ::-1], 204, 86, TEMPLATE)
    search, template = planes_of(small, 30, 70, side), network.template(first)
    views = [inputs_of(first, template.palette)]
    if has_recent:
        template = network.with_recent(template, recent)
        views.append(inputs_of(recent, template.palette))
    inputs = np.stack(views)[None], inputs_of(search, template.palette)[None]
    expected = model(*map(torch.from_numpy, inputs))[0][0].detach().numpy()
    assert np.ptp(expected[..., 0]) > 3
    np.testing.assert_allclose(
        network.run(search, side, side, template) / UNIT, expected, rtol=0.02, atol=0.1
    )


def test_the_judge_gives_what_pytorch_gives(torch):
    from fit_tracking.offline.training.run import new_model

    judge, (_, model) = load_network().judge, new_model(0, SHIPPED)
    for values in np.random.default_rng(0).uniform(-1, 1, (20, len(Clues._fields))):
        expected = model(torch.from_numpy(values).float()).sigmoid().item()
        assert judge.probability(Clues(*values), None) == pytest.approx(expected, abs=1e-4)


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 2e6


def changed(**arrays):
    with np.load(SHIPPED) as file:
        np.savez(content := io.BytesIO(), **dict(file) | arrays)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "damaged"),
        (lambda: SHIPPED.read_bytes()[:5000], "damaged"),
        (lambda: bytes(9 << 20), "over the limit"),
        (lambda: changed(format="other"), "not from"),
        (lambda: changed(version=2), "version 2"),
        (lambda: changed(**{"stem.bias": np.zeros(3)}), "stem.bias"),
        (lambda: changed(**{"stem.bias": np.full(32, np.nan)}), "finite"),
    ],
)
def test_a_bad_weights_file_is_refused(tmp_path, content, cause):
    (path := tmp_path / "weights.npz").write_bytes(content())
    with pytest.raises(ValueError, match=f"weights.npz.*{cause}"):
        create_tracker(network=str(path))


@pytest.fixture(scope="module")
def data(tmp_path_factory, clip):
    """Two short videos, and stills with a mask, a YOLO box and a YOLO polygon."""
    root = tmp_path_factory.mktemp("data")
    for name, frames in (("videos/a", clip[:12]), ("held/b", clip[30:])):
        (root / name / "img").mkdir(parents=True)
        for index, (image, _) in enumerate(frames):
            cv2.imwrite(str(root / name / f"img/{index:03}.jpg"), image)
        np.savetxt(
            root / name / "groundtruth_rect.txt", [box.moved(1, 1) for _, box in frames], delimiter=","
        )
    for name in ("images", "masks", "labels"):
        (root / "stills" / name).mkdir(parents=True)
    for name in ("mask", "box", "polygon"):
        cv2.imwrite(str(root / f"stills/images/{name}.jpg"), clip[0][0])
    mask = cv2.rectangle(np.zeros((480, 640), np.uint8), (128, 192), (191, 287), 255, -1)
    cv2.imwrite(str(root / "stills/masks/mask.png"), mask)
    (root / "stills/labels/box.txt").write_text("0 0.25 0.5 0.1 0.2\r\n\r\n")
    (root / "stills/labels/polygon.txt").write_text("0 0.2 0.4 0.3 0.4 0.3 0.6 0.2 0.6\n")
    return root


def test_every_kind_of_label_gives_the_same_box(data):
    from fit_tracking.offline.training.stills import find_stills

    boxes = [label.box for still in find_stills(data / "stills") for label in still.read()[1]]
    assert boxes == [pytest.approx((128, 192, 64, 96))] * 3


def test_a_still_that_was_resized_after_labelling_is_refused(tmp_path):
    from fit_tracking.offline.training.stills import find_stills

    for folder in "JPEGImages", "Annotations":
        (tmp_path / folder).mkdir()
    cv2.imwrite(str(tmp_path / "JPEGImages/a.png"), np.zeros((48, 64), np.uint8))
    size = "<size><width>128</width><height>96</height></size>"
    (tmp_path / "Annotations/a.xml").write_text(f"<annotation>{size}</annotation>")
    with pytest.raises(ValueError, match="is 64x48, but was labelled at 128x96"):
        list(find_stills(tmp_path)[0].read()[1])


def train(data, output, *more):
    folders = "--videos", data / "videos", "--stills", data / "stills"
    assert main([str(each) for each in ("train-network", *folders, "--output", output, *more)]) == 0
    with np.load(output) as file:
        return dict(file)


@pytest.mark.usefixtures("torch")
def test_training_is_seeded_and_resumes(data, tmp_path, capsys):
    first, again, other = (
        train(data, tmp_path / f"{name}.npz", "--steps", 4, "--seed", seed)
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert (first["head.weight"] == again["head.weight"]).all()
    assert (first["head.weight"] != other["head.weight"]).any()
    capsys.readouterr()
    finished = train(data, tmp_path / "first.npz", "--steps", 4, "--seed", 1)
    assert (finished["head.weight"] == first["head.weight"]).all()
    assert "step" not in capsys.readouterr().out
    longer = train(data, tmp_path / "first.npz", "--steps", 6, "--seed", 1)
    assert (longer["head.weight"] != first["head.weight"]).any()


@pytest.mark.usefixtures("torch")
def test_further_training_gives_weights_that_track(data, tmp_path, clip):
    output = tmp_path / "tuned.npz"
    train(data, output, "--start", SHIPPED, "--steps", 3, "--held-out", data / "held", "--rounds", 1)
    tracker = create_tracker(network=str(output))
    tracker.init(*clip[0])
    assert [tracker.update(image) for image, _ in clip[1:]][-1].box.iou(clip[-1][1]) > 0.7
