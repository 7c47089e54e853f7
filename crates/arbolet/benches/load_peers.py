"""Trains full-size models, and times loading them in their trainers and then in Arbolet.

It needs `xgboost` and `lightgbm`. Everything runs on one thread.
"""

import os
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

import lightgbm as lgb
import numpy as np
import xgboost as xgb


def train(folder: Path) -> None:
    """Saves 500 trees of up to 64 leaves on 30 features, in each format."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20_000, 30))
    labels = np.sin(rows @ rng.normal(size=30) / 3) + rng.normal(size=len(rows))
    booster = xgb.train({"max_depth": 6, "eta": 0.05}, xgb.DMatrix(rows, labels), 500)
    booster.save_model(folder / "xgboost.json")
    booster.save_model(folder / "xgboost.ubj")
    settings = {"num_leaves": 64, "verbose": -1}
    lgb.train(settings, lgb.Dataset(rows, labels), 500).save_model(folder / "lightgbm.txt")


def load(path: Path) -> object:
    """The trainer's own load."""
    if path.suffix == ".txt":
        return lgb.Booster(model_file=path)
    return xgb.Booster({"nthread": 1}, model_file=path)


if __name__ == "__main__":
    if os.environ.get("OMP_NUM_THREADS") != "1":
        raise SystemExit("set OMP_NUM_THREADS=1")
    with tempfile.TemporaryDirectory() as folder:
        train(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            best = min(timeit.repeat(partial(load, path), number=1, repeat=20))
            print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB, trainer {best * 1e3:.1f} ms")
        bench = ["cargo", "bench", "-p", "arbolet", "--bench", "load"]
        subprocess.run(bench, check=True, env={**os.environ, "ARBOLET_MODELS": folder})
