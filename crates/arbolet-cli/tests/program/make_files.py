"""Trains small models on a data frame with categories, and saves what the trainers predict.

Needs catboost, lightgbm, pandas and xgboost.
"""

from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost

FILES = Path(__file__).parent / "files"
CATEGORICAL = ["city", "rooms"]


def draw_flats(n_rows: int, seed: int) -> tuple[pd.DataFrame, Any]:
    """Flats and their prices. No category equals its code, and one looks like a missing value."""
    random = np.random.default_rng(seed)
    city, rooms = random.integers(5, size=n_rows), random.integers(4, size=n_rows)
    area = random.uniform(20, 1500, n_rows).round(2)
    flats = pd.DataFrame(
        {
            "floor area": np.where(random.random(n_rows) < 0.15, np.nan, area),
            "city": np.array(["Berlin", "Köln", "NA", "New York", "Rome, GA"])[city],
            "floor": random.integers(-2, 9, n_rows),
            "rooms": np.array([1, 2, 3, 10])[rooms],
        }
    )
    price = area / 400 + np.array([3, 0, 4, 1, 2])[city] + np.array([2, 0, 3, 1])[rooms]
    return flats.astype(dict.fromkeys(CATEGORICAL, "category")), price + flats["floor"] / 3


def save(name: str, results: Any) -> None:
    """Writes results as NumPy prints them: the shortest text that reads back the same."""
    rows = np.reshape(results, (len(results), -1))
    lines = (",".join(str(value).removesuffix(".0") for value in row) + "\n" for row in rows)
    (FILES / f"{name}.expected").write_text("".join(lines))


def main() -> None:
    """Writes every file."""
    train, price = draw_flats(600, seed=1)
    flats, _ = draw_flats(24, seed=2)
    start = np.arange(len(flats)) / 4
    flats.assign(start=start).to_csv(FILES / "flats.csv")

    def matrix(frame: pd.DataFrame, **more: Any) -> xgboost.DMatrix:
        return xgboost.DMatrix(frame, enable_categorical=True, **more)

    xgb = xgboost.train({"max_depth": 3, "eta": 0.7}, matrix(train, label=price), 5)
    xgb.save_model(FILES / "xgboost.json")
    save("xgboost", xgb.predict(matrix(flats)))
    save("xgboost-leaves", xgb.predict(matrix(flats), pred_leaf=True))
    save("xgboost-range", xgb.predict(matrix(flats), iteration_range=(1, 4)))
    save("xgboost-base", xgb.predict(matrix(flats, base_margin=start)))

    settings = {"objective": "binary", "num_leaves": 6, "min_data_per_group": 5, "verbose": -1}
    lgb = lightgbm.train(settings, lightgbm.Dataset(train, price > price.median()), 5)
    lgb.save_model(FILES / "lightgbm.txt")
    save("lightgbm-margin", lgb.predict(flats, raw_score=True))
    unseen = flats.assign(city=flats["city"].cat.rename_categories({"Berlin": "Oslo"}))
    save("lightgbm-unseen", lgb.predict(unseen, raw_score=True))

    grade = np.array(["=cheap", "fair", "dear"])[np.digitize(price, [5, 7.5])]
    cat = catboost.CatBoostClassifier(
        iterations=6, depth=3, learning_rate=1, cat_features=CATEGORICAL, allow_writing_files=False
    )
    cat.fit(train, grade, verbose=False)
    for key in list(cat.get_metadata()):
        if key not in ("class_params", "params"):
            del cat.get_metadata()[key]
    cat.save_model(FILES / "catboost.cbm")
    save("catboost-class", cat.predict(flats))


if __name__ == "__main__":
    main()
