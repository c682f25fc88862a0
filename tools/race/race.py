"""Times .tflite models in kern, LiteRT and OpenVINO, in turn in one process, after checking their outputs."""

import argparse
import math
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import libkern
import numpy as np
from chart import draw
from runtimes import Arrays, Loaded, is_quantized, load_kern, load_litert, load_openvino
from trained import ROOT, name_of, trained_models

PEERS = ("LiteRT", "OpenVINO")
# How far an output may be from LiteRT's, as a share of its range. Fast 8-bit kernels round in their
# own ways, and the differences grow from layer to layer.
FLOAT_TOLERANCE, QUANTIZED_TOLERANCE = 2e-3, 0.15
SPINNING_SECONDS = 0.06  # for which a runtime's idle threads keep their cores


def inputs_for(path: Path, model: libkern.Model) -> Arrays:
    sample, random = path.with_name("input.npy"), np.random.default_rng(1)
    if path.stem == "model" and sample.is_file() and len(model.inputs) == 1:
        return [np.load(sample)]
    return [
        random.random(t.shape, np.float32)
        if t.dtype == np.float32
        else random.integers(0, 256, t.shape).astype(t.dtype)
        for t in model.inputs
    ]


def distance(actual: Arrays, expected: Arrays) -> float:
    worst = 0.0
    for ours, theirs in zip(actual, expected, strict=True):
        extent = max(float(np.abs(theirs).max()), 1e-6) if theirs.dtype == np.float32 else 255
        difference = np.abs(ours.reshape(theirs.shape).astype(np.float64) - theirs)
        worst = max(worst, float(np.nan_to_num(difference, nan=math.inf).max()) / extent)
    return worst


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def line_up(path: Path, threads: int, exact: bool) -> dict[str, Loaded]:
    """The runtimes that can run the model, with its inputs set. kern must agree with LiteRT."""
    inputs = inputs_for(path, libkern.Model(path))
    allowed = QUANTIZED_TOLERANCE if is_quantized(path) else FLOAT_TOLERANCE
    loaded = {"kern": load_kern(path, threads, exact), "LiteRT": load_litert(path, threads)}
    expected = loaded["LiteRT"].results(inputs)
    if (off := distance(loaded["kern"].results(inputs), expected)) > allowed:
        raise ValueError(f"kern's outputs are {off:.2%} off LiteRT's")
    try:
        runtime = load_openvino(path, threads)
        if (off := distance(runtime.results(inputs), expected)) > allowed:
            print(f"{name_of(path)}: OpenVINO is {off:.2%} off LiteRT, but is timed", file=sys.stderr)
        loaded["OpenVINO"] = runtime
    except (RuntimeError, ValueError) as error:
        print(f"{name_of(path)}: OpenVINO cannot run it: {first_line(error)}", file=sys.stderr)
    return loaded


def best_times(runtimes: dict[str, Loaded], seconds: float, threads: int) -> dict[str, float]:
    """A turn is some calls, so that all but the first find the caches warm."""
    best, turn, start = dict.fromkeys(runtimes, math.inf), 0.01 if threads == 1 else 0.05, time.perf_counter()
    while True:
        for name, runtime in runtimes.items():
            time.sleep(SPINNING_SECONDS * (threads > 1))
            run, calls, end = runtime.run, 0, time.perf_counter() + turn
            while (before := time.perf_counter()) < end or calls < 3:
                run()
                best[name], calls = min(best[name], time.perf_counter() - before), calls + 1
        if time.perf_counter() - start > seconds * len(runtimes):
            return best


def summarize(kind: str, rows: list[dict[str, float]]) -> None:
    for peer in PEERS:
        if ratios := [times[peer] / times["kern"] for times in rows if peer in times]:
            mean = f"{geometric_mean(ratios):.2f}x {peer} (geometric mean of {len(ratios)})"
            print(f"{kind}: {mean}, {min(ratios):.2f}x at worst")


def main() -> None:
    parser = argparse.ArgumentParser("tools/scripts/race", description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="without any, trained ones are fetched")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--exact", action="store_true", help="kern gives the bits of LiteRT's reference kernels"
    )
    parser.add_argument("--seconds", type=float, default=0.5, help="for each runtime on each model")
    parser.add_argument("--chart", type=Path, default=ROOT / "build/race.svg")
    options = parser.parse_args()
    paths = options.models or trained_models()
    title = f"{libkern.cpu_name()}, {libkern.isa()}, {options.threads} thread{'s' * (options.threads > 1)}"
    print(f"{title}\n\n{'model':26}{'kern':>11}" + "".join(f"{peer:>11}{'':7}" for peer in PEERS))
    rows: list[tuple[str, bool, dict[str, float]]] = []
    for path in paths:
        try:
            runtimes = line_up(path, options.threads, options.exact)
        except (OSError, RuntimeError, ValueError) as error:
            print(f"{name_of(path):26} left out: {first_line(error)}")
            continue
        times = best_times(runtimes, options.seconds, options.threads)
        rows.append((name_of(path), is_quantized(path), times))
        peers = (
            f"{times[p] * 1e6:8.0f} us{times[p] / times['kern']:6.2f}x" if p in times else f"{'-':>11}"
            for p in PEERS
        )
        print(f"{name_of(path):26}{times['kern'] * 1e6:8.0f} us{''.join(peers)}", flush=True)
    print()
    summarize("Quantized", [times for _, quantized, times in rows if quantized])
    summarize("Float", [times for _, quantized, times in rows if not quantized])
    if rows:
        draw(options.chart, f"Whole models on {title}", [(name, times) for name, _, times in rows])
        print(f"kern's outputs were checked against LiteRT's. The chart is {options.chart}")
    sys.exit(not rows or len(rows) < len(paths))


if __name__ == "__main__":
    main()
