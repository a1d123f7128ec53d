import numpy as np
import pytest


@pytest.fixture(scope="session")
def task():
    """Eight source classes, each along its own axis of 48 noisy ones. The target's two lie beside
    "b" and "f", so only those teach a network which axes tell the target's classes apart."""
    rng = np.random.default_rng(0)
    centres = 4 * np.eye(8, 48)
    codes = np.repeat(np.arange(8), [90, 75, 120, 90, 60, 105, 90, 90])
    y = np.tile([0, 1], 220)
    target = centres[np.where(y, 5, 1)] + 0.1 + rng.normal(size=(440, 48))
    return {
        "X": target[:40],
        "y": y[:40],
        "X_source": centres[codes] + rng.normal(size=(720, 48)),
        "y_source": np.array(list("abcdefgh"))[codes],
    }, (target[40:], y[40:])
