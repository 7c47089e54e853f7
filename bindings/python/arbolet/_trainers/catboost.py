"""CatBoost's estimators."""

from typing import Any

import catboost

from .._native import Model, load
from . import Answer, unsupported
from .saved import saved


def convert(fitted: Any) -> Model:
    if not isinstance(fitted, catboost.CatBoost):
        raise unsupported(fitted)
    if not fitted.is_fitted():
        raise ValueError(f"this {type(fitted).__name__} is not fitted")
    return load(saved(fitted.save_model, "model.cbm"))


def answers(fitted: Any, x: Any) -> list[Answer]:
    margins = catboost.CatBoost.predict(fitted, x, prediction_type="RawFormulaVal")
    found = [Answer("margins", margins)]
    if isinstance(fitted, catboost.CatBoostClassifier):
        chances = fitted.predict_proba(x)
        found.append(Answer("final", chances[:, 1] if margins.ndim == 1 else chances))
        found.append(Answer("classes", fitted.predict(x), True))
    elif isinstance(fitted, catboost.CatBoostRegressor):
        found.append(Answer("final", fitted.predict(x)))
    return found
