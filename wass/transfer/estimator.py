"""What the paper's network and our recipe share: weigh the source's classes, then learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from wass.base.arrays import in_blocks
from wass.base.checks import as_finite_matrix, check_choice, plain
from wass.base.class_weights import check_weights
from wass.base.task import Task, early_layers, make_task, shared_layers, unpack_source
from wass.selection.memory import DEFAULT_LIMIT, parse_size
from wass.selection.ranges import check_range
from wass.transfer.selectors import Selector, find_selector


@dataclass(kw_only=True, eq=False, repr=False)
class TransferEstimator(ClassifierMixin, BaseEstimator):
    """A subclass's `learn` sets `predictor_` and `source_used_`, and may set `layered_`."""

    selector: str | Selector = "wass"
    selector_options: Mapping[str, Any] | None = None
    class_prior: str = "uniform"
    memory_limit: int | str = DEFAULT_LIMIT
    random_state: Any = None
    device: Any = None

    reads_early_layers = False

    def fit(self, X: Any, y: Any, X_source: Any = None, y_source: Any = None) -> Self:
        """`X` is (rows, features), and `X_source`, if there is one, (source rows, features)."""
        self.check()
        source = unpack_source(X_source, y_source, len(X))
        task = make_task(X, y, *source, self.draw_seed(), self.reads_early_layers)
        self.classes_, self.source_classes_ = task.target.classes, task.source.classes
        task, self.weights_ = self.weigh(task)
        return self.learn(task, self.weights_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes)."""
        check_is_fitted(self)
        rows, layered = as_finite_matrix(X, "X"), getattr(self, "layered_", None)
        if layered and early_layers(X):
            return in_blocks(layered.probabilities, shared_layers(X=(X, rows))[0])
        return in_blocks(self.predictor_.probabilities, [rows])

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def check(self) -> None:
        check_choice("class_prior", self.class_prior, ("uniform", "labels"))
        find_selector(self.selector, self.selector_options)
        parse_size(plain(self.memory_limit))

    def draw_seed(self) -> int:
        seed = plain(self.random_state)
        return int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31))

    def weigh(self, task: Task) -> tuple[Task, np.ndarray]:
        """A weight for each source class. They sum to 1, unless there is no source.

        If the selector weights images, the task's source gets their shares of each class.
        """
        classes, rows = len(task.source.classes), len(task.source.codes)
        if not classes:
            return task, np.zeros(0)
        options = {name: plain(value) for name, value in (self.selector_options or {}).items()}
        weights, name = self._select(task, options), "the selector's weights"
        if np.shape(weights) not in [(classes,), (rows,)]:
            raise ValueError(
                f"{name} must be {classes} numbers, one a class, or {rows}, one an image; "
                f"got shape {np.shape(weights)}"
            )
        weights = check_weights(weights, len(weights), name)
        if len(weights) == classes:
            return task, weights
        source, weights = task.source.weighted(weights)
        return task._replace(source=source), weights

    def learn(self, task: Task, weights: np.ndarray) -> Self:
        raise NotImplementedError

    def _select(self, task: Task, options: dict[str, Any]) -> Any:
        source, target = task.source, task.target
        if not callable(self.selector) and self.selector.lower() != "wass":  # which checks it
            check_range(X_source=source.layers[0], X=target.layers[0])
        selector = find_selector(self.selector, options, self.device, plain(self.memory_limit))
        rng = np.random.default_rng(task.seed)
        return selector(source.layers[0], source.labels, target.layers[0], target.labels, rng)
