"""Draws the README's chart from the file that `bench.rivals --save` writes."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

OURS, THEIRS, INK = "#3b7ddd", "#9aa4b2", "#1b212b"
CALLS = {"search": "A search of ten", "write": "A single write"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("chart", type=Path)
    args = parser.parse_args()
    figures = json.loads(args.figures.read_text())
    rows = [len(figures[call]) for call in CALLS]

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "memsvc", "font.size": 9})
    figure, panels = plt.subplots(
        len(CALLS), figsize=(7, 0.28 * sum(rows) + 1.3), height_ratios=rows, layout="constrained"
    )
    for axes, (call, title) in zip(panels, CALLS.items(), strict=True):
        times = dict(sorted(figures[call].items(), key=lambda pair: -pair[1]))
        colours = [OURS if name.startswith("memsvc") else THEIRS for name in times]
        bars = axes.barh(list(times), list(times.values()), color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=3, color=INK)
        axes.set_title(title, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"Median milliseconds among {figures['size']:,} memories, embedding included")
    figure.savefig(args.chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
