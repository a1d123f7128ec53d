import numpy as np
import pytest


@pytest.fixture(scope="session")
def task():
    """Eight source classes in 48 dimensions. The target's two lie beside "b" and "f"."""
    rng = np.random.default_rng(0)
    centres = 3 * rng.random((8, 48))
    codes = np.repeat(np.arange(8), [30, 25, 40, 30, 20, 35, 30, 30])
    y = np.tile([0, 1], 70)
    target = centres[np.where(y, 5, 1)] + 0.2 + 0.6 * rng.normal(size=(140, 48))
    return {
        "X": target[:40],
        "y": y[:40],
        "X_source": centres[codes] + 0.6 * rng.normal(size=(240, 48)),
        "y_source": np.array(list("abcdefgh"))[codes],
    }, (target[40:], y[40:])
