import numpy as np
import pytest
import sklearn
from sklearn.base import TransformerMixin
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import wass
from wass.shift import ShiftClassifier

OWN_WORDS = "refused with a ValueError in the package's own words"
DEPARTURES = {
    "check_complex_data": OWN_WORDS,
    "check_dtype_object": OWN_WORDS,
    "check_estimators_empty_data_messages": OWN_WORDS,
    "check_fit2d_predict1d": OWN_WORDS,
    "check_requires_y_none": OWN_WORDS,
    "check_classifier_data_not_an_array": "labels must have a length",
    "check_supervised_y_2d": "a column of labels is accepted without a warning",
}
SHIFT = {
    "check_fit2d_1sample": OWN_WORDS,
    "check_n_features_in_after_fitting": OWN_WORDS,
    "check_transformer_data_not_an_array": "rows must have a shape",
    "check_transformer_preserve_dtypes": "embeddings are float32",
}


class WithSource(wass.WassClassifier):
    """The checks pass only X and y, so this brings a source as wide as X."""

    def fit(self, X, y):
        shape = np.shape(X if hasattr(X, "shape") else np.asarray(X))
        rng, labels = np.random.default_rng(0), np.arange(60) % 4
        rows = rng.normal(size=(4, shape[-1] if shape else 1))[labels]
        return super().fit(X, y, wass.Source(rows + rng.normal(size=rows.shape), labels + 100))


@parametrize_with_checks(
    [
        WithSource(),
        wass.WassClassifier("target-only"),
        wass.WassClassifier("untrained", folds=1, width=32, finetune_epochs=8, learning_rate=0.03),
    ],
    expected_failed_checks=lambda _: DEPARTURES,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


class WithTarget(TransformerMixin, ShiftClassifier):
    """The source is its own target. The checks ask for the mixin wherever there is `transform`."""

    def fit(self, X, y):
        return super().fit(X, y, X)


@parametrize_with_checks(
    [
        WithTarget("auto"),
        WithTarget("dann", epochs=4, warmup=1, critic_steps=1, learning_rate=0.01, batch_size=60),
    ],
    expected_failed_checks=lambda _: DEPARTURES | SHIFT,
)
def test_scikit_learns_own_checks_of_an_adapted_model(estimator, check):
    check(estimator)


@pytest.fixture
def spy():
    """A selector that keeps the sources that it was shown."""

    def selector(source, labels, *_):
        selector.seen.append(source)
        return np.ones(len(set(labels)))

    selector.seen = []
    return selector


def test_a_pipeline_transforms_the_source_only_when_told_to(task, spy):
    data, _ = task
    source = {"X_source": data["X_source"], "y_source": data["y_source"]}
    plain = make_pipeline(StandardScaler(), wass.WassClassifier(selector=spy))
    plain.fit(data["X"], data["y"], **{f"wassclassifier__{k}": v for k, v in source.items()})
    with sklearn.config_context(enable_metadata_routing=True):
        model = wass.WassClassifier(selector=spy).set_fit_request(X_source=True, y_source=True)
        routed = make_pipeline(StandardScaler(), model, transform_input=["X_source"])
        routed.fit(data["X"], data["y"], **source)
    np.testing.assert_array_equal(spy.seen[0], data["X_source"])
    np.testing.assert_allclose(spy.seen[1], routed[0].transform(data["X_source"]))


@pytest.mark.filterwarnings("error:X_source has as many rows")
def test_every_fold_gets_the_whole_of_a_source_as_long_as_the_target(task, spy):
    data, _ = task
    source = wass.Source(data["X_source"][::18], data["y_source"][::18])
    assert len(source.features) == len(data["X"])
    model = wass.WassClassifier(selector=spy)
    cross_validate(model, data["X"], data["y"], cv=2, params={"X_source": source})
    GridSearchCV(model, {"random_state": [0]}, cv=2).fit(data["X"], data["y"], X_source=source)
    assert [len(seen) for seen in spy.seen] == [40] * 5


def test_a_source_that_may_have_been_sliced_is_reported(task, spy):
    data, _ = task
    source = {"X_source": data["X_source"][::18], "y_source": data["y_source"][::18]}
    with pytest.warns(UserWarning, match=r"sliced.*wass\.Source"):
        cross_validate(wass.WassClassifier(selector=spy), data["X"], data["y"], cv=2, params=source)


def test_a_source_gives_the_same_model_as_its_arrays(task):
    data, (X, _) = task
    model = wass.WassClassifier(random_state=0)
    expected = model.fit(**data).predict_proba(X)
    source = wass.Source(wass.Features(data["X_source"], data["y_source"]))
    np.testing.assert_array_equal(
        model.fit(data["X"], data["y"], source).predict_proba(X), expected
    )
    with pytest.raises(ValueError, match="leave y_source out"):
        model.fit(data["X"], data["y"], source, data["y_source"])
    with pytest.raises(ValueError, match="needs labels"):
        wass.Source(data["X_source"])
