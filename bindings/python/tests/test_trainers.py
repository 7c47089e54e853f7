"""Agreement with each trainer's own fitted objects."""

import arbolet
import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from arbolet.sklearn import wrap
from numpy.testing import assert_allclose, assert_array_equal
from samples import CAT, CATEGORICAL, LGB, XGB, classes, numbers, shop
from sklearn import dummy, ensemble, linear_model, tree
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FOREST = {"n_estimators": 8, "random_state": 0}
TARGETS = {
    "number": lambda y: y,
    "positive": lambda y: np.exp(y / 8),
    "pair": lambda y: np.column_stack([y, np.abs(y)]),
    "one": lambda y: np.full(len(y), 7),
    "binary": lambda y: classes(y, [0, 1]),
    "truth": lambda y: y > 0,
    "three": lambda y: classes(y, [0, 1, 2]),
    "words": lambda y: classes(y, ["low", "mid", "high"]),
    "flags": lambda y: np.column_stack([y > 0, y > 2, y < -3]).astype(int),
}
ESTIMATORS = [
    (xgboost.XGBRegressor(**XGB), "number pair"),
    (xgboost.XGBRegressor(**XGB, objective="binary:logistic"), "binary"),
    (xgboost.XGBRegressor(**XGB, booster="dart", rate_drop=0.3), "number"),
    (xgboost.XGBClassifier(**XGB), "binary three flags"),
    (xgboost.XGBClassifier(**XGB, objective="multi:softmax"), "three"),
    (xgboost.XGBRFClassifier(**XGB), "three"),
    (lightgbm.LGBMRegressor(**LGB), "number"),
    (lightgbm.LGBMRegressor(**LGB, zero_as_missing=True, objective="poisson"), "positive"),
    (lightgbm.LGBMRegressor(**LGB, linear_tree=True), "number"),
    (lightgbm.LGBMClassifier(**LGB), "truth words"),
    (catboost.CatBoostRegressor(**CAT), "number"),
    (
        catboost.CatBoostRegressor(**CAT, loss_function="Poisson", grow_policy="Depthwise"),
        "positive",
    ),
    (catboost.CatBoostClassifier(**CAT), "binary truth words"),
    (tree.DecisionTreeRegressor(random_state=0), "number pair"),
    (tree.DecisionTreeClassifier(random_state=0), "one truth words"),
    (tree.ExtraTreeClassifier(random_state=0, class_weight="balanced", max_depth=5), "words"),
    (ensemble.RandomForestRegressor(**FOREST), "number pair"),
    (ensemble.RandomForestClassifier(**FOREST), "binary words"),
    (ensemble.ExtraTreesRegressor(**FOREST, max_leaf_nodes=30), "number"),
    (ensemble.ExtraTreesClassifier(**FOREST), "three"),
    (ensemble.GradientBoostingRegressor(**FOREST), "number"),
    (ensemble.GradientBoostingRegressor(**FOREST, loss="quantile", init="zero"), "number"),
    (ensemble.GradientBoostingClassifier(**FOREST), "binary words"),
    (ensemble.GradientBoostingClassifier(**FOREST, loss="exponential"), "truth"),
    (ensemble.HistGradientBoostingRegressor(max_iter=8), "number"),
    (ensemble.HistGradientBoostingRegressor(max_iter=8, loss="gamma"), "positive"),
    (ensemble.HistGradientBoostingClassifier(max_iter=8), "binary words"),
    (ensemble.HistGradientBoostingClassifier(max_iter=8, categorical_features=[1]), "three"),
    (ensemble.IsolationForest(**FOREST), "number"),
    (ensemble.IsolationForest(**FOREST, max_features=3, contamination=100 / 399), "number"),
    (ensemble.IsolationForest(**FOREST, max_samples=1), "number"),
]
CASES = [
    pytest.param(estimator, target, id=f"{number}-{type(estimator).__name__}-{target}")
    for number, (estimator, targets) in enumerate(ESTIMATORS)
    for target in targets.split()
]


