"""Times sparse rows of growing width beside the trainer, on one thread.

Every row has 50 entries. It needs the `arbolet` package, SciPy, XGBoost and LightGBM.
"""

import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import arbolet
import lightgbm
import numpy as np
import xgboost
from scipy import sparse

N_ROWS, N_ENTRIES, N_TREES = 10_000, 50, 200


def hashed_words(width: int) -> tuple[Any, Any]:
    """Rows whose columns are as unevenly used as words are, and a label for each."""
    rng = np.random.default_rng(0)
    words = rng.zipf(1.2, N_ROWS * N_ENTRIES) % 100_000
    columns = rng.integers(width, size=100_000)[words]
    values = rng.random(len(words), np.float32)
    cells = (np.repeat(np.arange(N_ROWS), N_ENTRIES), columns)
    rows = sparse.csr_matrix((values, cells), shape=(N_ROWS, width))
    return rows, rows @ rng.normal(size=width)


def nanoseconds(predict: Callable[[Any], object], rows: Any) -> float:
    """For each row."""
    return min(timeit.repeat(partial(predict, rows), number=1, repeat=7)) / N_ROWS * 1e9


def main() -> None:
    print("| Trainer | Features | Trainer, ns a row | Ours | Lead |")
    print("|---|--:|--:|--:|--:|")
    for width in (1000, 30_000, 1_000_000):
        rows, labels = hashed_words(width)
        settings = {"nthread": 1, "eta": 0.1, "tree_method": "exact"}
        xgb = xgboost.train(settings, xgboost.DMatrix(rows, labels), N_TREES)
        lgb = lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, labels), N_TREES)
        trainers: dict[str, tuple[Any, Callable[[Any], object]]] = {
            "XGBoost": (xgb, xgb.inplace_predict),
            "LightGBM": (lgb, partial(lgb.predict, num_threads=1)),
        }
        for name, (booster, predict) in trainers.items():
            own = partial(arbolet.from_model(booster).predict, threads=1)
            np.testing.assert_allclose(own(rows), np.asarray(predict(rows)), rtol=1e-6)
            theirs, ours = nanoseconds(predict, rows), nanoseconds(own, rows)
            print(f"| {name} | {width:,} | {theirs:,.0f} | {ours:,.0f} | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
