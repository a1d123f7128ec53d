"""`wass.Recipe`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from wass.base.checks import plain
from wass.recipe.head import fit_ridge
from wass.recipe.narrowing import select_classes
from wass.recipe.rehearsal import rehearse
from wass.recipe.whitening import principal_directions

STEPS = ("select", "train", "whiten", "choose_mix", "fit_head")
_POSITIVE: tuple[str, ...] = (
    "chosen_classes",
    "shrinkage",
    "last_shrinkage",
    "penalty",
    "pile_rounds",
    "training_batch",
    "training_rate",
)
_POSITIVE += ("inverse_temperature", "pile_inverse_temperature")
_LAYERS = 3
TUNED_STEPS = 240

LayerWeights = tuple[float, ...]


def train_backbone(backbone: Any, task: Any, weights: np.ndarray, recipe: "Recipe") -> Any:
    from wass.app.models.pretraining import pretrain  # only now, as torch takes seconds to import

    return pretrain(backbone, task, weights, recipe)


@dataclass(frozen=True, kw_only=True, repr=False)
class Recipe:
    """The steps and numbers of the default recipe. ``recipe="auto"`` means ``Recipe()``.

    With ``training_steps``, it is the recipe ``"tuned"``, which also trains the backbone.

    The first five parameters are steps. A step is a function, and yours may take its place. Each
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
        penalty: The ridge penalty, as a multiple of the features' total variance.
        inverse_temperature: The factor that turns ridge's scores into logits, stated for ten
            classes. A rehearsal or left-out images replace it with a calibrated one.
        drop_margin: The source, or the early layers, are dropped if they raise the loss on left-out
            images by this many standard errors. The check needs five images of every class, and
            0 turns it off.
        pile_rounds: The rounds of soft k-means that give an unlabelled pile its pseudo-labels.
        pile_share: The part of the pile, surest first, that the head learns from. 0 is none.
        pile_inverse_temperature: The fixed inverse temperature of a model that learns from a pile.
            Such a model is not calibrated, because its own pseudo-labels would make it too sure.
    """

    select: Callable[..., Any] = select_classes
    train: Callable[..., Any] = train_backbone
    whiten: Callable[..., Any] = principal_directions
    choose_mix: Callable[..., Any] = rehearse
    fit_head: Callable[..., Any] = fit_ridge

    # Chosen on the paper's splits and on the mixed archive's development tasks.
    chosen_classes: int = 48
    large_source: int = 128
    training_steps: int = 0
    training_batch: int = 24
    training_rate: float = 0.05
    directions: int = 128
    shrinkage: float = 0.002
    last_shrinkage: float = 0.01
    posterior_weight: float = 0.15
    posterior_inverse_temperature: float = 7.0
    shared_label_prior: float = 0.5
    layer_weights: tuple[LayerWeights, ...] = (
        (1, 0.5, 0.25),
        (1, 1, 0.25),
        (1, 1, 1),
        (0.5, 1, 0.5),
        (0.25, 1, 1),
    )
    spans: tuple[float, ...] = (0, 1, 3, 8)
    proxy_classes: int = 12
    most_strangeness: float = 0.05
    cautious_layer_weights: tuple[LayerWeights, LayerWeights] = ((1, 0.5, 0.25), (1, 1, 0.5))
    cautious_span: float = 0.5
    penalty: float = 0.5
    inverse_temperature: float = 16.0
    drop_margin: float = 1.0
    pile_rounds: int = 2
    pile_share: float = 0.75
    pile_inverse_temperature: float = 11.0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = _checked(field.name, plain(getattr(self, field.name)), field.default)
            object.__setattr__(self, field.name, value)

    def __repr__(self) -> str:
        changed = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        return f"Recipe({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"


def recipe_header(recipe: Recipe) -> dict[str, Any]:
    """Every number, and the name of each replaced step, since a model file holds no code."""
    header = {name: value for name, value in vars(recipe).items() if name not in STEPS}
    for name in STEPS:
        if (step := getattr(recipe, name)) is not getattr(Recipe, name):
            header[name] = getattr(step, "__name__", type(step).__name__)
    return header


def recipe_from_header(header: Mapping[str, Any]) -> Recipe:
    unsaved = {name: _UnsavedStep(header[name]) for name in STEPS if name in header}
    return Recipe(**{**header, **unsaved})


class _UnsavedStep:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return f"<function {self.__name__}, not saved>"

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(f"the step {self.__name__} was not saved; give the recipe again to refit")


def _checked(name: str, value: Any, default: Any) -> Any:
    """The value, if it is of the default's kind. Lists, as a grid gives them, become tuples."""
    if name in STEPS:
        is_sound, kind = callable(value), "a function"
    elif isinstance(default, tuple):
        return _checked_weights(name, value)
    else:
        is_whole = isinstance(default, int)
        is_sound = isinstance(value, Integral if is_whole else Real) and 0 <= float(value) < np.inf
        kind = "a whole number" if is_whole else "a number"
        if name in _POSITIVE:
            is_sound, kind = is_sound and value > 0, f"{kind} above 0"
        else:
            kind += ", 0 or more"
    if not is_sound:
        raise ValueError(f"the recipe's {name} must be {kind}; got {value!r}")
    return value


def _checked_weights(name: str, value: Any) -> tuple[Any, ...]:
    try:
        table = np.array(value, float, ndmin=1)
    except (TypeError, ValueError):
        table = np.empty(0)
    shape, kind = {
        "spans": ((len(table),), "a list of weights"),
        "layer_weights": ((len(table), _LAYERS), "a list of lists of three weights"),
        "cautious_layer_weights": ((2, _LAYERS), "two lists of three weights"),
    }[name]
    if table.shape != shape or not table.size or not (np.isfinite(table) & (table >= 0)).all():
        raise ValueError(f"the recipe's {name} must be {kind}, none negative; got {value!r}")
    return tuple(table.tolist()) if table.ndim == 1 else tuple(map(tuple, table.tolist()))
