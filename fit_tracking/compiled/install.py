"""What to tell a user whose Numba does not load."""

import sys

import numpy as np


def explain_numba_failure(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "numba":
        remedy = "Run the package's scripts/install once, then: source ~/.venvs/fit_tracking/bin/activate"
    elif "coverage" in str(error):
        remedy = _reinstall("The coverage package is too old for it", '"coverage>=7.6.1"')
    else:
        remedy = _reinstall(
            f"It must suit NumPy {np.__version__}", f'--upgrade "numba!=0.58.0" numpy=={np.__version__}'
        )
    return f"Numba does not load in {sys.executable} ({error}). {remedy}"


def _reinstall(cause: str, packages: str) -> str:
    return f"{cause}. Run the package's scripts/install or, in your own environment: pip install {packages}"
