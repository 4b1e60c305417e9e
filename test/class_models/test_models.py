import dataclasses
import hashlib
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from fit_tracking import Box, create_tracker
from fit_tracking.class_models.model import Model, Root, load_model, mirror, shipped
from fit_tracking.class_models.precision import average_precision, model_precision
from fit_tracking.class_models.scan import Scanner
from fit_tracking.class_models.voc import Example, read_examples
from fit_tracking.frames.frame import Frame
from fit_tracking.offline.cli import main
from fit_tracking.offline.scene import Scene
from fit_tracking.search.fit import Rule
from fit_tracking.targets.pipeline import Pipeline
from fit_tracking.targets.settings import PipelineOptions, TrackerSpec

WEIGHTS = (np.arange(3 * 4 * 32).reshape(3, 4, 32) % 17 - 8).astype(np.float32) / 100
SMALL = Model("kite", 8, 1, 0.25, (Root(WEIGHTS, -1.5), Root(mirror(WEIGHTS), -1.25)))


def assert_same(model, expected):
    assert dataclasses.astuple(model)[:4] == dataclasses.astuple(expected)[:4]
    for root, other in zip(model.roots, expected.roots, strict=True):
        np.testing.assert_array_equal(root.weights, other.weights)
        assert root.bias == other.bias


def test_a_model_is_saved_and_loaded_whole(tmp_path):
    SMALL.save(tmp_path / "model")
    assert_same(load_model(tmp_path / "model"), SMALL)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_version_1_file_still_opens():
    """Never write this file again: it stands for the ones that users have stored."""
    path = Path(__file__).with_name("version_1.npz")
    assert hashlib.sha256(path.read_bytes()).hexdigest().startswith("d822603db64c")
    assert_same(load_model(path), SMALL)


@pytest.mark.parametrize(("name", "roots"), [("pedestrian", 2), ("car", 6)])
def test_the_shipped_models(name, roots):
    model = load_model(shipped(name))
    assert (model.class_id, len(model.roots)) == (create_tracker(f"fit_mbt_{name}").class_id, roots)
    np.testing.assert_array_equal(mirror(model.roots[0].weights), model.roots[1].weights)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2, and this release reads 1"),
        ({"format": "other"}, "not a fit_tracking model"),
        ({"root_0": np.zeros((3, 4, 31))}, "shape"),
        ({"root_0": np.full((3, 4, 32), np.nan)}, "finite"),
        ({"root_0": np.array([print])}, "pickle"),
        ({"cell": 5}, "cell size"),
        ({"biases": [0, 0, 0]}, "damaged"),
        ({"padding": np.zeros(9 << 20, np.uint8)}, "over the limit"),
    ],
)
def test_a_bad_model_is_refused_with_the_reason(tmp_path, change, cause):
    SMALL.save(path := tmp_path / "model.npz")
    np.savez_compressed(path, **dict(np.load(path)) | change)
    with pytest.raises(ValueError, match=f"model.npz cannot be used: .*{cause}"):
        create_tracker("fit_mbt_car", model=path)


@given(st.integers(0, 3000), st.integers(0, 3000), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, length, at, damage):
    content, path = (
        Path(__file__).with_name("version_1.npz").read_bytes(),
        tmp_path_factory.mktemp("m") / "m.npz",
    )
    for damaged in (content[:length], content[:at] + damage + content[at + len(damage) :]):
        path.write_bytes(damaged)
        try:
            model = load_model(path)
        except ValueError as error:
            assert "cannot be used" in str(error)
        else:
            assert_same(model, SMALL)


def test_a_foreign_zip_and_a_missing_file_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "notes.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
    for name, cause in (("notes.zip", "not a fit_tracking model"), ("nothing", "no such file")):
        with pytest.raises(ValueError, match=cause):
            load_model(tmp_path / name)


def structs(*records):
    return np.array([tuple(each.values()) for each in records], [(key, object) for key in records[0]])


