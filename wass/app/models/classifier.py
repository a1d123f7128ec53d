"""`wass.WassClassifier`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from wass.app.io.image_inputs import is_image_input
from wass.app.models import files
from wass.app.models.estimator import Classifier, Predicts, in_blocks
from wass.app.models.tuning import check_images, tune
from wass.base.checks import (
    EMBEDDING_WIDTH,
    as_finite_matrix,
    check_choice,
    check_widths,
    encode_labels,
    plain,
    refuse_continuous,
    shared_space,
)
from wass.base.copies import first_copies, first_of_each_label, warn_of_two_labels
from wass.base.draws import check_weights
from wass.base.familiarity import learn_familiar
from wass.base.features import Features
from wass.base.files import Arrays
from wass.base.task import Labelled, Task, early_layers, shared_layers, unpack_source
from wass.pile.medoids import unlabelled_rows
from wass.recipe import auto
from wass.recipe.predictors import LinearPredictor, NetworkPredictor
from wass.recipe.settings import TUNED_STEPS, Recipe
from wass.selection.memory import DEFAULT_LIMIT, parse_size
from wass.selection.ranges import check_range
from wass.transfer.selectors import Selector, find_selector

OUR_RECIPES = ("auto", "tuned")
RECIPES = (*OUR_RECIPES, "paper", "target-only", "layers-only", "untrained")
RECIPES_WITH_SOURCE = (*OUR_RECIPES, "paper")
RECIPES_WITH_LAYERS = (*OUR_RECIPES, "layers-only")
_NETWORKS = ("paper", "untrained")
CLASS_PRIORS = ("uniform", "labels")
_COUNTS = (
    "source_budget",
    "width",
    "folds",
    "pretrain_epochs",
    "finetune_epochs",
    "batch_size",
    "patience",
)


class WassClassifier(Classifier):
    """A classifier for a small target task that draws on a large labelled source.

    Args:
        recipe: ``"auto"`` keeps the backbone's features, adds what the source teaches, and drops
            the source if that does worse on left-out shots. It uses the early layers too if the
            target and the source come from ``wass.embed(..., layers=True)``. ``"tuned"`` first
            trains the backbone on the chosen classes, and needs their image files. ``"paper"``
            pre-trains a network on the weighted source and fine-tunes its last layer. Three
            controls ignore the source: ``"target-only"`` is a ridge probe on the last layer,
            ``"layers-only"`` the same on all the layers given, and ``"untrained"`` the paper's
            network without pre-training. A :class:`wass.Recipe` is ``"auto"`` or ``"tuned"`` with
            changes.
        selector: ``"wass"``, ``"all"``, ``"rnd"``, ``"mn"``, ``"pada"``, ``"oss"``,
            ``"nn-vote"``, ``"uot-select"``, or a function
            ``f(source, labels, target, target_labels, rng, **options)`` that returns one weight
            for each source class, by sorted label.
        selector_options: Keyword arguments for the selector; ``"wass"`` takes those of
            :func:`wass.select`. Under ``"auto"``, they change that recipe's own selection,
            which runs on a sample of each class, with a cap on the weights.
        class_prior: ``"uniform"`` takes the classes to be equally likely, however many images each
            has. ``"labels"`` takes them to be as common as their labels are in ``y``.
        source_budget: Paper's recipe: the number of source rows drawn for pre-training.
        width: Paper's recipe: the width of the layer that fine-tuning sees.
        folds: Paper's recipe: how many of the five folds to train and average.
        pretrain_epochs: Paper's recipe: the cap on epochs of pre-training.
        finetune_epochs: Paper's recipe: the cap on epochs of fine-tuning.
        learning_rate: Paper's recipe: Adam's first rate.
        finetune_rate: Paper's recipe: another first rate for fine-tuning, if it is to differ.
        batch_size: Paper's recipe: the rows in each step.
        patience: Paper's recipe: a stage stops after this many epochs without a better validation
            loss. Once over half of them have passed, the rate is cut tenfold.
        tolerance: Paper's recipe: how far the validation loss must fall to count as better. At 0,
            classes that are easy to tell apart may train until the cap.
        memory_limit: The working memory of WaSS's selection, as in :func:`wass.select`.
        random_state: The seed of every draw and initialisation.
        device: A torch device. By default, CUDA if there is a GPU.

    Attributes:
        classes_: The sorted target labels.
        source_classes_: The sorted source labels; empty for the controls.
        weights_: The weight of each source class.
        source_used_: Whether the fitted model depends on the source.
        layers_used_: Whether it uses the early layers. It then still predicts from the last layer
            alone, less well, when it is given plain features.
        rehearsed_gain_: What the source added to the accuracy, as a fraction, when ``"auto"``
            rehearsed on the source classes nearest to the target; None if it could not.
        recipe_: The :class:`wass.Recipe` that was followed; None for a network, or an old file.
        tuning_: For ``"tuned"``: whether the trained backbone was ``kept``, the source classes
            ``held_out`` of its training, and the ``frozen_accuracy`` and ``trained_accuracy`` on
            those. Printed, it is a sentence. None for the other recipes.
        pile_size_: The number of unlabelled images that it was given.
        training_: For the paper's recipe, each fold's epochs and whether it stopped early.
        backbone_: The backbone of the features, if they came from :func:`wass.embed`; or the
            trained one. If a model with a trained backbone is given the original backbone's
            features, it embeds their image files again.
    """

    _FILE_KIND = "model"
    n_features_in_: int
    _frozen: str | None = None  # the fingerprint of the backbone before it was trained, if it was

    def __init__(
        self,
        recipe: str | Recipe = "auto",
        selector: str | Selector = "wass",
        *,
        selector_options: Mapping[str, Any] | None = None,
        class_prior: str = "uniform",
        source_budget: int = 1000,
        width: int = 256,
        folds: int = 5,
        pretrain_epochs: int = 20,
        finetune_epochs: int = 100,
        learning_rate: float = 1e-4,
        finetune_rate: float | None = None,
        batch_size: int = 64,
        patience: int = 5,
        tolerance: float = 0.0,
        memory_limit: int | str = DEFAULT_LIMIT,
        random_state: Any = None,
        device: Any = None,
    ) -> None:
        self.recipe = recipe
        self.selector = selector
        self.selector_options = selector_options
        self.class_prior = class_prior
        self.source_budget = source_budget
        self.width = width
        self.folds = folds
        self.pretrain_epochs = pretrain_epochs
        self.finetune_epochs = finetune_epochs
        self.learning_rate = learning_rate
        self.finetune_rate = finetune_rate
        self.batch_size = batch_size
        self.patience = patience
        self.tolerance = tolerance
        self.memory_limit = memory_limit
        self.random_state = random_state
        self.device = device

    def fit(
        self, X: Any, y: Any, X_source: Any = None, y_source: Any = None, *, pile: Any = None
    ) -> "WassClassifier":
        """Fit to the labelled target ``X, y``, with the source ``X_source, y_source``.

        ``X_source`` may instead be a :class:`wass.Source`, which holds its own labels. Copies of an
        image under one label count once.

        A ``pile`` is the features of unlabelled images of the same task, and may include ``X``.
        The source's classes are then selected for it, and the head learns from its surest guesses.
        """
        self._check_parameters()
        if any(map(is_image_input, (X, X_source, pile))):
            raise ValueError("fit takes features; embed images with wass.embed(..., layers=True)")
        matrix = as_finite_matrix(X, "X")
        X_source, y_source = unpack_source(X_source, y_source, len(matrix))
        backbone, _ = shared_space(X=X, X_source=X_source, pile=pile)
        recipe = self._steps_and_numbers
        if recipe.training_steps and X_source is not None:
            check_images(**{"the target": X, "the source": X_source, "the pile": pile})
        task = self._task(X, matrix, y, X_source, y_source, pile)
        images = first_copies(matrix)
        warn_of_two_labels(images, task.target.labels)
        originals = first_of_each_label(images, task.target.codes)
        distinct, places = np.unique(originals, return_inverse=True)
        task = task._replace(target=task.target.take(distinct))

        weights = self._weigh(task, recipe) if len(task.source.classes) else np.zeros(0)
        tuning = trained = None
        if recipe.training_steps:
            tuning, task, trained = tune(task, weights, recipe, backbone, self.device)
        training: dict[str, list[Any]] = {}
        if self.recipe_name in _NETWORKS:
            network, training = self._fit_network(task, weights)
            fitted = auto.Fitted(network)
        else:
            fitted = self._fit_heads(task, weights, recipe)

        validate_data(self, X if hasattr(X, "iloc") else matrix, skip_check_array=True)
        target = task.target
        self.classes_, self.source_classes_ = target.classes, task.source.classes
        self.weights_, self.training_ = weights, training
        self.pile_size_ = 0 if pile is None else len(pile)
        self.recipe_ = None if self.recipe_name in _NETWORKS else recipe
        self.predictor_, self.layered_, held_out, self.rehearsed_gain_ = fitted
        if tuning and tuning.trained_accuracy and tuning.kept:  # the training is the source's too
            self.rehearsed_gain_ = tuning.trained_accuracy - (tuning.accuracy_alone or 0)
        head = fitted.layered or fitted.last
        is_whitened = isinstance(head, LinearPredictor) and head.layers[0].whitening is not None
        self.source_used_ = is_whitened or trained is not None or "pretrain_epochs" in training
        self._left_out = None  # or each row's class by leave-one-out, and -1 for a class's only one
        if held_out is not None:
            has_others = np.bincount(target.codes)[target.codes] > 1
            self._left_out = np.where(has_others, held_out.argmax(axis=1), -1)[places]
        self._familiar = [learn_familiar(target.layers[:1], target.codes)]
        if fitted.layered:
            self._familiar.append(learn_familiar(target.layers, target.codes))
        self._set_space(trained.spec if trained else backbone, getattr(X, "columns", None))
        self.tuning_, self._frozen = tuning, backbone.fingerprint if trained else None
        self.carry(trained)
        return self

    @property
    def recipe_name(self) -> str:
        if isinstance(self.recipe, Recipe):
            return "tuned" if self.recipe.training_steps else "auto"
        return self.recipe

    @property
    def _steps_and_numbers(self) -> Recipe:
        if isinstance(self.recipe, Recipe):
            return self.recipe
        return Recipe(training_steps=TUNED_STEPS if self.recipe == "tuned" else 0)

    @property
    def layers_used_(self) -> bool:
        return self.layered_ is not None

    def _embedded(self, X: Any) -> Any:
        check_is_fitted(self)
        if isinstance(X, Features) and X.backbone and X.backbone.fingerprint == self._frozen:
            check_images(X=X)
            again = super()._embedded(np.asarray(X.paths).tolist())
            X = replace(X, features=again.features, layers=again.layers, backbone=again.backbone)
        elif self._frozen and not is_image_input(X) and not getattr(X, "backbone", None):
            raise ValueError(
                "the model has trained its backbone, and bare features may not be its own; give it "
                "images, or what wass.read(path, like=model) makes of them"
            )
        return super()._embedded(X)

    def _layers(self, X: Any) -> list[np.ndarray]:
        shared_space(X=X, model=self)
        rows = as_finite_matrix(X, "X")
        validate_data(self, X if hasattr(X, "iloc") else rows, reset=False, skip_check_array=True)
        return shared_layers(X=(X, rows))[0] if self.layers_used_ and early_layers(X) else [rows]

    def _probabilities(self, layers: list[np.ndarray]) -> np.ndarray:
        predictor = self.layered_ if self.layered_ and len(layers) > 1 else self.predictor_
        return in_blocks(predictor.probabilities, layers)

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return (self.n_features_in_,)

    def _for_export(self) -> Predicts:
        return self.layered_ or self.predictor_

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return files.contents(self)

    @classmethod
    def _from_contents(cls, header: Mapping[str, Any], arrays: Arrays) -> Self:
        model = cls(**header["parameters"])
        files.restore(model, header, arrays)
        return model

    def _check_parameters(self) -> None:
        check_choice("recipe", self.recipe_name, RECIPES)
        check_choice("class_prior", self.class_prior, CLASS_PRIORS)
        find_selector(self.selector, self.selector_options)
        parse_size(plain(self.memory_limit))
        for name in _COUNTS:
            if not isinstance(value := plain(getattr(self, name)), Integral) or int(value) < 1:
                raise ValueError(f"{name} must be a positive integer, got {value!r}")
        for name in ["learning_rate"] + ["finetune_rate"] * (self.finetune_rate is not None):
            rate = plain(getattr(self, name))
            if not (isinstance(rate, Real) and 0 < float(rate) < np.inf):
                raise ValueError(f"{name} must be a positive number, got {rate!r}")
        if not (isinstance(least := plain(self.tolerance), Real) and 0 <= float(least) < np.inf):
            raise ValueError(f"tolerance must be zero or a positive number, got {least!r}")
        if self.folds > 5:
            raise ValueError(f"folds must be from 1 to 5, got {self.folds}")

    def _task(
        self, X: Any, matrix: np.ndarray, y: Any, X_source: Any, y_source: Any, pile: Any
    ) -> Task:
        classes, codes = encode_labels(y, len(matrix), "y")
        if len(classes) < 2:
            raise ValueError(f"y has one class, {classes[0]}; a classifier needs at least two")
        refuse_continuous(classes, "y")
        seed = plain(self.random_state)
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)

        given = {"X": (X, matrix)}
        if self.recipe_name in RECIPES_WITH_SOURCE:
            if X_source is None:
                raise ValueError(
                    f"recipe={self.recipe!r} needs X_source and y_source; "
                    "recipe='target-only' does without"
                )
            given["X_source"] = X_source, as_finite_matrix(X_source, "X_source")
        if pile is not None:
            if self.recipe_name in _NETWORKS:
                raise ValueError(f"the recipe {self.recipe} cannot learn from a pile")
            given["pile"] = pile, as_finite_matrix(pile, "pile")
        check_widths(**{name: rows for name, (_, rows) in reversed(given.items())})
        layers = {name: [rows] for name, (_, rows) in given.items()}
        if self.recipe_name in RECIPES_WITH_LAYERS:
            layers = dict(zip(given, shared_layers(**given), strict=True))

        target = Labelled(layers["X"], codes, classes, _paths(X))
        source = Labelled([layer[:0] for layer in target.layers], codes[:0], classes[:0])
        if "X_source" in layers:
            names, places = encode_labels(y_source, len(layers["X_source"][0]), "y_source")
            source = Labelled(layers["X_source"], places, names, _paths(X_source))
        if pile is None:
            return Task(source, target, int(seed))
        rows = unlabelled_rows(layers["pile"][0], matrix, int(seed))
        unlabelled = [layer[rows] for layer in layers["pile"]]
        return Task(source, target, int(seed), unlabelled, _paths(pile, rows))

    def _weigh(self, task: Task, recipe: Recipe) -> np.ndarray:
        source, target, limit = task.source, task.target, plain(self.memory_limit)
        options = {name: plain(value) for name, value in (self.selector_options or {}).items()}
        is_wass = str(self.selector).lower() == "wass"
        if recipe.select is not Recipe.select:
            if not is_wass:
                raise ValueError("give either a selector or a recipe with its own select step")
            weights = recipe.select(task, recipe, **options)
        elif is_wass and self.recipe_name in OUR_RECIPES:
            resources = {"device": self.device, "memory_limit": limit}
            weights = recipe.select(task, recipe, **resources | options)
        else:
            if not (is_wass or callable(self.selector)):  # WaSS has its own guard
                check_range(X_source=source.layers[0], X=target.layers[0])
            selector = find_selector(self.selector, options, self.device, limit)
            rng = np.random.default_rng(task.seed)
            weights = selector(
                source.layers[0], source.labels, target.layers[0], target.labels, rng
            )
        return check_weights(weights, len(source.classes), "the selector's weights")

    def _fit_heads(self, task: Task, weights: np.ndarray, recipe: Recipe) -> auto.Fitted:
        if (width := task.target.layers[0].shape[1]) < EMBEDDING_WIDTH:
            warnings.warn(
                f"the recipe {self.recipe_name} is for embeddings, and keeps only the direction of "
                f"each row. With {width} columns that may lose what tells the classes apart; for "
                "measurements, use a general classifier such as a random forest",
                stacklevel=3,
            )
        if len(weights):
            fitted = auto.fit_auto(task, weights, recipe)
        else:
            fitted = auto.fit_without_source(task, recipe)
        if self.class_prior == "labels":
            return auto.with_prior(fitted, np.bincount(task.target.codes) / len(task.target.codes))
        return fitted

    def _fit_network(
        self, task: Task, weights: np.ndarray
    ) -> tuple[NetworkPredictor, dict[str, list[Any]]]:
        from wass.transfer.paper import fit_networks
        from wass.transfer.training import Schedule

        first, second = float(self.learning_rate), float(self.finetune_rate or self.learning_rate)
        steps = int(self.batch_size), int(self.patience), float(self.tolerance)
        return fit_networks(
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


def _paths(given: Any, rows: Any = slice(None)) -> np.ndarray | None:
    has_paths = isinstance(given, Features) and given.paths is not None
    return np.asarray(given.paths)[rows] if has_paths else None
