import cv2
import pytest

from fit_tracking.offline.cli import main


@pytest.fixture
def command(capsys, caplog):
    """Runs fit-tracking, and gives its status, output and complaints."""

    def run(*words):
        caplog.clear()
        status = main(list(map(str, words)))
        out, err = capsys.readouterr()
        warnings = [each for each in caplog.messages if not each.startswith("Compiling")]
        return status, out, err + "".join(f"{each}\n" for each in warnings)

    return run


@pytest.fixture(scope="session")
def sequence(tmp_path_factory, clip):
    """13 frames and their labels in OTB's layout, under an awkward name."""
    folder = tmp_path_factory.mktemp("data") / "café au lait"
    (folder / "img").mkdir(parents=True)
    for number, (image, _) in enumerate(clip[:13], 1):
        cv2.imencode(".png", image)[1].tofile(folder / "img" / f"{number}.{'PNG' if number == 13 else 'png'}")
    for name in ("notes.txt", "._1.png"):
        (folder / "img" / name).write_text("not a picture")
    rows = [",".join(map(str, box.moved(1, 1))) for _, box in clip[:13]]
    (folder / "groundtruth_rect.txt").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="session")
def video(tmp_path_factory, clip):
    path = tmp_path_factory.mktemp("video") / "clip 1.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (640, 480))
    for image, _ in clip:
        writer.write(image)
    writer.release()
    return path


@pytest.fixture(scope="session")
def box(clip):
    return "--box=" + ",".join(map(str, clip[0][1]))
