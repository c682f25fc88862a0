#!/usr/bin/python3
"""Draws the speed-up over the faster peer for each layer, from `kern bench dwconv --json`.

tools/scripts/charts.py OUTPUT.svg TITLE=RESULTS.json...
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

PEERS = {"xnnpack": ("XNNPACK", "#e69f00", "^"), "onednn": ("oneDNN", "#009e73", "s")}


def draw(axes: Axes, title: str, path: Path) -> str:
    """Each library's speed as a multiple of the faster peer's. Returns the CPU's name."""
    results = json.loads(path.read_text())
    times: dict[str, dict[str, float]] = {}
    for record in results["benchmarks"]:
        case, library = record["name"].rsplit("/", 1)
        times.setdefault(case.split("/", 2)[2].replace("/", "  "), {})[library] = record["real_time"]
    best = {case: min(row[peer] for peer in PEERS if peer in row) for case, row in times.items()}
    speeds = [best[case] / row["kern"] for case, row in times.items()]

    axes.barh(list(times), speeds, color="#0072b2", height=0.7, label="kern")
    for place, speed in enumerate(speeds):
        axes.text(speed + 0.03, place, f"{speed:.2f}", va="center", fontsize=8)
    for peer, (name, colour, marker) in PEERS.items():
        cases = [case for case in times if peer in times[case]]
        relative = [best[case] / times[case][peer] for case in cases]
        axes.plot(relative, cases, marker, color=colour, markeredgecolor="white", label=name)
    axes.set_title(f"{title}: {geometric_mean(speeds):.2f}× (geometric mean)", parse_math=False)
    axes.set_xlabel("speed, as a multiple of the faster peer's")
    axes.set_xlim(0, max(speeds) * 1.12)
    axes.set_ylim(len(times) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    return f"{results['context']['cpu_name']}, {results['context']['isa']}"


def main() -> None:
    panels = [argument.partition("=") for argument in sys.argv[2:]]
    if not panels or not all(path for _, _, path in panels):
        sys.exit(__doc__)
    plt.rcParams.update({"svg.hashsalt": "kern", "svg.fonttype": "none", "font.size": 9})
    figure = plt.figure(figsize=(5 * len(panels), 5), layout="constrained")
    for place, (title, _, path) in enumerate(panels, 1):
        try:
            cpu = draw(figure.add_subplot(1, len(panels), place), title, Path(path))
        except (OSError, ValueError, LookupError, TypeError) as error:
            sys.exit(f"{path} is not the JSON of `kern bench dwconv` with its peers: {error!r}")
    figure.suptitle(f"Depthwise convolution on one thread ({cpu})", x=0.01, ha="left", parse_math=False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="upper right", ncols=3, frameon=False)
    figure.savefig(sys.argv[1], metadata={"Date": None} if sys.argv[1].endswith(".svg") else None)


if __name__ == "__main__":
    main()
