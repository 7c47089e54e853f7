"""Models as scikit-learn estimators, for the last place of a `Pipeline`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin

from ._native import Model
from ._trainers import from_model, unwrap

__all__ = ["Classifier", "OutlierDetector", "Regressor", "wrap"]

Array = NDArray[Any]


def wrap(fitted: Any, *, threads: int = 0) -> "Classifier | OutlierDetector | Regressor":
    """An estimator that predicts as `fitted` does. That is a `Model`, or what `from_model` takes."""
    model = fitted if isinstance(fitted, Model) else from_model(fitted)
    if model.outlier_score is not None:
        return OutlierDetector(model, threads)
    # A regressor may have a classifier's objective.
    is_regressor = hasattr(fitted, "fit") and not hasattr(unwrap(fitted), "predict_proba")
    kind = Classifier if model.is_classifier and not is_regressor else Regressor
    return kind(model, threads)


class _Fitted(BaseEstimator):  # type: ignore[misc]
    """An estimator that stays as it is, like scikit-learn's `FrozenEstimator`."""

    def __init__(self, model: Model, threads: int = 0) -> None:
        self.model = model
        self.threads = threads

    def fit(self, X: Any, y: Any = None) -> "_Fitted":
        """Does nothing: the model is fitted already."""
        return self

    @property
    def n_features_in_(self) -> int:
        return self.model.n_features

    @property
    def feature_names_in_(self) -> Array:
        if not self.model.feature_names:
            raise AttributeError("the model was trained without feature names")
        return np.array(self.model.feature_names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "_Fitted":
        return type(self)(self.model, self.threads)


class Regressor(RegressorMixin, _Fitted):  # type: ignore[misc]
    """Predicts a model's final outputs."""

    def predict(self, X: Any) -> Array:
        return self.model.predict(X, threads=self.threads)


class Classifier(ClassifierMixin, _Fitted):  # type: ignore[misc]
    """Predicts a model's classes and their probabilities."""

    @property
    def classes_(self) -> Array:
        return np.array(self.model.class_labels or range(max(2, self.model.n_margins)))

    def predict(self, X: Any) -> Array:
        return self.model.predict(X, output="classes", threads=self.threads)

    def predict_proba(self, X: Any) -> Array:
        """A column for each class."""
        if self.model.objective == "multi:softmax":
            return np.asarray(softmax(self.decision_function(X), axis=1))
        chances = self.model.predict(X, threads=self.threads)
        if chances.ndim == 2:
            return chances
        is_binary = len(self.model.class_labels) != 1
        return np.column_stack([1 - chances, chances] if is_binary else [chances])

    def decision_function(self, X: Any) -> Array:
        """The margins. Of a forest's two, which are probabilities, it is their difference."""
        margins = self.model.predict(X, output="margins", threads=self.threads)
        is_pair = margins.shape[1:] == (2,) and self.model.trainer == "scikit-learn"
        return margins[:, 1] - margins[:, 0] if is_pair else margins


class OutlierDetector(OutlierMixin, _Fitted):  # type: ignore[misc]
    """Predicts as an isolation forest does."""

    def predict(self, X: Any) -> Array:
        """1 for an inlier, and -1 for an outlier."""
        return self.model.predict(X, output="classes", threads=self.threads)

    def score_samples(self, X: Any) -> Array:
        return self.model.predict(X, threads=self.threads)

    def decision_function(self, X: Any) -> Array:
        return np.asarray(self.score_samples(X) - self.model.outlier_score)
