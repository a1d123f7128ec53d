"""The paper's network as an estimator. Once fitted, it is plain numbers and needs no torch."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from wass.base.arrays import Rows, cast, softmax
from wass.base.checks import NOT_NEGATIVE, POSITIVE_NUMBER, check_parameters, whole
from wass.base.task import Task
from wass.transfer.estimator import TransferEstimator

_CONSTRAINTS = {
    "source_budget": whole(1),
    "width": whole(1),
    "folds": whole(1, 5),
    "pretrain_epochs": whole(1),
    "finetune_epochs": whole(1),
    "learning_rate": POSITIVE_NUMBER,
    "batch_size": whole(1),
    "patience": whole(1),
    "tolerance": NOT_NEGATIVE,
}


@dataclass(kw_only=True, eq=False, repr=False)
class PaperClassifier(TransferEstimator):
    """p(y | x) = softmax(g(f(x))), with f pre-trained on Σᵢ wᵢ Dᵢ, and then g fitted to the target.

    The selector gives the weights w of the source's classes Dᵢ. f is two layers, which then stay
    fixed, and g is a new last layer. With no source, f stays as it was drawn. This is the method
    of Goyal and Edwards (2024), arXiv:2501.00162.

    ``fit`` takes a target (m, d) and a source (n, d), each with its labels. ``predict_proba`` maps
    (rows, d) to (rows, classes). :class:`wass.WassClassifier` describes the parameters.

    >>> source, labels = np.repeat(np.eye(4), 5, axis=0), np.repeat(list("abcd"), 5)
    >>> model = PaperClassifier(source_budget=40, folds=1, learning_rate=0.003, random_state=0)
    >>> model.fit(np.eye(4)[:2], ["x", "y"], source, labels).weights_.round(2).tolist()
    [0.5, 0.5, 0.0, 0.0]
    >>> model.predict(0.9 * np.eye(4)[:2]).tolist()
    ['x', 'y']
    """

    source_budget: int = 1000
    width: int = 256
    folds: int = 5
    pretrain_epochs: int = 20
    finetune_epochs: int = 100
    learning_rate: float = 1e-4
    finetune_rate: float | None = None
    batch_size: int = 64
    patience: int = 5
    tolerance: float = 0.0

    def check(self) -> None:
        super().check()
        check_parameters(self, _CONSTRAINTS)
        if self.finetune_rate is not None:
            POSITIVE_NUMBER.check("finetune_rate", self.finetune_rate)

    def learn(self, task: Task, weights: np.ndarray) -> Self:
        from wass.transfer.paper import fit_networks
        from wass.transfer.training import Schedule

        first, second = float(self.learning_rate), float(self.finetune_rate or self.learning_rate)
        steps = int(self.batch_size), int(self.patience), float(self.tolerance)
        parts, self.training_ = fit_networks(
            task,
            weights,
            source_budget=int(self.source_budget),
            width=int(self.width),
            folds=int(self.folds),
            pretraining=Schedule(int(self.pretrain_epochs), first, *steps),
            finetuning=Schedule(int(self.finetune_epochs), second, *steps),
            balanced=self.class_prior == "uniform",
            device=self.device,
        )
        self.predictor_ = NetworkPredictor(*parts)
        self.source_used_ = "pretrain_epochs" in self.training_
        return self


class NetworkPredictor(NamedTuple):
    """The paper's network, once for each fold; the folds' probabilities are averaged.

    A weight has the shape (folds, inputs, outputs), and a bias (folds, 1, outputs).
    """

    weight1: np.ndarray
    bias1: np.ndarray
    weight2: np.ndarray
    bias2: np.ndarray
    weight3: np.ndarray
    bias3: np.ndarray

    @property
    def body(self) -> list[np.ndarray]:
        return list(self[:4])

    def hidden_features(self, features: Rows) -> Rows:
        """What each fold's last layer sees, as (folds, rows, width)."""
        first = (cast(features, np.float32) @ self.weight1 + self.bias1).clip(min=0)
        return (first @ self.weight2 + self.bias2).clip(min=0)

    def probabilities(self, features: Rows) -> Rows:
        logits = self.hidden_features(features) @ self.weight3 + self.bias3
        return softmax(cast(logits, float)).mean(axis=0)
