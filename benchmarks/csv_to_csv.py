"""Times `arbolet predict`, CSV to CSV, against Polars reading, the trainer predicting and Polars
writing. Both use every core. Arbolet's time includes starting the program and loading the model;
the other side's includes neither.

Run `cargo xtask dist`, then
`uv run --with lightgbm --with polars --with xgboost-cpu benchmarks/csv_to_csv.py`.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
import xgboost

PROGRAM = Path(__file__).parent.parent / "target/dist/bin/arbolet"
NAMES = [f"x{feature}" for feature in range(28)]

Predict = Callable[[Any], Any]


def draw_rows(n_rows: int, seed: int) -> Any:
    """Normal values at f32's precision, which take about ten characters each."""
    return np.random.default_rng(seed).standard_normal((n_rows, len(NAMES)), dtype=np.float32)


def train(folder: Path) -> Iterator[tuple[str, Path, Predict]]:
    """Each model's description, its file, and the trainer's fastest call for an array."""
    rows = draw_rows(20_000, seed=1)
    labels = np.sin(2 * rows[:, :14]).sum(axis=1) + (rows[:, 14:21] * rows[:, 21:]).sum(axis=1) > 0
    for n_trees, depth in [(100, 4), (500, 6)]:
        settings = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.1}
        xgb = xgboost.train(settings, xgboost.DMatrix(rows, labels, feature_names=NAMES), n_trees)
        xgb.save_model(folder / "model.ubj")
        predict = partial(xgb.inplace_predict, validate_features=False)
        yield f"XGBoost, {n_trees} trees of depth {depth}", folder / "model.ubj", predict
    dataset = lightgbm.Dataset(rows, labels, feature_name=NAMES)
    lgb = lightgbm.train({"objective": "binary", "verbose": -1}, dataset, 100)
    lgb.save_model(folder / "model.txt")
    yield "LightGBM, 100 trees of 31 leaves", folder / "model.txt", lgb.predict


def run_polars(predict: Predict, data: Path, out: Path) -> None:
    """The usual script."""
    rows = pl.read_csv(data).to_numpy(order="c")
    pl.DataFrame({"prediction": predict(rows)}).write_csv(out, include_header=False)


def seconds(job: Callable[[], object]) -> tuple[float, float]:
    """One run's time on the clock, and on the processor, which other work disturbs less."""
    start, busy = time.perf_counter(), sum(os.times()[:4])
    job()
    return time.perf_counter() - start, sum(os.times()[:4]) - busy


def main() -> None:
    """Prints a table of the best round of each side."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data, ours, theirs = folder / "data.csv", folder / "ours.csv", folder / "theirs.csv"
        pl.from_numpy(draw_rows(arguments.rows, seed=2), NAMES).write_csv(data)
        print("| Model | Polars and the trainer | `arbolet predict` | Lead | In processor time |")
        print("|---|---|---|---|---|")
        for description, model, predict in train(folder):
            command = [arguments.program, "predict", model, data, "--output", ours]
            jobs: list[Callable[[], object]] = [
                partial(run_polars, predict, data, theirs),
                partial(subprocess.run, command, check=True),
            ]
            rounds = [[seconds(job) for job in jobs] for _ in range(arguments.rounds)]
            (peer, peer_busy), (arbolet, busy) = np.min(rounds, axis=0)
            np.testing.assert_allclose(np.loadtxt(ours), np.loadtxt(theirs), rtol=1e-6)
            leads = f"{peer / arbolet:.1f}x | {peer_busy / busy:.1f}x"
            print(f"| {description} | {peer:.2f} s | {arbolet:.2f} s | {leads} |")


if __name__ == "__main__":
    main()