def write_published(path):
    """Symbols 1 and 2 are the roots, 3 and 4 place them, and 5 starts."""
    if path.suffix == ".xml":
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        storage.write("SBin", 8)
        storage.startWriteStruct("RootFilters", cv2.FileNode_SEQ)
        for weights in (WEIGHTS, mirror(WEIGHTS)):
            storage.write("", weights.reshape(3, -1).astype(float))
        storage.endWriteStruct()
        storage.release()
        return
    rules = np.empty(5, object)
    rules[:] = [[], [], structs({"rhs": 1}), structs({"rhs": 2}), structs({"rhs": [3, 9]}, {"rhs": [4, 9]})]
    model = {
        "class": "kite",
        "sbin": 8,
        "start": 5,
        "rules": rules,
        "symbols": structs({"filter": 1}, {"filter": 2}),
    }
    if path.stem == "release4":
        model["filters"] = structs({"w": WEIGHTS, "flip": 0}, {"w": mirror(WEIGHTS), "flip": 1})
    else:
        model["filters"] = structs({"blocklabel": 1, "flip": 0}, {"blocklabel": 1, "flip": 1})
        model["blocks"] = structs({"w": WEIGHTS.ravel("F"), "shape": np.uint8(WEIGHTS.shape)})
    savemat(path, {"model": model})


@pytest.mark.parametrize("name", ["release4.mat", "release5.mat", "kite.xml"])
def test_published_formats_are_imported(tmp_path, capsys, name):
    write_published(path := tmp_path / name)
    command = ["import", str(path), "--output", str(tmp_path / "out.npz")]
    assert main(command) == 0
    model = load_model(tmp_path / "out.npz")
    assert (model.class_id, model.cell, model.context) == ("kite", 8, 0)
    gain = model.roots[0].weights.max() / WEIGHTS.max()
    np.testing.assert_allclose(
        [root.weights / gain for root in model.roots], [WEIGHTS, mirror(WEIGHTS)], atol=1e-6
    )
    path.write_bytes(path.read_bytes()[:300])
    assert main(command) == 1
    assert "is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "image", "box"),
    [
        ("voc-release5/inriaperson_final.mat", "inria_person_159", Box(232, 160, 40, 120)),
        ("voc-release4.01/inriaperson_final.mat", "inria_person_159", Box(232, 160, 40, 120)),
        ("opencv-dpm/inriaperson.xml", "inria_person_159", Box(232, 160, 40, 120)),
        ("voc-release5/car_final.mat", "006588", Box(16, 192, 72, 40)),
    ],
)
def test_published_roots_fire_on_the_right_objects(shared, tmp_path, file, image, box):
    assert main(["import", str(shared / "data/models" / file), "--output", str(tmp_path / "m.npz")]) == 0
    frame = Frame(cv2.imread(str(shared / f"data/voc/JPEGImages/{image}.jpg")))
    hits = Scanner(load_model(tmp_path / "m.npz")).detect(frame, Rule.of(1, 0.1), 0.0, first_step=1.0)
    assert any(hit.box.iou(box) > 0.5 for hit in hits[:3])


@pytest.mark.parametrize(("name", "label", "floor"), [("pedestrian", "person", 0.75), ("car", "car", 0.30)])
def test_the_shipped_models_find_their_class(shared, name, label, floor):
    assert (
        model_precision(load_model(shipped(name)), read_examples(shared / "data/voc", name, "test", label))
        > floor
    )


def test_average_precision():
    first, second, hard = (Box(100 * place, 0, 50, 50) for place in range(3))
    ranked = [first, first, hard, second, Box(0, 300, 9, 9)]
    detections = [(box, -rank) for rank, box in enumerate(ranked)]
    assert average_precision([(Example(Path(), [first, second], [hard]), detections)]) == pytest.approx(
        (1 + 2 / 3) / 2
    )


@pytest.fixture(scope="module")
def balloons(tmp_path_factory):
    """A model trained through the command line on rendered scenes."""
    folder = tmp_path_factory.mktemp("voc")
    for name in ("JPEGImages", "Annotations"):
        (folder / name).mkdir()
    for seed in range(30):
        scene, index = Scene(240, 180, 36 + seed, seed + 1, trunk=0), 8 * seed
        x, y, w, h = scene.box(index)
        corners = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
        labels = f"<object><name>Balloon</name><bndbox>{corners}</bndbox></object>"
        for name, image, text in (
            (f"a {seed}", scene.image(index), labels),
            (f"b{seed}", scene.background, ""),
        ):
            cv2.imwrite(str(folder / "JPEGImages" / f"{name}.JPG"), image)
            (folder / "Annotations" / f"{name}.XML").write_text(f"<annotation>{text}</annotation>")
    assert main(["train", str(folder), "--class", "balloon", "--output", str(folder / "balloon.npz")]) == 0
    return folder / "balloon.npz"


