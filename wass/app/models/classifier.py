"""`wass.WassClassifier`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from wass.app.io.image_inputs import is_image_input
from wass.app.models import files
from wass.app.models.estimator import Classifier
from wass.app.models.recipe import TUNED_STEPS, Recipe
from wass.app.models.tuning import check_images, tune
from wass.base.arrays import in_blocks
from wass.base.checks import as_finite_matrix, check_choice, plain, shared_space
from wass.base.copies import first_copies, first_of_each_label, warn_of_two_labels
from wass.base.familiarity import learn_familiar
from wass.base.features import Features
from wass.base.files import Arrays
from wass.base.task import Source, Task, early_layers, make_task, shared_layers, unpack_source
from wass.pile.spreading import Answers
from wass.pile.teaching import teach, with_target_in_pile
from wass.recipe.auto import RecipeClassifier
from wass.selection.memory import DEFAULT_LIMIT
from wass.transfer.classifier import PaperClassifier
from wass.transfer.estimator import TransferEstimator
from wass.transfer.selectors import Selector


class Uses(NamedTuple):
    """What a recipe works with. It must have its `source` and `image_files`; the rest it may."""

    source: bool = False
    layers: bool = False
    pile: bool = False
    rehearsal: bool = False
    image_files: bool = False


_AUTO = Uses(source=True, layers=True, pile=True, rehearsal=True)
RECIPES: dict[str, tuple[type[TransferEstimator], Uses]] = {
    "auto": (RecipeClassifier, _AUTO),
    "tuned": (RecipeClassifier, _AUTO._replace(image_files=True)),
    "paper": (PaperClassifier, Uses(source=True)),
    "target-only": (RecipeClassifier, Uses(pile=True)),
    "layers-only": (RecipeClassifier, Uses(layers=True, pile=True)),
    "untrained": (PaperClassifier, Uses()),
}
_FOR_THE_SOURCE = {"selector", "selector_options", "source_budget", "pretrain_epochs"}


@dataclass(eq=False, repr=False)
class WassClassifier(Classifier):
    """A classifier for a small target task that draws on a large labelled source.

    ``fit`` warns of a parameter that is set, and that the recipe cannot use.

    Args:
        recipe: ``"auto"`` keeps the backbone's features, adds what the source teaches, and drops
            the source if that does worse on left-out shots. It uses the early layers too if the
            target and the source come from ``wass.embed(..., layers=True)``. ``"tuned"`` first
            trains the backbone on the chosen classes, and needs their image files. ``"paper"``
            pre-trains a network on the weighted source and fine-tunes its last layer. Three
            controls ignore the source: ``"target-only"`` is our head on the last layer,
            ``"layers-only"`` the same on all the layers given, and ``"untrained"`` the paper's
            network without pre-training. A :class:`wass.Recipe` is ``"auto"`` or ``"tuned"`` with
            changes.
        selector: ``"wass"``, ``"all"``, ``"rnd"``, ``"mn"``, ``"pada"``, ``"oss"``,
            ``"nn-vote"``, ``"uot-select"``, or a function
            ``f(source, labels, target, target_labels, rng, **options)`` that returns one weight
            for each source class, by sorted label, or one for each source row. Under ``"auto"``
            and ``"tuned"``, which need dozens of classes, ``"mn"``, ``"nn-vote"`` and
            ``"uot-select"`` choose their best 48.
        selector_options: Keyword arguments for the selector; ``"wass"`` takes those of
            :func:`wass.select`. Under ``"auto"``, they change that recipe's own selection,
            which runs on a sample of each class, with a cap on the weights.
        class_prior: ``"uniform"`` takes the classes to be equally likely, however many images each
            has. ``"labels"`` takes them to be as common as their labels are in ``y``, or as they
            are in the pile. It applies to new images: a pile's own answers follow the pile.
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
        unseen_share_: The estimated part of the pile whose classes have no label; else None.
        label_gain_: The part of the pile that twenty more labels may put right; else None.
        training_: For the paper's recipe, each fold's epochs and whether it stopped early.
        backbone_: The backbone of the features, if they came from :func:`wass.embed`; or the
            trained one. If a model with a trained backbone is given the original backbone's
            features, it embeds their image files again.
    """

    recipe: str | Recipe = "auto"
    selector: str | Selector = "wass"
    _: KW_ONLY
    selector_options: Mapping[str, Any] | None = None
    class_prior: str = "uniform"
    source_budget: int = PaperClassifier.source_budget
    width: int = PaperClassifier.width
    folds: int = PaperClassifier.folds
    pretrain_epochs: int = PaperClassifier.pretrain_epochs
    finetune_epochs: int = PaperClassifier.finetune_epochs
    learning_rate: float = PaperClassifier.learning_rate
    finetune_rate: float | None = PaperClassifier.finetune_rate
    batch_size: int = PaperClassifier.batch_size
    patience: int = PaperClassifier.patience
    tolerance: float = PaperClassifier.tolerance
    memory_limit: int | str = DEFAULT_LIMIT
    random_state: Any = None
    device: Any = None

    _FILE_KIND = "model"

    def fit(
        self,
        X: Any,
        y: Any,
        X_source: Any = None,
        y_source: Any = None,
        *,
        pile: Any = None,
        backbone: Any = None,
    ) -> "WassClassifier":
        """Fit to the labelled target ``X, y``, with the source ``X_source, y_source``.

        ``X_source`` may instead be a :class:`wass.Source`, which holds its own labels. Copies of an
        image under one label count once.

        A ``pile`` is the features of unlabelled images of the same task, and may include ``X``.
        The labels are spread over it, and the model keeps the answer for each of its images. The
        source's classes are selected for it, and the head for new images learns from its answers.

        A ``backbone`` is the loaded network that made the features, as the commands have it. The
        model then keeps its weights at once, and need not find them again when it is saved.
        """
        uses, method = self.uses(), self._method()
        if any(map(is_image_input, (X, X_source, pile))):
            raise ValueError("fit takes features; embed images with wass.embed(..., layers=True)")
        matrix = as_finite_matrix(X, "X")
        ruled_out = X_source.ruled_out if uses.source and isinstance(X_source, Source) else ()
        X_source, y_source = unpack_source(X_source, y_source, len(matrix))
        spec, _ = shared_space(X=X, X_source=X_source, pile=pile)
        self._check_inputs(uses, X, X_source, pile)
        if idle := self._idle_parameters(uses):
            warnings.warn(
                f"the recipe {self.recipe_name} makes no use of {', '.join(idle)}", stacklevel=2
            )
        source = X_source if uses.source else None
        task = make_task(X, y, source, y_source, method.draw_seed(), uses.layers, pile)
        task, places = _without_copies(task)
        if task.pile:
            task, labelled_rows = with_target_in_pile(task)

        task, weights = method.weigh(task)
        tuning, trained = None, None
        if uses.image_files:
            tuning, task, trained = tune(task, weights, method.settings, spec, self.device)
        if task.pile:
            answers = teach(method, task, weights, labelled_rows, len(pile))
        else:
            method.learn(task, weights)

        validate_data(self, X if hasattr(X, "iloc") else matrix, skip_check_array=True)
        self._adopt(method, task, places)
        self.source_classes_, self.weights_ = _with_ruled_out(
            task.source.classes, weights, ruled_out
        )
        self.pile_size_, self.tuning_ = 0 if pile is None else len(pile), tuning
        self._frozen = None  # the fingerprint of the backbone before it was trained, if it was
        if tuning and trained:  # the training is the source's gain too
            gain = (tuning.trained_accuracy or 0) - (tuning.accuracy_alone or 0)
            self.rehearsed_gain_: float | None = gain
            self.source_used_, self._frozen, spec = True, spec.fingerprint, trained.spec
            matrix = task.target.layers[0][places]
        self._set_space(spec, getattr(X, "columns", None), trained or backbone)
        self._remember(X, matrix, task.target.codes[places])
        self.unseen_share_: float | None = None
        self.label_gain_: float | None = None
        if task.pile:
            self._adopt_answers(pile, task.pile[0][: len(pile)], answers)
        return self

    def uses(self) -> Uses:
        """What the recipe works with. It checks the parameters, and needs no fit."""
        check_choice("recipe", self.recipe_name, RECIPES)
        PaperClassifier(**self._parameters_for(PaperClassifier)).check()  # it has all the others
        return RECIPES[self.recipe_name][1]

    @property
    def recipe_name(self) -> str:
        if isinstance(self.recipe, Recipe):
            return "tuned" if self.recipe.training_steps else "auto"
        return self.recipe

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

    def _for_export(self) -> Any:
        return self.layered_ or self.predictor_

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return files.contents(self)

    @classmethod
    def _from_contents(cls, header: Mapping[str, Any], arrays: Arrays) -> Self:
        model = cls(**header["parameters"])
        files.restore(model, header, arrays)
        return model

    def _method(self) -> Any:
        """The plain estimator that the recipe names."""
        kind, uses = RECIPES[self.recipe_name]
        if kind is PaperClassifier:
            return kind(**self._parameters_for(kind))
        recipe = self.recipe
        if not isinstance(recipe, Recipe):
            recipe = Recipe(training_steps=TUNED_STEPS if uses.image_files else 0)
        shared = self._parameters_for(TransferEstimator)
        return RecipeClassifier(settings=recipe, **shared)

    def _parameters_for(self, kind: type[TransferEstimator]) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(kind)}

    def _idle_parameters(self, uses: Uses) -> list[str]:
        """Those that were set, and cannot act."""
        acting = {"recipe", *(field.name for field in fields(RECIPES[self.recipe_name][0]))}
        idle = [name for name in _changed(self) if name not in acting]
        if not uses.source:
            idle += [name for name in _changed(self) if name in acting & _FOR_THE_SOURCE]
        if isinstance(self.recipe, Recipe) and not uses.image_files:
            idle += [name for name in _changed(self.recipe) if name.startswith("train")]
        return idle

    def _check_inputs(self, uses: Uses, X: Any, X_source: Any, pile: Any) -> None:
        if uses.source and X_source is None:
            raise ValueError(
                f"recipe={self.recipe!r} needs X_source and y_source; "
                "recipe='target-only' does without"
            )
        if pile is not None and not uses.pile:
            raise ValueError(f"the recipe {self.recipe} cannot learn from a pile")
        if uses.image_files:
            check_images(**{"the target": X, "the source": X_source, "the pile": pile})

    def _adopt(self, method: Any, task: Task, places: np.ndarray) -> None:
        """Keep what the method learnt. `places` has each given row's place in the task."""
        target = task.target
        self.classes_, self.predictor_ = target.classes, method.predictor_
        self.source_used_ = method.source_used_
        self.training_ = getattr(method, "training_", {})
        self.recipe_ = getattr(method, "settings", None)
        self.layered_ = getattr(method, "layered_", None)
        self.rehearsed_gain_ = getattr(method, "rehearsed_gain_", None)
        self.left_out_ = None  # or each row's class by leave-one-out, and -1 for a class's only one
        if (held_out := getattr(method, "held_out_", None)) is not None:
            has_others = np.bincount(target.codes)[target.codes] > 1
            self.left_out_ = np.where(has_others, held_out.argmax(axis=1), -1)[places]
        self._familiar = [learn_familiar(target.layers[:1], target.codes)]
        if self.layered_:
            self._familiar.append(learn_familiar(target.layers, target.codes))

    def _adopt_answers(self, pile: Any, rows: np.ndarray, answers: Answers) -> None:
        assert self._known is not None
        self._known = self._known.with_answers(pile, rows, answers.probabilities[: len(rows)])
        self.unseen_share_, self.label_gain_ = answers.unseen, answers.gain


def _changed(parameters: Any) -> list[str]:
    """The fields that differ from their defaults. Empty options are as good as none."""
    values = ((field, plain(getattr(parameters, field.name))) for field in fields(parameters))
    return [field.name for field, value in values if value not in (field.default, {})]


def _without_copies(task: Task) -> tuple[Task, np.ndarray]:
    """The task with each image once under each of its labels, and every row's place in that."""
    images = first_copies(task.target.layers[0])
    warn_of_two_labels(images, task.target.labels)
    originals = first_of_each_label(images, task.target.codes)
    distinct, places = np.unique(originals, return_inverse=True)
    return task._replace(target=task.target.take(distinct)), places


def _with_ruled_out(
    classes: np.ndarray, weights: np.ndarray, ruled_out: Sequence[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """A model has a weight for every class of the source, whether it saw its rows or not."""
    if not len(ruled_out):
        return classes, weights
    every = np.union1d(classes, ruled_out)
    padded = np.zeros(len(every))
    padded[np.searchsorted(every, classes)] = weights
    return every, padded
