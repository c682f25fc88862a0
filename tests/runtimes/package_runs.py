"""Runs package_programs.py with its own runtimes and under `kern exec`. As a script, it times both."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from package_models import GTCRN, gather
from package_programs import PROGRAMS, sherpa_denoising

BUILD = Path(os.environ["KERN_BUILD"])
FOLDER = BUILD / "package-models"
KERN_EXEC = (BUILD / "bin/kern", "exec", "--no-fallback")


def start(name, prefix=(), rounds=1):
    script = Path(__file__).with_name("package_programs.py")
    command = [*prefix, sys.executable, "-B", script, FOLDER, name, str(rounds)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def report_of(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return json.loads(output.splitlines()[-1]) | {"errors": errors}


def main(names):
    """Each figure is the median of five processes, which take turns. Work counts by its best round."""
    gather(FOLDER)
    print(f"{'':24} {'work, ms':>21} {'start and first round, ms':>28} {'peak MB':>13}")
    at_hand = [p.__name__ for p in PROGRAMS if p is not sherpa_denoising or GTCRN.exists()]
    for name in names or at_hand:
        turns = [[report_of(start(name, prefix, 4)) for prefix in ((), KERN_EXEC)] for _ in range(5)]

        def medians(figure, turns=turns):
            return [statistics.median(map(figure, side)) for side in zip(*turns, strict=True)]

        work, first = (medians(f) for f in (lambda r: min(r["seconds"][1:]), lambda r: sum(r["seconds"][:2])))
        times = "      ".join(
            f"{1e3 * old:7.1f} {1e3 * new:7.1f} {old / new:5.2f}x" for old, new in (work, first)
        )
        print(f"{name:24}{times}    {'{:5.0f} {:5.0f}'.format(*medians(lambda r: r['peak_megabytes']))}")


if __name__ == "__main__":
    main(sys.argv[1:])
