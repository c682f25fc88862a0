"""Times each operator on seeded shapes in kern and in LiteRT, in turn on one thread, after comparing their
outputs."""

import argparse
import fnmatch
import math
import sys
import time
import zlib
from statistics import geometric_mean

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from kern_ctypes import Model
from random_graph import Graph
from sweep_cases import IN_BOTH_TYPES, IN_FLOATS

TURNS, TURN_SECONDS, LISTED = 4, 0.002, 3


def values_for(graph, tensor):
    if tensor.dtype == graph.dtype and "CAST" not in graph.names:
        return graph.values(tensor.shape)
    return graph.random.integers(0, 2 if tensor.dtype == bool else 200, tensor.shape).astype(tensor.dtype)


def best_times(*functions):
    best = [math.inf] * len(functions)
    for _ in range(TURNS):
        for i, function in enumerate(functions):
            calls, end = 0, time.perf_counter() + TURN_SECONDS
            while (before := time.perf_counter()) < end or calls < 2:
                function()
                best[i], calls = min(best[i], time.perf_counter() - before), calls + 1
    return best


def check(ours, theirs, label):
    """Fast kernels round bytes in their own ways, and a float near a jump may land on either side."""
    theirs = theirs.astype(np.float64)
    allowed = 0.02 * np.abs(theirs[np.isfinite(theirs)]).max(initial=1e-6) if ours.dtype == np.float32 else 2
    if np.isclose(ours, theirs, 0, allowed if ours.dtype != bool else 0, equal_nan=True).mean() < 0.99:
        sys.exit(f"{label}: kern's output is not LiteRT's")


def time_case(add_operator, dtype, seed):
    """Returns LiteRT's time over kern's, and a line on the case."""
    graph = Graph(seed, dtype)
    detail = add_operator(graph) or ""
    content, inputs = (
        graph.w.finish(graph.inputs, graph.made[-1:]),
        [values_for(graph, t) for t in graph.inputs],
    )
    shapes = [" ".join("x".join(map(str, t.shape)) for t in side) for side in (graph.inputs, graph.made[-1:])]
    label = f"{shapes[0]} to {shapes[1]} {detail}"
    theirs, model = Interpreter(model_content=content, num_threads=1), Model(content)
    theirs.allocate_tensors()
    for tensor, value in zip(graph.inputs, inputs, strict=True):
        theirs.set_tensor(tensor.index, value)
    run, outputs = model.prepare(inputs)
    our_time, their_time = best_times(run, theirs.invoke)
    check(outputs[0], theirs.get_tensor(graph.made[-1].index), label)
    return (
        their_time / our_time,
        f"{label}: {our_time * 1e6:.0f} us in {'+'.join(dict.fromkeys(model.steps))}",
    )


def main():
    parser = argparse.ArgumentParser("tools/scripts/sweep", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'MEAN*' or '* int8'")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=20, help="for each operator and type")
    parser.add_argument("--below", type=float, default=0.9, help="list the cases whose speed-up is less")
    options = parser.parse_args()
    rows = [
        (f"{name} {dtype}", add, dtype)
        for name, add in IN_BOTH_TYPES.items()
        for dtype in ("float32", "int8")
    ]
    rows += [(f"{name} float32", add, "float32") for name, add in IN_FLOATS.items()]
    rows = [row for row in rows if any(fnmatch.fnmatch(row[0], pattern) for pattern in options.patterns)]
    if not rows or options.cases < 1:
        parser.error("no case fits")
    print(f"{'speed-up over LiteRT':34}{'mean':>8}{'worst':>8}")
    ratios = []
    for name, add, dtype in rows:
        cases = sorted(
            time_case(add, dtype, [options.seed, zlib.crc32(name.encode()), i]) for i in range(options.cases)
        )
        ratios += [ratio for ratio, _ in cases]
        print(f"{name:34}{geometric_mean(ratios[-len(cases) :]):7.2f}x{cases[0][0]:7.2f}x", flush=True)
        for ratio, line in cases[:LISTED]:
            if ratio < options.below:
                print(f"  {ratio:5.2f}x {line}")
    slow = sum(ratio < options.below for ratio in ratios)
    print(f"\n{len(ratios)} cases: {geometric_mean(ratios):.2f}x in the mean, {slow} below {options.below}x")


if __name__ == "__main__":
    main()
