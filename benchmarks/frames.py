"""Times `Model.predict` on data frames, beside the same rows as a NumPy array, on one thread.

The model is small, so that it hides little of the cost of reading. In an environment with the
package, XGBoost, pandas, Polars and PyArrow, run `python benchmarks/frames.py [PATTERN]`.
"""

import argparse
import re
from functools import partial
from typing import Any

import arbolet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xgboost
from timing import best_times

SIZES = (1, 50, 5_000, 100_000)
CITIES = np.array([f"{'city of '[: number % 9]}{number}x" for number in range(40)])

# Each kind's number of columns, and the type of every `step`-th of them. The others are float32.
KINDS = {
    "float32": (20, 1, "float32"),
    "float64": (20, 1, "float64"),
    "int64": (20, 1, "int64"),
    "nullable floats": (20, 1, "Float64"),
    "nullable integers": (20, 1, "Int64"),
    "4 of categories": (20, 5, "category"),
    "4 of text": (20, 5, "str"),
    "4 of objects": (20, 5, "object"),
    "784 of float32": (784, 1, "float32"),
}


def draw(n_columns: int, step: int, dtype: str) -> tuple[pd.DataFrame, Any]:
    """A frame, and the float array that means the same. A tenth of a nullable column is null."""
    generator = np.random.default_rng(0)
    x = generator.integers(0, len(CITIES), (max(SIZES), n_columns), np.uint8)
    x = x.astype(np.float64 if dtype.endswith("64") else np.float32)
    if dtype in ("Float64", "Int64"):
        x[generator.random(x.shape) < 0.1] = np.nan
    columns = {f"x{column}": pd.Series(values) for column, values in enumerate(x.T)}
    for name in list(columns)[::step]:
        if dtype in ("category", "str", "object"):
            columns[name] = pd.Series(pd.Categorical.from_codes(columns[name].astype(int), CITIES))
        columns[name] = columns[name].astype(dtype)
    return pd.DataFrame(columns), x


def race(kind: str) -> None:
    n_columns, step, dtype = KINDS[kind]
    frame, x = draw(n_columns, step, dtype)
    training = frame[:2000]
    if dtype in ("str", "object"):
        training = draw(n_columns, step, "category")[0][:2000]
    fitted = xgboost.XGBRegressor(n_estimators=30, max_depth=4, enable_categorical=True, n_jobs=1)
    fitted.fit(training, np.nansum(np.sin(x[:2000]), axis=1))
    predict = partial(arbolet.from_model(fitted).predict, threads=1)
    for n_rows in SIZES:
        part = frame[:n_rows].copy()
        forms = [x[:n_rows], part, pl.from_pandas(part), pa.table(part)]
        assert all((predict(form) == predict(forms[0])).all() for form in forms)
        calls = {str(position): partial(predict, form) for position, form in enumerate(forms)}
        array, *frames = best_times(calls).values()
        cells = [f"{time * 1e6:.1f} ({time / array:.2f}x)" for time in frames]
        print(f"| {kind} | {n_rows:,} | {array * 1e6:.1f} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the kinds that match")
    pattern = parser.parse_args().pattern
    print("| Columns | Rows | NumPy, µs | pandas | Polars | Arrow |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in filter(re.compile(pattern).search, KINDS):
        race(kind)


if __name__ == "__main__":
    main()
