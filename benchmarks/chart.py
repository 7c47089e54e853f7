"""Draws `docs/performance.svg` from the first table of `docs/performance.md`.

Run `uv run --with matplotlib benchmarks/chart.py`.
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

PAGE = Path(__file__).parent.parent / "docs/performance.md"
CALLS = {"Batch": "#1b6ca8", "64 rows": "#7fb7be", "1 row": "#e0a030"}


def read_leads() -> dict[str, list[float]]:
    """Each model's lead for each of the calls."""
    table = next(part for part in PAGE.read_text().split("\n\n") if part.startswith("|"))
    _header, _rule, *rows, _mean = table.splitlines()
    return {
        row.split("|")[1].strip(): [float(lead) for lead in re.findall(r"([\d.]+)x \|", row)]
        for row in rows
    }


def main() -> None:
    leads = read_leads()
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "arbolet"})
    figure, axes = plt.subplots(figsize=(8, 5.5), layout="constrained")
    places = np.arange(len(leads))
    for column, (call, colour) in enumerate(CALLS.items()):
        widths = [row[column] for row in leads.values()]
        bars = axes.barh(places + (column - 1) * 0.28, widths, 0.28, color=colour, label=call)
        axes.bar_label(bars, fmt="%gx", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(places, leads)
    axes.set_xlabel("Times faster than the fastest other engine, on one thread")
    axes.invert_yaxis()
    axes.legend(frameon=False, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
