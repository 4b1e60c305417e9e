from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fit_tracking.offline.scene import Scene

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--long", action="store_true", help="run the soak, fuzz and network tests at full length"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker("shared")


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(scope="session")
def shared():
    """The folder of labelled sequences and published models beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the sequences and models in ../shared")
    return folder


@pytest.fixture(scope="session")
def scene():
    return Scene(trunk=0)


@pytest.fixture(scope="session")
def clip(scene):
    """60 read-only frames of a moving target, each with its box."""
    frames = list(scene.frames(100))[40:]
    for image, _ in frames:
        image.flags.writeable = False
    return frames
