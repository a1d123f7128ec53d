"""The replication's yardstick: a linear probe, which stays as it is when our own head changes."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import Ridge

from wass.base.arrays import normalise


class Probe(ClassifierMixin, BaseEstimator):
    """Ridge regression on one-hot labels, with every class weighted alike. It ignores a source."""

    source_used_, training_, source_classes_, weights_ = False, {}, (), ()

    def fit(self, X, y, X_source=None, y_source=None):
        self.classes_, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        rows, one_hot = normalise(X).astype(float), np.eye(len(sizes))[codes]
        weights = sizes.mean() / sizes[codes]
        centre = np.average(rows, axis=0, weights=weights)
        variance = np.average(np.square(rows - centre).sum(axis=1), weights=weights)
        penalty = variance / 2 + 1e-9
        self.ridge_ = Ridge(penalty).fit(rows, one_hot, weights)
        if sizes.min() == sizes.max():
            return self

        # Ridge fits the noise in a small class's mean, which new images lack. The bias makes up.
        means = one_hot.T @ rows / sizes[:, None]
        noise = np.square(rows - means[codes]).sum() / (len(codes) - len(sizes))
        pull = noise / penalty * (weights**2 @ (one_hot - self.ridge_.predict(rows))) / len(codes)
        shortfall = noise / (sizes * (max(variance - noise, 0) + penalty / sizes.mean()) + noise)
        self.ridge_.intercept_ += pull + (1 - 2 / len(sizes)) * (shortfall - shortfall.mean()) / 4
        return self

    def predict(self, X):
        return self.classes_[self.ridge_.predict(normalise(X)).argmax(axis=1)]
