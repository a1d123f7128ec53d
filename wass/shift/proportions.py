"""Estimators of an unlabelled target's class proportions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment, nnls
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wass.base.checks import (
    as_finite_matrix,
    check_choice,
    check_widths,
    encode_labels,
    plain,
    shared_space,
)
from wass.base.progress import progress_bar
from wass.selection.ranges import LONE, check_range, rescaled
from wass.selection.solve import select
from wass.shift.auto import adapt

METHODS = ("auto", "mars-c", "mars-g", "bbse", "em", "wass")
MIXTURE_ROWS = 2000
MIXTURE_COLUMNS = 256  # each step factorises a full covariance for each class
WARD_ROWS = 20_000  # it holds the distance of every pair

# From the source's rows, its class numbers and the target's rows to each class's share.
ShareFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]


class EmptyGroupError(ValueError):
    """The target did not split into as many groups as there are classes."""


def estimate_proportions(
    source: Any,
    labels: Any,
    target: Any,
    method: str | ShareFunction = "auto",
    *,
    random_state: int | None = 0,
    return_intervals: bool = False,
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    r"""Estimate the share of each source class in an unlabelled target.

    .. math:: T \approx \sum_c p_c\, S_c, \qquad p \ge 0,\ \sum_c p_c = 1

    The target T is taken for a mixture of the source's classes, which may have moved a little.

    Args:
        source: Features of shape (n, d): NumPy, torch or pandas.
        labels: The n class labels, of any hashable type.
        target: Features of shape (m, d), which must hold no other classes.
        method: ``"auto"`` counts the predictions of ``ShiftClassifier("auto")``, and warns when
            they cannot be trusted. It needs six or more distinct rows in the target.
            ``"mars-c"`` and ``"mars-g"`` cluster the target, by Ward's linkage or a Gaussian
            mixture, and match the groups to the classes; every class must then occur in it.
            Past 256 features, the mixture sees the target's first 256 principal components.
            ``"bbse"`` inverts the confusion matrix of a logistic regression, and ``"em"``
            maximises the likelihood under one; both assume that only the proportions change.
            ``"wass"`` gives the weights of :func:`wass.select`. It and MARS go by
            Euclidean distance, so put columns of different units on one scale first.
            Or a function of your own, ``method(source, codes, target)``. It gets arrays, with
            the classes numbered from 0 in the order of the sorted labels, and returns a share or
            a count for each class.
        random_state: Seeds the mixture, and the sample of a large target that is clustered: 2,000
            rows for the mixture, 20,000 for Ward and 4,000 for ``"auto"``.
        return_intervals: With ``"auto"``, also give each share's lower and upper end, in an array
            of shape (classes, 2). They are meant to hold nine shares in ten, with no guarantee.

    Returns:
        The shares, in the order of the sorted labels; or the shares and their intervals.

    Example:
        >>> source, labels = [[0.0], [1.0], [10.0], [11.0]], ["a", "a", "b", "b"]
        >>> target = [[0.5], [2.0], [9.0], [10.5], [11.5], [12.0], [12.5], [13.0]]
        >>> estimate_proportions(source, labels, target).tolist()
        [0.25, 0.75]
        >>> def nearest_row(source, codes, target):
        ...     guesses = codes[cdist(target, source).argmin(axis=1)]
        ...     return np.bincount(guesses, minlength=codes.max() + 1)
        >>> estimate_proportions(source, labels, [[2.0], [3.0]], nearest_row).tolist()
        [1.0, 0.0]

    References:
        MARS: Rakotomamonjy et al. (2020). BBSE: Lipton et al. (2018). EM: Saerens et al. (2002).
    """
    if not callable(method):
        check_choice("method", method, METHODS)
    if return_intervals and method != "auto":
        raise ValueError(f'only method="auto" gives intervals, not {method!r}')
    shared_space(source=source, target=target)
    source, target = as_finite_matrix(source, "source"), as_finite_matrix(target, "target")
    check_widths(source=source, target=target)
    classes, codes = encode_classes(labels, len(source), "labels")
    if callable(method):
        return by_function(method, source, codes, target)
    if method == "wass":
        return select(source, classes[codes], target).weights
    check_range(source=source, target=target, lone=LONE)
    source, target = rescaled(source, target)
    if method == "auto":
        found = adapt(source, codes, target, np.random.default_rng(plain(random_state)))
        return (found.shares, found.intervals) if return_intervals else found.shares
    if method in ("mars-c", "mars-g"):
        estimate = by_ward if method == "mars-c" else by_mixture
        return estimate(source, codes, target, np.random.default_rng(plain(random_state)))

    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    sizes = np.bincount(codes)
    if method == "em":
        return by_likelihood(model.fit(source, codes).predict_proba(target), sizes / sizes.sum())
    if sizes.min() < 2:
        raise ValueError(f"bbse needs two rows of each class; {classes[sizes.argmin()]} has one")
    # On its own training rows a classifier confuses too little, so each fold's model is judged on
    # the rows that it left out, and is also the one that sees the target.
    held_out, on_target = np.empty((len(source), len(sizes))), []
    for seen, unseen in StratifiedKFold(min(5, sizes.min())).split(source, codes):
        held_out[unseen] = model.fit(source[seen], codes[seen]).predict_proba(source[unseen])
        on_target.append(model.predict_proba(target))
    return by_confusion(held_out, codes, np.vstack(on_target))


def encode_classes(labels: Any, rows: int, name: str) -> tuple[np.ndarray, np.ndarray]:
    """`encode_labels`, for at least two classes of which none is empty."""
    classes, codes = encode_labels(labels, rows, name)
    declared = getattr(getattr(labels, "dtype", None), "categories", ())
    if empty := [label for label in declared if label not in classes]:
        raise ValueError(f"the class {empty[0]} is a category of {name}, but has no rows")
    if len(classes) < 2:
        raise ValueError(f"{name} must hold at least two classes, got only {classes[0]}")
    return classes, codes


def by_function(
    function: ShareFunction, source: np.ndarray, codes: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """A user's answer, checked and scaled to sum to 1."""
    shares, classes = np.asarray(function(source, codes.copy(), target), float), codes.max() + 1
    if shares.shape != (classes,) or shares.min() < 0 or not 0 < shares.sum() < np.inf:
        raise ValueError(
            f"{method_name(function)} must return a share for each of {classes} classes, none "
            f"negative and not all 0; got {np.array2string(shares, threshold=10)}"
        )
    return shares / shares.sum()


