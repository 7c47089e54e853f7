"""Times `Model.predict` on one thread, beside the trainer's own call and the C library's.

Run `cargo xtask dist`, then, in an environment with the package, the four trainers, pandas, Polars
and PyArrow, `python benchmarks/python_calls.py`.
"""

import argparse
import ctypes
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import arbolet
import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xgboost
from sklearn import datasets, ensemble, tree
from threadpoolctl import threadpool_limits
from timing import best_times

LIBRARY = Path(__file__).parent.parent / "target/dist/lib/libarbolet.so"
N_ROWS = 32_768


def estimators() -> Iterator[tuple[str, Any]]:
    yield "XGBoost, 30 x depth 4", xgboost.XGBRegressor(n_estimators=30, max_depth=4, n_jobs=1)
    yield "XGBoost, 500 x depth 6", xgboost.XGBRegressor(n_estimators=500, eta=0.05, n_jobs=1)
    yield (
        "LightGBM, 300 x 31 leaves",
        lightgbm.LGBMRegressor(n_estimators=300, n_jobs=1, verbose=-1),
    )
    yield (
        "CatBoost, 300 x depth 6",
        catboost.CatBoostRegressor(300, verbose=0, allow_writing_files=False),
    )
    yield "Histogram boosting, 100", ensemble.HistGradientBoostingRegressor()
    yield "Random forest, 50", ensemble.RandomForestRegressor(50, max_features=4)


def c_call(library: Path, model: arbolet.Model, x: Any) -> Callable[[], object]:
    """`arbolet_predict_f32` on one thread, into a buffer that is used again."""
    c, handle, size = ctypes.CDLL(str(library)), ctypes.c_void_p(), ctypes.c_size_t
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.arb")
        assert c.arbolet_model_load(f"{folder}/model.arb".encode(), ctypes.byref(handle)) == 0
    # `arbolet_predict_options` starts with its size and the number of threads. Zero is a default.
    options = (size * 8)(8 * ctypes.sizeof(size), 1)
    out = np.empty(len(x) * model.n_margins, np.float32)
    arguments = (handle, x.ctypes, *map(size, x.shape), options, out.ctypes, size(out.size))
    assert c.arbolet_predict_f32(*arguments) == 0
    return partial(c.arbolet_predict_f32, *arguments)


def race(name: str, fitted: Any, x: Any, library: Path) -> None:
    model, row = arbolet.from_model(fitted), x[:1]
    predict = partial(model.predict, threads=1)
    frame = pd.DataFrame({str(column): x[:, column].copy() for column in range(x.shape[1])})
    frames = {"pandas": frame, "Polars": pl.from_pandas(frame), "Arrow": pa.table(frame)}
    one = best_times({"own": partial(model.predict, row), "trainer": partial(fitted.predict, row)})
    calls = {"NumPy": partial(predict, x), "C": c_call(library, model, x)}
    many = best_times(calls | {kind: partial(predict, rows) for kind, rows in frames.items()})
    cells = [
        name,
        f"{one['own'] * 1e6:.2f}",
        f"{one['trainer'] / one['own']:.0f}x",
        f"{many['NumPy'] / len(x) * 1e9:.0f}",
        *(f"{many['NumPy'] / many['C']:.2f}", *(f"{many[k] / many['NumPy']:.2f}" for k in frames)),
    ]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=LIBRARY)
    library = parser.parse_args().library
    x, y = datasets.make_friedman1(N_ROWS, n_features=20, noise=1, random_state=0)
    x = x.astype(np.float32)

    stump = arbolet.from_model(tree.DecisionTreeRegressor(max_depth=1).fit(x[:9], y[:9]))
    least = best_times({"stump": partial(stump.predict, x[:1])})["stump"]
    print(f"A whole call for one row and one split: {least * 1e9:.0f} ns\n")
    print("| Model | One row, µs | Lead | Batch, ns a row | Over C | pandas | Polars | Arrow |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with threadpool_limits(1):
        for name, estimator in estimators():
            race(name, estimator.fit(x[:5000], y[:5000]), x, library)


if __name__ == "__main__":
    main()
