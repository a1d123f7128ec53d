"""How sure to be: whether an image's class has a label at all, and whether more labels pay."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from wass.recipe.head import calibrate

# Chosen on the development collections.
_NOVELTY = 10  # log odds for each unit of cosine from the nearest label
_FIRMNESS = 0.1  # of the prior that keeps the odds finite when every label is of a new class
_USUAL_SHARPNESS, _CLASS_POWER = 5, 0.3
_CAUTION, _LEFT_OUT_TRUST = 2, 0.65
_UNSEEN_ODDS, _AGREEMENT = 1.85, 4.1
_LEARNING_RATE = 0.5  # errors fall roughly as this power of the number of labels
FURTHER_LABELS = 20


def unseen_chances(nearness: np.ndarray, left_out: np.ndarray, is_alone: np.ndarray) -> np.ndarray:
    """p(unseen | x) = σ(a - 10 · the cosine from x to its nearest labelled image).

    If a class's only label is left out, its image is of an unseen class (Good 1953). So the labels
    themselves give a, by logistic regression. `nearness` has that cosine for each image;
    `left_out` has it for each labelled one, to the others; `is_alone` marks the only labels.
    """
    typical, signs = left_out.mean(), np.where(is_alone, 1, -1)

    def cost(intercept: float) -> float:
        odds = intercept - _NOVELTY * (left_out - typical)
        return np.logaddexp(0, -signs * odds).sum() + _FIRMNESS * intercept**2

    intercept = minimize_scalar(cost, bounds=(-20, 20), method="bounded").x
    return expit(intercept - _NOVELTY * (nearness - typical))


def sharpness(left_out: np.ndarray, codes: np.ndarray) -> float:
    """The inverse temperature, from labelled images' scores when each is left out.

    Chosen images are typical, and easier than the rest, so their own best value is damped.
    """
    usual = _USUAL_SHARPNESS * left_out.shape[1] ** _CLASS_POWER
    return _CAUTION * calibrate(left_out, codes, usual) ** _LEFT_OUT_TRUST


def hedged(probabilities: np.ndarray, unseen: np.ndarray, agreement: float) -> np.ndarray:
    """Spreads part of each row evenly, for the chance that none of the columns is right.

    `agreement` is how often the head gives two neighbours one class. Where it is high the classes
    are distinct, an unseen one has flat scores already, and less needs to be spread.
    """
    part = expit(logit(unseen) + _UNSEEN_ODDS - _AGREEMENT * agreement)[:, None]
    return (1 - part) * probabilities + part / probabilities.shape[1]


def expected_gain(errors: np.ndarray, labels: int) -> float:
    """The part of the pile that further labels may put right, from each image's chance of error.

    They settle the most doubtful images themselves, and lower the errors of the others.
    """
    settled, others = np.split(np.sort(errors)[::-1], [FURTHER_LABELS])
    fall = 1 - (labels / (labels + FURTHER_LABELS)) ** _LEARNING_RATE
    return float(settled.sum() + fall * others.sum()) / len(errors)