def method_name(method: Any) -> str:
    return method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)


def by_ward(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """MARSc: `match_groups`, on the groups that Ward's linkage finds in the target."""
    if len(target) > WARD_ROWS:
        target = rng.choice(target, WARD_ROWS, replace=False)
    groups = AgglomerativeClustering(_group_count(codes, target)).fit_predict(target)
    return match_groups(source, codes, target, groups)


def by_mixture(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """MARSg: `match_groups`, on the components of the best of ten Gaussian mixtures."""
    sample = rng.permutation(target)[:MIXTURE_ROWS].astype(float)
    count = _group_count(codes, sample)
    state = np.random.RandomState(rng.integers(2**31))
    # At unit scale, since the mixture's regulariser is absolute.
    rows = sample / np.sqrt(sample.var(axis=0).mean())
    if rows.shape[1] > MIXTURE_COLUMNS:
        rows = PCA(min(MIXTURE_COLUMNS, len(rows)), svd_solver="full").fit_transform(rows)
    tries = progress_bar(range(10), "Mixtures", leave=False, unit="start", delay=3)
    mixtures = (GaussianMixture(count, random_state=state).fit(rows) for _ in tries)
    groups = max(mixtures, key=lambda mixture: mixture.lower_bound_).predict(rows)
    return match_groups(source, codes, sample, groups)


def match_groups(
    source: np.ndarray, codes: np.ndarray, target: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """p_c = the share of group σ(c), where σ minimises Σ_c ‖class c's mean - group σ(c)'s mean‖².

    `codes` (n,) number the classes of `source` (n, d), and `groups` (m,) the groups of `target`
    (m, d). This is MARS's estimate (Rakotomamonjy et al. 2020).

    >>> match_groups(np.c_[[0, 10]], np.r_[0, 1], np.c_[[8, 8, 8, 18]], np.r_[1, 1, 1, 0]).tolist()
    [0.75, 0.25]
    """
    sizes = np.bincount(groups, minlength=codes.max() + 1)
    if not sizes.all():
        raise EmptyGroupError(
            f"the target fills only {np.count_nonzero(sizes)} of {len(sizes)} groups"
        )
    costs = cdist(_means(source, codes), _means(target, groups), "sqeuclidean")
    # With uniform marginals, optimal transport is an assignment.
    return sizes[linear_sum_assignment(costs)[1]] / len(target)


def by_confusion(on_source: np.ndarray, codes: np.ndarray, on_target: np.ndarray) -> np.ndarray:
    """p = argmin over shares of ‖C p - q‖, which is BBSE (Lipton et al. 2018).

    Column c of C is the mean of the predictions `on_source` (n, K) over class c, and q is the mean
    of those `on_target` (m, K).

    >>> on_source = np.array([[0.8, 0.2], [0.4, 0.6]])
    >>> by_confusion(on_source, np.r_[0, 1], np.array([[0.7, 0.3]])).round(3).tolist()
    [0.75, 0.25]
    """
    confusion = _means(on_source, codes).T
    heavy = 1e4  # the weight that holds the shares' sum at 1
    matrix = np.vstack([confusion, np.full(len(confusion), heavy)])
    shares = nnls(matrix, np.append(on_target.mean(axis=0), heavy))[0]
    return shares / shares.sum()


def by_likelihood(on_target: np.ndarray, source_shares: np.ndarray) -> np.ndarray:
    """p = argmax over shares of Σ_j log Σ_c p_c P(c | x_j) / s_c, by EM (Saerens et al. 2002).

    P is a source classifier's posteriors `on_target` (m, K), and s the `source_shares` (K,).

    >>> by_likelihood(np.eye(2)[[0, 0, 0, 1]], np.r_[0.5, 0.5]).tolist()
    [0.75, 0.25]
    """
    likelihoods, shares = on_target / source_shares, source_shares
    for _ in range(10_000):
        previous, shares = shares, shares * (likelihoods.T @ (1 / (likelihoods @ shares)))
        shares /= shares.sum()
        if np.abs(shares - previous).max() < 1e-9:
            break
    return shares


def _group_count(codes: np.ndarray, target: np.ndarray) -> int:
    count, distinct = codes.max() + 1, len(np.unique(target, axis=0))
    if distinct < count:
        raise EmptyGroupError(
            f"the target has {distinct} distinct rows, too few for {count} classes"
        )
    return count


def _means(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.array([rows[codes == code].mean(axis=0) for code in range(codes.max() + 1)])
