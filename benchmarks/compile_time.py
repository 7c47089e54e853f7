"""Times `arbolet compile` against TL2cgen, from an XGBoost model's file to a shared library.

Both use gcc. The figure is processor time, the compilers' included, so the number of cores and
their other load matter little. Run `cargo xtask dist`, then
`uv run --with tl2cgen --with treelite benchmarks/compile_time.py MODEL.json`.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import tl2cgen
import treelite

PROGRAM = Path(__file__).parent.parent / "target/dist/bin/arbolet"


def seconds(work: Callable[[], object]) -> float:
    """The processor time of this process and of its children."""
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start


def main(model: Path, program: Path, folder: Path) -> None:
    def with_arbolet() -> None:
        command = [program, "compile", model, folder / "arbolet.so", "--toolchain=gcc"]
        subprocess.run([str(word) for word in command], check=True)

    def with_tl2cgen() -> None:
        loaded = treelite.frontend.load_xgboost_model(model)
        tl2cgen.export_lib(loaded, "gcc", folder / "tl2cgen.so", {"parallel_comp": 16})

    ours, theirs = seconds(with_arbolet), seconds(with_tl2cgen)
    print(f"Arbolet {ours:.2f} s, TL2cgen {theirs:.1f} s: {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.model, arguments.program, Path(scratch))
