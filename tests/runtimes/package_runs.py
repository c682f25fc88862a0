"""Runs package_programs.py with its own runtimes and under `kern exec`. As a script, it times both."""

import json
import os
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


def best_figures(reports):
    """The milliseconds of one round of work and those until the first answer, and the peak memory."""
    each = [(1e3 * min(r["seconds"][1:]), 1e3 * sum(r["seconds"][:2]), r["peak_megabytes"]) for r in reports]
    return map(min, zip(*each, strict=True))


def main(names):
    """Five processes of each kind take turns, and each does four rounds."""
    gather(FOLDER)
    print(f"{'':24}{'work, ms':>27}{'until the first answer, ms':>27}{'peak memory, MB':>27}")
    at_hand = [p.__name__ for p in PROGRAMS if p is not sherpa_denoising or GTCRN.exists()]
    for name in names or at_hand:
        turns = [[report_of(start(name, prefix, 4)) for prefix in ((), KERN_EXEC)] for _ in range(5)]
        pairs = zip(*map(best_figures, zip(*turns, strict=True)), strict=True)
        print(f"{name:24}" + "".join(f"{old:12.1f} {new:7.1f} {old / new:5.2f}x" for old, new in pairs))


if __name__ == "__main__":
    main(sys.argv[1:])
