"""Prints Arbolet's lead in normals and tensor operations, as a Markdown table.

Runs the criterion benchmark, which has the Rust peers, and times NumPy on the other cases. Each
figure is the best of many short rounds. Needs NumPy and cargo.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROUNDS = 30
ROUND_SECONDS = 0.005


def criterion_times(pattern: str) -> dict[str, dict[str, float]]:
    """Nanoseconds a call, by case and then by runner."""
    times: dict[str, dict[str, float]] = defaultdict(dict)
    # A benchmark's name is its case, a slash, and its runner.
    pattern = f"({pattern}).*/"
    with tempfile.TemporaryDirectory() as home:
        subprocess.run(
            ["cargo", "bench", "-q", "-p", "arbolet", "--bench", "operations", "--", pattern],
            cwd=Path(__file__).parent,
            env={**os.environ, "CRITERION_HOME": home},
            stdout=sys.stderr,
            check=True,
        )
        for folder in Path(home).glob("*/*/new"):
            name = json.loads((folder / "benchmark.json").read_text())
            sample = json.loads((folder / "sample.json").read_text())
            best = min(np.divide(sample["times"], sample["iters"]))
            times[name["group_id"]][name["function_id"]] = best
    return times


def numpy_call(case: str) -> Callable[[], object]:
    """NumPy's form of a case such as `nonzero bool 32x32 1%`."""
    operation, dtype, size, percent = case.split()
    shape = tuple(int(side) for side in size.split("x"))
    density = int(percent.rstrip("%")) / 100
    generator = np.random.default_rng(1)
    if operation == "nonzero":
        data = (generator.random(shape) < density).astype(dtype)
        return lambda: np.argwhere(data)

    values = np.ones(int(np.prod(shape) * density), dtype)
    # NumPy is fastest with a contiguous array for each axis.
    indices = tuple(generator.integers(side, size=len(values)) for side in shape)

    def sparse_to_dense() -> object:
        dense = np.full(shape, -1, dtype)
        dense[indices] = values
        return dense

    return sparse_to_dense


def best_time(call: Callable[[], object]) -> float:
    """Nanoseconds a call."""
    calls = 1 + int(ROUND_SECONDS / min(timeit.repeat(call, number=1)))
    return min(timeit.repeat(call, number=calls, repeat=ROUNDS)) / calls * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the cases that match")
    cases = criterion_times(parser.parse_args().pattern)
    print("| Case | Arbolet, ns | Fastest peer, ns | Lead |\n|---|--:|--:|--:|")
    for case, times in sorted(cases.items()):
        ours = times.pop("arbolet")
        peers = times or {"NumPy": best_time(numpy_call(case))}
        best, peer = min((time, peer) for peer, time in peers.items())
        print(f"| {case} | {ours:,.0f} | {best:,.0f} ({peer}) | {best / ours:.1f}x |")


if __name__ == "__main__":
    main()
