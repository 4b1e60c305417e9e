from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fit_tracking.frames.files import read_frame, read_image
from fit_tracking.frames.messages import MessageReader
from fit_tracking.offline.sources import open_source

Image, ImageOps = pytest.importorskip("PIL.Image"), pytest.importorskip("PIL.ImageOps")
STORED = np.kron(np.uint8([[0, 50, 100], [150, 200, 250]]), np.ones((16, 16), np.uint8))
ORIENTATION = 274


@pytest.mark.parametrize("suffix", ["jpg", "jpe", "jfif", "png", "webp", "tif", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_upright(tmp_path, suffix, orientation):
    if suffix == "avif" and not (".avif" in Image.registered_extensions() and cv2.haveImageWriter(".avif")):
        pytest.skip("needs AVIF in Pillow and OpenCV")
    photograph = Image.fromarray(STORED).convert("RGB")
    photograph.getexif()[ORIENTATION] = orientation
    photograph.save(path := tmp_path / f"photograph.{suffix}", exif=photograph.getexif())
    shown = np.array(ImageOps.exif_transpose(photograph), float)
    (shot,) = open_source(str(path)).shots
    for image in (read_image(path), shot.frame.bgr()):
        assert image.shape == shown.shape
        assert np.abs(image - shown).mean() < 5


def test_a_jpegs_exif_may_follow_its_xmp(tmp_path):
    (exif := Image.Exif())[ORIENTATION] = 6
    Image.fromarray(STORED).save(path := tmp_path / "edited.jpg", exif=exif)
    xmp = b"\xff\xe1\0\x1fhttp://ns.adobe.com/xap/1.0/\0"
    path.write_bytes(path.read_bytes().replace(b"\xff\xe1", xmp + b"\xff\xe1", 1))
    assert np.abs(read_image(path) - np.rot90(STORED, -1).astype(float)).mean() < 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_damaged_exif_is_ignored(tmp_path, suffix):
    Image.fromarray(STORED).save(path := tmp_path / f"photograph.{suffix}", exif=b"Exif\0\0MM\0*\xff\0\0\0")
    assert read_image(path).shape[:2] == STORED.shape


def test_an_animated_png_is_a_video(tmp_path):
    first, *rest = (Image.fromarray(STORED + step) for step in range(3))
    first.save(path := tmp_path / "clip.png", save_all=True, append_images=rest)
    assert len(list(open_source(str(path)).shots)) == 3


def test_an_animated_webp_is_not_taken_for_its_first_frame(tmp_path):
    first, *rest = (Image.fromarray(STORED // step) for step in (1, 2, 3))
    first.save(path := tmp_path / "clip.webp", save_all=True, append_images=rest)
    try:
        outcome = len(list(open_source(str(path)).shots))
    except ValueError as error:
        outcome = str(error)
    assert outcome == 3 or "OpenCV" in str(outcome)


def as_file(tmp_path, data):
    (path := tmp_path / "frame.jpg").write_bytes(data)
    return read_frame(path).bgr()


def as_message(_, data):
    return MessageReader().read(SimpleNamespace(format="jpeg", data=data)).bgr()


@pytest.mark.parametrize("read", [as_file, as_message])
@pytest.mark.parametrize("padding", [0, 4096])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_jpeg_may_lack_its_end_marker_but_none_of_its_picture(tmp_path, read, padding, channels):
    image = np.random.default_rng(0).integers(0, 256, (50, 70, channels), np.uint8)
    data = cv2.imencode(".jpg", image)[1].tobytes()
    np.testing.assert_array_equal(read(tmp_path, data[:-2] + bytes(padding)), read(tmp_path, data))
    for length in (len(data) // 2, len(data) * 9 // 10):
        with pytest.raises(ValueError, match="is damaged"):
            read(tmp_path, data[:length] + bytes(padding))
    grey = cv2.imencode(".jpg", np.full_like(image, 128))[1].tobytes()
    assert (read(tmp_path, grey + b"\1" * padding) == 128).all()
