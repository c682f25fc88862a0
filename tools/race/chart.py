"""Draws each runtime's speed on each model, as a multiple of that of the model's usual runtime."""

from pathlib import Path

import matplotlib.pyplot as plt

USUAL = "LiteRT or ONNX Runtime"
COLOURS = {"kern": "#0072b2", "OpenVINO": "#e69f00", "MNN": "#009e73", USUAL: "#999999"}


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def draw(path: Path, title: str, rows: list[tuple[str, dict[str, float]]]) -> None:
    """Each row is a model's name and its seconds in each runtime that ran it, which its usual one did."""
    plt.rcParams.update(
        {"svg.hashsalt": "kern", "svg.fonttype": "none", "font.size": 9, "text.parse_math": False}
    )
    shown = [runtime for runtime in COLOURS if any(runtime in times for _, times in rows)]
    figure, axes = plt.subplots(figsize=(8, 1.2 + 0.1 * len(shown) * len(rows)), layout="constrained")
    for order, runtime in enumerate(shown):
        ran = [(place, times) for place, (_, times) in enumerate(rows) if runtime in times]
        speeds, height = [times[USUAL] / times[runtime] for _, times in ran], 0.8 / len(shown)
        places = [place - 0.4 + height * (order + 0.5) for place, _ in ran]
        bars = axes.barh(places, speeds, height, color=COLOURS[runtime], label=runtime)
        if runtime == "kern":
            labels = [
                f"{speed:.1f}×, {duration(times['kern']).replace('us', 'µs')}"
                for speed, (_, times) in zip(speeds, ran, strict=True)
            ]
            axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [name for name, _ in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.margins(x=0.2)
    axes.set_xlabel("speed, as a multiple of LiteRT's for .tflite, and of ONNX Runtime's for ONNX")
    axes.set_title(title, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center right", frameon=False)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
