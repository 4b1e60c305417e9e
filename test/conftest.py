from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of labelled sequences and published models beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the sequences and models in ../shared")
    return folder