@pytest.mark.parametrize(("estimator", "target"), CASES)
def test_an_estimator_agrees_after_a_trip_through_a_file(estimator, target, tmp_path):
    takes_nan = not type(estimator).__name__.startswith("GradientBoosting")
    x, y = numbers(missing=0.1 * takes_nan)
    fitted = clone(estimator).fit(x, TARGETS[target](y))
    arbolet.from_model(fitted).save(tmp_path / "model.arb")
    model = arbolet.load(tmp_path / "model.arb")

    x = np.vstack([x, numbers(700, seed=1, missing=0.2 * takes_nan)[0]])
    report = arbolet.verify(fitted, x, model)
    assert report, str(report)
    assert report.n_rows == 1100
    assert report.n_threshold_rows > 100 or target == "one" or fitted.max_samples == 1

    stand_in = wrap(fitted)
    for method in ("predict", "predict_proba", "score_samples", "decision_function"):
        if hasattr(fitted, method):
            expected, found = getattr(fitted, method)(x), getattr(stand_in, method)(x)
            expected = expected[:, 0] if expected.shape[1:] == (1,) != found.shape[1:] else expected
            if expected.dtype.kind == "f":
                tolerance = 1e-5 if expected.dtype == np.float32 else 1e-12
                assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
            else:
                assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("trainer", CATEGORICAL)
def test_categories_agree(trainer):
    frame, y = shop()
    fitted = CATEGORICAL[trainer]().fit(frame, y)
    report = arbolet.verify(fitted, shop(seed=1)[0])
    assert report and report.n_threshold_rows > 100, str(report)


def test_histogram_boosting_treats_odd_categories_as_missing():
    x, y = numbers()
    x[:, 1] = np.where(x[:, 1] == 3, 0.1, x[:, 1] * 100 - 200)
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=9, categorical_features=[1]).fit(x, y)
    x[:, 1] = np.resize([0.1, 0.0, -0.0, 0.5, 1, -200, -200.5, 300, 1e12, np.nan], len(x))
    assert_array_equal(arbolet.from_model(fitted).predict(x), fitted.predict(x))


@pytest.mark.parametrize("names", [["a", "b", "c", "unseen"], [5, 6, 7, 99]])
def test_histogram_boosting_tells_none_from_an_unseen_category(names):
    codes = np.random.default_rng(0).choice(4, (400, 1), p=[0.1, 0.3, 0.3, 0.3])
    x = np.array([None, *names], object)[codes]
    estimator = ensemble.HistGradientBoostingRegressor(max_iter=9, categorical_features=[0])
    fitted = estimator.fit(x, np.array([9, 0, 1, 2])[codes[:, 0]])
    x[-1] = names[-1]
    assert fitted.predict([[None]]) != fitted.predict(x[-1:])
    assert_array_equal(arbolet.from_model(fitted).predict(x), fitted.predict(x))

    x[-1] = np.nan
    with pytest.raises(ValueError, match="both None and NaN"):
        arbolet.from_model(estimator.fit(x, codes[:, 0]))


@pytest.mark.parametrize(
    "kind", [ensemble.GradientBoostingClassifier, ensemble.HistGradientBoostingClassifier]
)
def test_a_margin_of_zero_has_the_trainers_class(kind):
    x = np.zeros((4, 1))
    fitted = kind().fit(x, ["a", "b"] * 2)
    assert not fitted.decision_function(x).any()
    assert_array_equal(arbolet.from_model(fitted).predict(x, output="classes"), fitted.predict(x))


def test_xgboost_keeps_its_best_iteration_and_marker_in_the_file():
    x, y = numbers()
    x = np.nan_to_num(x, nan=-999)
    fitted = xgboost.XGBRegressor(n_estimators=200, early_stopping_rounds=5, missing=-999, n_jobs=1)
    fitted.fit(x[:300], y[:300], eval_set=[(x[300:], y[300:])], verbose=False)
    model = arbolet.load(arbolet.from_model(fitted).to_bytes())
    assert model.default_iterations == fitted.best_iteration + 1 < model.n_iterations
    assert model.missing == -999
    assert_array_equal(model.predict(x), fitted.predict(x), strict=True)
    assert arbolet.verify(fitted, x)

    # The booster itself uses every tree and has no marker.
    assert arbolet.verify(fitted.get_booster(), x)
    assert arbolet.from_model(fitted.get_booster()).default_iterations == model.n_iterations


def test_lightgbm_keeps_its_best_iteration_and_its_later_trees():
    x, y = numbers()
    booster = lightgbm.train(
        {"verbose": -1, "learning_rate": 0.5, "early_stopping_round": 5},
        lightgbm.Dataset(x[:300], y[:300]),
        valid_sets=[lightgbm.Dataset(x[300:], y[300:])],
        keep_training_booster=True,
    )
    model = arbolet.from_model(booster)
    assert model.default_iterations == booster.best_iteration < model.n_iterations
    assert arbolet.verify(booster, x)
    everything = model.predict(x, iterations=model.n_iterations)
    assert_array_equal(everything, booster.predict(x, num_iteration=-1), strict=True)