def test_training_names_the_labels_that_there_are(balloons, capsys):
    assert (
        main(["train", str(balloons.parent), "--class", "kite", "--output", str(balloons.with_name("k"))])
        == 1
    )
    assert "set --label to one of balloon" in capsys.readouterr().err


@pytest.fixture
def voc(tmp_path):
    """Two images of 64 × 48, each with a kite."""
    for name in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (tmp_path / name).mkdir(parents=True)
    corners = "<xmin>1</xmin><ymin>1</ymin><xmax>30</xmax><ymax>30</ymax>"
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"JPEGImages/{name}.png"), np.zeros((48, 64), np.uint8))
        (tmp_path / f"Annotations/{name}.xml").write_text(
            f"<annotation><size/><object><name>kite</name><bndbox>{corners}</bndbox></object></annotation>"
        )
    return tmp_path


@pytest.mark.parametrize(
    ("width", "height", "fits"), [("64.0", 48, True), (0, 0, True), (128, 96, False), (48, 64, False)]
)
def test_an_image_must_have_the_size_at_which_it_was_labelled(voc, width, height, fits):
    path, size = voc / "Annotations/a.xml", f"<size><width>{width}</width><height>{height}</height></size>"
    path.write_text(path.read_text().replace("<size/>", size))
    example, _ = read_examples(voc, "kite", "train")
    if fits:
        assert example.frame().width == 64
    else:
        with pytest.raises(ValueError, match=f"a.png is 64x48, but was labelled at {width}x{height}"):
            example.frame()


def test_the_test_images_are_not_trained_on(voc):
    (voc / "ImageSets/Main/test.txt").write_text("a")
    assert [each.image.stem for each in read_examples(voc, "kite", "train")] == ["b"]


def test_an_image_without_an_annotation_names_the_cure(voc):
    (voc / "Annotations/a.xml").unlink()
    with pytest.raises(ValueError, match=r"a.xml is missing.*<annotation/>"):
        read_examples(voc, "kite", "train")


def test_auto_detect_takes_up_the_class_and_nothing_else(balloons, scene, clip):
    pipeline = Pipeline(
        TrackerSpec("fit_mbt_car", options=(("model", balloons),)), PipelineOptions(auto_detect=True)
    )
    seen = []
    for image in [scene.background] * 5 + [image for image, _ in clip[:10]]:
        seen.append(pipeline.process(Frame(image), 0).sightings)
    assert seen[:7] == [[]] * 7
    ((id, class_id, result, *_),) = seen[-1]
    assert (id, class_id) == ("", "balloon")
    assert result.box.iou(clip[9][1]) > 0.6


@pytest.mark.parametrize(("preset", "grown", "floor"), [("default", 1.3, 0.72), ("paper", 1.0, 0.65)])
def test_the_class_model_tracks_and_tightens_a_loose_box(balloons, clip, preset, grown, floor):
    tracker = create_tracker("fit_mbt_pedestrian", model=balloons, preset=preset)
    tracker.init(clip[0][0], clip[0][1].grown(grown))
    assert [tracker.update(image) for image, _ in clip[1:]][-1].box.iou(clip[-1][1]) > floor


def test_auto_detect_needs_a_class_model():
    with pytest.raises(ValueError, match="auto_detect does not apply to fit_spot"):
        Pipeline(options=PipelineOptions(auto_detect=True))


def test_a_pipeline_keeps_its_model_when_the_file_is_spoiled(tmp_path, clip):
    SMALL.save(path := tmp_path / "kite.npz")
    pipeline = Pipeline(TrackerSpec("fit_mbt_car", options=(("model", path),)))
    path.write_text("spoiled")
    pipeline.configure(pipeline.spec, PipelineOptions(theta=5))
    pipeline.start("", clip[0][1])
    assert pipeline.process(Frame(clip[0][0]), 0).sightings[0].class_id == "kite"
