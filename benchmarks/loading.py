"""Times loading a model and predicting one row, and weighs the model, beside its trainer.

It needs Linux, the `arbolet` package, XGBoost, LightGBM, CatBoost and Treelite. Set
`OMP_NUM_THREADS=1`.
"""

import ctypes
import resource
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import arbolet
import catboost
import lightgbm
import numpy as np
import treelite
import xgboost

ROWS = np.random.default_rng(0).normal(size=(20_000, 30)).astype(np.float32)
COPIES = 20


def train(folder: Path) -> None:
    """Saves 500 trees of up to 64 leaves in each format."""
    rng = np.random.default_rng(1)
    labels = np.sin(ROWS @ rng.normal(size=30) / 3) + rng.normal(size=len(ROWS))
    booster = xgboost.train({"max_depth": 6, "eta": 0.05}, xgboost.DMatrix(ROWS, labels), 500)
    booster.save_model(folder / "xgboost.json")
    booster.save_model(folder / "xgboost.ubj")
    treelite.frontend.from_xgboost(booster).serialize(folder / "treelite.tl")
    settings = {"num_leaves": 64, "verbose": -1}
    lightgbm.train(settings, lightgbm.Dataset(ROWS, labels), 500).save_model(
        folder / "lightgbm.txt"
    )
    regressor = catboost.CatBoostRegressor(500, verbose=0, allow_writing_files=False)
    regressor.fit(ROWS, labels).save_model(str(folder / "catboost.cbm"))


def in_trainer(path: Path, n_rows: int) -> Any:
    """Loads a model in its trainer, and predicts some rows."""
    model: Any
    if path.stem == "xgboost":
        model = xgboost.Booster(model_file=path)
        model.inplace_predict(ROWS[:n_rows])
    elif path.stem == "lightgbm":
        model = lightgbm.Booster(model_file=path)
        model.predict(ROWS[:n_rows])
    elif path.stem == "treelite":
        model = treelite.Model.deserialize(path)
        treelite.gtil.predict(model, ROWS[:n_rows], nthread=1)
    else:
        model = catboost.CatBoost().load_model(str(path))
        model.predict(ROWS[:n_rows], thread_count=1)
    return model


def in_arbolet(path: Path, n_rows: int) -> Any:
    """The same in Arbolet."""
    model = arbolet.load(path)
    model.predict(ROWS[:n_rows], threads=1)
    return model


def milliseconds(load: Callable[[int], Any]) -> float:
    """The least CPU time of several loads, which other programs hardly change."""
    return min(timeit.repeat(partial(load, 1), timer=time.process_time, number=1, repeat=20)) * 1e3


def resident_bytes() -> int:
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def megabytes(load: Callable[[int], Any], n_rows: int) -> float:
    """What one more model adds to the process, once it has predicted so many rows."""
    models = [load(n_rows)]
    before = resident_bytes()
    models.extend(load(n_rows) for _ in range(COPIES))
    return (resident_bytes() - before) / COPIES / 1e6


def main() -> None:
    print("| File | Trainer, ms | Lead | Lead from `.arb` | Trainer, MB | Ours | After a batch |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        train(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            arb = path.with_suffix(".arb")
            arbolet.load(path).save(arb)
            theirs, ours = partial(in_trainer, path), partial(in_arbolet, path)
            taken = milliseconds(theirs)
            leads = [taken / milliseconds(load) for load in (ours, partial(in_arbolet, arb))]
            sizes = [megabytes(theirs, 1), megabytes(ours, 1), megabytes(ours, 1000)]
            cells = [f"{taken:.1f}", *(f"{x:.1f}x" for x in leads), *(f"{x:.1f}" for x in sizes)]
            print(f"| `{path.name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
