"""Times .tflite and ONNX models in kern and in other runtimes, after checking their outputs."""

import argparse
import importlib.util
import sys
from pathlib import Path
from statistics import geometric_mean

import libkern
import numpy as np
from chart import USUAL, draw, duration
from entrant import Entrant, Shape, inputs_for
from jobs import race_jobs
from lineup import Loader, best_times, first_line, line_up, usual_runtime
from runtimes import load_openvino
from trained import ROOT, trained_models

Times = dict[str, float]


def shapes(text: str) -> list[Shape | None]:
    return [tuple(int(n) for n in part.split("x")) if part else None for part in text.split(",")]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/scripts/race", description=__doc__)
    parser.add_argument(
        "models", nargs="*", type=Path, help="without any, it takes a dozen published ones, and two jobs"
    )
    inputs = parser.add_mutually_exclusive_group()
    inputs.add_argument(
        "--shape", type=shapes, help="of the inputs, such as 1x3x480x640, or 1x128,1x128 for two"
    )
    inputs.add_argument(
        "--input",
        type=Path,
        action="append",
        metavar="FILE.npy",
        help="once for each input; the default is noise",
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--exact", action="store_true", help="kern runs in its exact mode")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each runtime on each model")
    parser.add_argument("--without", action="append", default=[], choices=("OpenVINO", "MNN"))
    parser.add_argument("--chart", type=Path, default=ROOT / "build/race.svg")
    options = parser.parse_args()
    if (options.shape or options.input) and not options.models:
        parser.error("--shape and --input are for a model of your own")
    return options


def entrant_of(path: Path, options: argparse.Namespace) -> Entrant:
    """A file called model.* has its folder's name, and any input.npy beside it as its input."""
    path, is_in_folder = path.absolute(), path.stem == "model"
    files = options.input or (
        [
            file
            for file in [path.with_name("input.npy")]
            if is_in_folder and file.is_file() and not options.shape
        ]
    )
    return Entrant(
        path,
        path.parent.name if is_in_folder else path.name,
        options.shape or [np.load(file) for file in files],
    )


def other_runtimes(unwanted: list[str]) -> dict[str, Loader]:
    loaders: dict[str, Loader] = {} if "OpenVINO" in unwanted else {"OpenVINO": load_openvino}
    if "MNN" not in unwanted and importlib.util.find_spec("MNN"):
        from mnn_runtime import load_mnn

        loaders["MNN"] = load_mnn
    return loaders


def race(entrant: Entrant, options: argparse.Namespace, others: dict[str, Loader]) -> Times:
    wanted = libkern.Model(entrant.path).inputs
    inputs = inputs_for(entrant, wanted)
    if (
        not entrant.inputs
        and any(x.shape != t.shape for x, t in zip(inputs, wanted, strict=True))
        and options.models
    ):
        chosen = ",".join("x".join(map(str, x.shape)) for x in inputs)
        print(f"{entrant.name} has open axes, and gets --shape {chosen}", file=sys.stderr)
    times = best_times(
        line_up(entrant, inputs, options.threads, options.exact, others), options.seconds, options.threads
    )
    return {USUAL if name == usual_runtime(entrant) else name: seconds for name, seconds in times.items()}


def summarize(peer: str, ratios: list[float]) -> None:
    if ratios:
        mean = f"{geometric_mean(ratios):.2f}x (geometric mean of {len(ratios)})"
        print(f"Over {peer}: {mean}, {min(ratios):.2f}x at worst")


def main() -> None:
    options = parse_options()
    try:
        entrants = [entrant_of(path, options) for path in options.models] or trained_models()
    except (OSError, ValueError) as error:
        sys.exit(f"race: an input cannot be read: {error}")
    others = other_runtimes(options.without)
    title = f"{libkern.cpu_name()}, {libkern.isa()}, {options.threads} thread{'s' * (options.threads > 1)}"
    print(f"{title}. Each peer's time is followed by kern's speed-up; - is a model that it cannot run.\n")
    print(f"{'':6}{'model':28}{'kern':>9}{USUAL:>24}" + "".join(f"{peer:>18}" for peer in others))
    rows: list[tuple[Entrant, Times]] = []
    for number, entrant in enumerate(entrants, 1):
        try:
            times = race(entrant, options, others)
            peers = (
                f"{duration(times[p])}{times[p] / times['kern']:6.2f}x" if p in times else "-"
                for p in (USUAL, *others)
            )
            line = f"{duration(times['kern']):>9}{'':6}" + "".join(f"{peer:>18}" for peer in peers)
            rows.append((entrant, times))
        except Exception as error:  # ONNX Runtime's kinds have no other base
            line = f" left out: {first_line(error)}"
        print(f"{f'{number}/{len(entrants)}':6}{entrant.name:28}{line}", flush=True)
    print()
    for peer in ("LiteRT", "ONNX Runtime"):
        summarize(
            peer, [times[USUAL] / times["kern"] for entrant, times in rows if usual_runtime(entrant) == peer]
        )
    for peer in others:
        summarize(peer, [times[peer] / times["kern"] for _, times in rows if peer in times])
    if rows:
        draw(options.chart, f"Whole models on {title}", [(entrant.name, times) for entrant, times in rows])
        print(f"kern's outputs were checked against LiteRT's or ONNX Runtime's. The chart is {options.chart}")
    if not options.models:
        race_jobs(options.threads)
    sys.exit(not rows or len(rows) < len(entrants))


if __name__ == "__main__":
    main()
