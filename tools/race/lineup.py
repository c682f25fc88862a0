"""Loads a model in each runtime that can run it, checks the outputs, and times them in turn."""

import math
import sys
import time
from collections.abc import Callable

import numpy as np
from entrant import Arrays, Entrant
from runtimes import Loaded, is_quantized, load_kern, load_litert, load_onnxruntime

Loader = Callable[[Entrant, Arrays, int], Loaded]
# How far an output may be from the usual runtime's, as a share of its range. Fast 8-bit kernels round in
# their own ways, and the differences grow from layer to layer.
FLOAT_TOLERANCE, QUANTIZED_TOLERANCE = 2e-3, 0.15
SPINNING_SECONDS = 0.06  # for which a runtime's idle threads keep their cores


def usual_runtime(entrant: Entrant) -> str:
    return "ONNX Runtime" if entrant.is_onnx else "LiteRT"


def distance(actual: Arrays, expected: Arrays) -> float:
    if [y.size for y in actual] != [y.size for y in expected]:
        return math.inf
    worst = 0.0
    for ours, theirs in zip(actual, expected, strict=True):
        is_bytes = theirs.dtype in (np.int8, np.uint8)
        extent = 255 if is_bytes else max(float(np.abs(theirs).max(initial=0)), 1e-3)
        difference = np.abs(ours.reshape(theirs.shape).astype(np.float64) - theirs)
        worst = max(worst, float(np.nan_to_num(difference, nan=math.inf).max(initial=0)) / extent)
    return worst


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def line_up(
    entrant: Entrant, inputs: Arrays, threads: int, exact: bool, others: dict[str, Loader]
) -> dict[str, Loaded]:
    """kern must agree with the model's usual runtime. Where rounding reorders a detector's boxes, or that
    runtime saturates, it is enough that their exact modes do."""
    usual, load_usual = usual_runtime(entrant), load_onnxruntime if entrant.is_onnx else load_litert
    loaded = {"kern": load_kern(entrant, inputs, threads, exact), usual: load_usual(entrant, inputs, threads)}
    allowed, expected = (
        QUANTIZED_TOLERANCE if is_quantized(entrant) else FLOAT_TOLERANCE,
        loaded[usual].results(),
    )
    if (off := distance(loaded["kern"].results(), expected)) > allowed and (
        allowed == FLOAT_TOLERANCE
        or distance(*(load(entrant, inputs, 1, True).results() for load in (load_kern, load_usual))) > allowed
    ):
        raise ValueError(
            f"kern's outputs are {off:.2%} off those of {usual}; if that is on noise, try --input"
        )
    for name, load in others.items():
        try:
            runtime = load(entrant, inputs, threads)
            if (off := distance(runtime.results(), expected)) > allowed:
                print(f"{entrant.name}: {name} is {off:.0%} off {usual}, but is timed", file=sys.stderr)
            loaded[name] = runtime
        except (RuntimeError, ValueError):
            continue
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
