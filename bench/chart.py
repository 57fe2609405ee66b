"""Draws the README's chart from the file that `bench.speed --save` writes."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

OURS, THEIRS, INK = "#3b7ddd", "#9aa4b2", "#1b212b"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("chart", type=Path)
    args = parser.parse_args()
    times = dict(sorted(json.loads(args.figures.read_text()).items(), key=lambda pair: -pair[1]))

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "memsvc", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7, 0.28 * len(times) + 0.7), layout="constrained")
    colours = [OURS if name.startswith("memsvc") else THEIRS for name in times]
    bars = axes.barh(list(times), list(times.values()), color=colours)
    axes.bar_label(bars, fmt="%.1f", padding=3, color=INK)
    axes.set_xlabel("Median milliseconds a query, embedding included; 10,000 memories unless named")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(args.chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
