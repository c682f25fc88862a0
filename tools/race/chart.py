"""Draws each runtime's speed on each model, as a multiple of LiteRT's."""

from pathlib import Path

import matplotlib.pyplot as plt

COLOURS = {"kern": "#0072b2", "OpenVINO": "#e69f00", "LiteRT": "#999999"}


def draw(path: Path, title: str, rows: list[tuple[str, dict[str, float]]]) -> None:
    """Each row is a model's name and its seconds in each runtime that ran it, which LiteRT did."""
    plt.rcParams.update(
        {"svg.hashsalt": "kern", "svg.fonttype": "none", "font.size": 9, "text.parse_math": False}
    )
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.36 * len(rows)), layout="constrained")
    for order, (runtime, colour) in enumerate(COLOURS.items()):
        ran = [(place, times) for place, (_, times) in enumerate(rows) if runtime in times]
        speeds = [times["LiteRT"] / times[runtime] for _, times in ran]
        bars = axes.barh(
            [place + 0.27 * (order - 1) for place, _ in ran], speeds, 0.27, color=colour, label=runtime
        )
        if runtime == "kern":
            labels = [
                f"{speed:.1f}×, {times['kern'] * 1e3:.3g} ms"
                for speed, (_, times) in zip(speeds, ran, strict=True)
            ]
            axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [name for name, _ in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.margins(x=0.2)
    axes.set_xlabel("speed, as a multiple of LiteRT's")
    axes.set_title(title, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