def test_verify_finds_a_threshold_that_is_one_float_off():
    x, y = numbers(missing=0)
    fitted = tree.DecisionTreeRegressor(max_depth=6, random_state=0).fit(x, y)
    model = arbolet.from_model(fitted)
    nodes = fitted.tree_
    deepest = np.flatnonzero(nodes.feature == 0)[-1]
    nodes.threshold[deepest] += np.abs(np.spacing(np.float32(nodes.threshold[deepest])))
    assert_array_equal(model.predict(x), fitted.predict(x))

    report = arbolet.verify(fitted, x, model)
    first = report.first_difference
    assert not report and first.source == "thresholds"
    assert first.trainer == fitted.predict([first.row]) != first.arbolet == model.predict(first.row)
    assert report.largest_difference >= abs(first.trainer - first.arbolet)
    assert str(first.row[0]) in str(report)


def test_verify_names_the_first_row_that_differs():
    x, y = numbers()
    x = np.nan_to_num(x)
    fitted = xgboost.XGBRegressor(**XGB).fit(x, y)
    model = arbolet.from_model(fitted)
    x[[37, 90]] = -999
    first = arbolet.verify(fitted.set_params(missing=-999), x, model).first_difference
    assert (first.source, first.position, first.output) == ("x", 37, "margins")


def test_a_wrapper_takes_the_last_place_of_a_pipeline():
    x, y = numbers()
    labels = classes(y, ["no", "yes"])
    pipeline = make_pipeline(StandardScaler(), ensemble.RandomForestClassifier(**FOREST))
    pipeline.fit(x, labels)
    swapped = make_pipeline(pipeline[0], wrap(arbolet.from_model(pipeline[-1:])))
    assert_array_equal(swapped.predict_proba(x), pipeline.predict_proba(x))
    assert_array_equal(swapped.classes_, pipeline.classes_)
    assert swapped.score(x, labels) == pipeline.score(x, labels)
    area = get_scorer("roc_auc")
    assert area(swapped, x, labels) == pytest.approx(area(pipeline, x, labels))
    assert_array_equal(clone(swapped).fit(x, labels).predict(x), pipeline.predict(x))


class Doubled(tree.DecisionTreeRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    ("estimator", "error", "words"),
    [
        (linear_model.LinearRegression(), TypeError, "LinearRegression"),
        (ensemble.AdaBoostRegressor(n_estimators=2), TypeError, "AdaBoostRegressor"),
        (Doubled(), TypeError, "Doubled"),
        (
            make_pipeline(StandardScaler(), tree.DecisionTreeRegressor()),
            TypeError,
            "standardscaler",
        ),
        (xgboost.XGBRegressor(n_estimators=2, booster="gblinear"), ValueError, "gblinear"),
        (lightgbm.LGBMClassifier(**LGB, pred_early_stop=True), ValueError, "pred_early_stop"),
        (
            ensemble.GradientBoostingRegressor(**FOREST, init=linear_model.Ridge()),
            ValueError,
            "Ridge",
        ),
        (
            ensemble.GradientBoostingClassifier(
                **FOREST, init=dummy.DummyClassifier(strategy="stratified")
            ),
            ValueError,
            "not a constant",
        ),
    ],
)
def test_what_cannot_be_converted_whole_is_refused(estimator, error, words):
    x, y = numbers(50, missing=0)
    with pytest.raises(error, match=words):
        arbolet.from_model(estimator.fit(x, (y > 0).astype(int)))


@pytest.mark.parametrize(
    ("unfitted", "error"),
    [
        (ensemble.RandomForestClassifier(), NotFittedError),
        (xgboost.XGBClassifier(), NotFittedError),
        (lightgbm.LGBMRegressor(), NotFittedError),
        (catboost.CatBoostRegressor(), ValueError),
        (xgboost.Booster(), ValueError),
        ("model.json", TypeError),
    ],
)
def test_an_unfitted_object_is_refused_by_its_class(unfitted, error):
    with pytest.raises(error, match=type(unfitted).__name__):
        arbolet.from_model(unfitted)


def test_a_classifier_of_several_targets_is_refused():
    x, y = numbers()
    with pytest.raises(ValueError, match="DecisionTreeClassifier has several targets"):
        arbolet.from_model(tree.DecisionTreeClassifier().fit(x, TARGETS["flags"](y)))
