"""`wass.Recipe`: the recipe's settings, and those for training the backbone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from wass.app.models.migrations import known_to
from wass.recipe.settings import Settings

STEPS = ("select", "train", "whiten", "choose_mix", "fit_head")
TUNED_STEPS = 240


def train_backbone(backbone: Any, task: Any, weights: np.ndarray, recipe: "Recipe") -> Any:
    from wass.app.models.pretraining import pretrain  # only now, as torch takes seconds to import

    return pretrain(backbone, task, weights, recipe)


@dataclass(frozen=True, kw_only=True, repr=False)
class Recipe(Settings):
    """The steps and numbers of the default recipe. ``recipe="auto"`` means ``Recipe()``.

    With ``training_steps``, it is the recipe ``"tuned"``, which also trains the backbone.

    Five parameters are steps. A step is a function, and yours may take its place. Each
    is given this recipe, to read numbers from.

    A ``task`` has a labelled ``source`` and ``target``, a ``seed``, and a ``pile`` with the layers
    of any unlabelled images. The source and the target each have ``layers`` (feature matrices),
    sorted ``classes``, ``codes`` (each row's place among the classes), and any files' ``paths``.
    Layers, and their weights, always come in the order last, middle, first.

    In the *rehearsal*, some source classes play the part of the target, and the recipe keeps the
    mix of layers that classifies them best.

    Args:
        select: ``f(task, recipe)`` returns a weight for each source class.
        train: ``f(backbone, task, weights, recipe)`` returns a trained copy of the torch module
            ``backbone.network``. It may learn from the source classes that have weight.
            ``backbone.preprocess(path)`` gives an image's tensor, and ``backbone.device`` is where
            to compute.
        whiten: ``f(deviations, recipe, seed)`` gets source rows less their class's mean. It
            returns orthonormal directions to shrink, as rows, and each one's share of the variance.
        choose_mix: ``f(task, weights, views, recipe)`` returns the layers' weights and the span's.
        fit_head: ``f(features, codes, offset, recipe)`` returns a weight matrix (features,
            classes) and a bias. The logits are ``features @ weight + bias + offset``.
        chosen_classes: The fewest classes that are selected from a large source.
        large_source: A source is large if it has more classes than this. Any other source keeps
            every class: half of the weight is spread evenly, and selection gives the other half.
        training_steps: How many batches ``train`` may learn from. 0 leaves the backbone frozen.
        training_batch: The images in each of those steps.
        training_rate: The peak of the learning rate, as a share of the usual size of a weight.
            A network without batch normalisation, such as a transformer, gets a twentieth of it.
        directions: How many directions are whitened in each layer. 0 only centres.
        shrinkage: A direction with this share of the variance has its variance halved.
        last_shrinkage: The same for the last layer, which needs less whitening.
        posterior_weight: The weight of the source classes' posteriors, as further features.
        posterior_inverse_temperature: Turns affinities with source classes into those posteriors.
        shared_label_prior: When a source class and a target class have the same label, how much
            the first one's posterior adds to the second one's score.
        layer_weights: The choices of the layers' weights that the rehearsal tries.
        spans: The extra weights that the rehearsal tries for the span of the chosen classes' means.
        proxy_classes: How many of the chosen classes play the target in the rehearsal. The backbone
            is not trained on them. If this is 0, or more than half of the chosen classes, there is
            no rehearsal and the backbone stays frozen.
        most_strangeness: How unlike the chosen classes the target may be. Above this there is no
            rehearsal, and the backbone stays frozen. Strangeness is the mean cosine between images
            of different target classes, once the span of the chosen classes is taken out.
        cautious_layer_weights: The layers' weights when there is no rehearsal. The first set is
            for one image of each class, and the second for more.
        cautious_span: The span's weight without a rehearsal.
        penalty: Added to the head's scatter, as a multiple of the variance within classes. More
            of it whitens less.
        inverse_temperature: The factor that turns the head's scores into logits, stated for ten
            classes. A rehearsal or left-out images replace it with a calibrated one.
        drop_margin: The source, or the early layers, are dropped if they raise the loss on left-out
            images by this many standard errors. The check needs five images of every class, and
            0 turns it off.
        pile_share: The part of a pile, surest first in each class, whose guessed labels teach the
            head for new images. 0 is none.
    """

    train: Callable[..., Any] = train_backbone
    training_steps: int = 0
    training_batch: int = 24
    training_rate: float = 0.05


def recipe_header(recipe: Recipe) -> dict[str, Any]:
    """Every number, and the name of each replaced step, since a model file holds no code."""
    header = {name: value for name, value in vars(recipe).items() if name not in STEPS}
    for name in STEPS:
        if (step := getattr(recipe, name)) is not getattr(Recipe, name):
            header[name] = getattr(step, "__name__", type(step).__name__)
    return header


def recipe_from_header(header: Mapping[str, Any]) -> Recipe:
    unsaved: dict[str, Any] = {name: _UnsavedStep(header[name]) for name in STEPS if name in header}
    return Recipe(**known_to(Recipe, header) | unsaved)


class _UnsavedStep:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return f"<function {self.__name__}, not saved>"

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(f"the step {self.__name__} was not saved; give the recipe again to refit")
