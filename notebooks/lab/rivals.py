"""What a user would write in ten lines of scikit-learn.

Their scaling and penalty are the best that we found on the mixed archive's development tasks.
"""

from functools import lru_cache

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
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


def means_and_lda(source, target, test):
    """On all three layers: LDA of the 48 source classes whose means are nearest to the shots."""

    def rows(images):
        layers = (images.features, *images.layers)
        return np.hstack([normalize(np.sign(x) * np.sqrt(np.abs(x), dtype="f4")) for x in layers])

    means = pd.DataFrame(normalize(source.features)).groupby(source.labels).mean()
    ranks = (-normalize(means) @ normalize(target.features).T).argsort(axis=0).argsort(axis=0)
    near = source[np.isin(source.labels, means.index[ranks.min(axis=1).argsort()[:48]])]
    pca = PCA(min(512, *rows(near).shape), random_state=0)
    lda = make_pipeline(pca, LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.4))
    lda.fit(rows(near), near.labels)
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    model.fit(normalize(lda.transform(rows(target))), target.labels)
    return model.predict_proba(normalize(lda.transform(rows(test))))
