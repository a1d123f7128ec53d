"""What a user would write in ten lines of scikit-learn.

Their scaling and penalty are the best that we found on the mixed archive's development tasks.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize


def logistic(target, test, project=lambda features: features):
    """The test images' probabilities, by logistic regression with balanced classes."""
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    model.fit(normalize(project(target.features)), target.labels)
    return model.predict_proba(normalize(project(test.features)))


@lru_cache(1)  # a task's draws have the same source
def discriminants(source):
    """A projection on the directions that best tell the source's classes apart."""
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
    lda.fit(source.features, source.labels)
    return lambda features: lda.transform(features)[:, :128]


def means_and_lda(source, target, test, classes=48, width=256, shrinkage=0.1):
    """On all three layers: LDA of the source classes whose means are nearest to the shots'."""

    def rows(images):
        layers = (images.features, *images.layers)
        return np.hstack([normalize(np.sign(x) * np.sqrt(np.abs(x), dtype="f4")) for x in layers])

    last = pd.DataFrame(normalize(source.features)).groupby(source.labels).mean()
    nearness = (normalize(last) @ normalize(target.features).T).max(axis=1)
    near = source[np.isin(source.labels, last.index[np.argsort(-nearness)[:classes]])]
    pca = PCA(min(width, len(near), rows(target).shape[1]), random_state=0).fit(rows(near))
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage)
    whitening = lda.fit(pca.transform(rows(near)), near.labels).scalings_
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    model.fit(normalize(pca.transform(rows(target)) @ whitening), target.labels)
    return model.predict_proba(normalize(pca.transform(rows(test)) @ whitening))
