"""Runs the kern command as a user does. $KERN_BUILD is the build folder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

BUILD = Path(os.environ["KERN_BUILD"])
FIXTURES = BUILD / "tests/fixtures"
QUICK = ("--min-time", "0")


def kern(*arguments, status=0, command=BUILD / "bin/kern", **environment):
    result = subprocess.run(
        [command, *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | environment,
        check=False,
    )
    assert result.returncode == status, result
    return result.stdout + result.stderr


def copy_of_build(folder, without):
    """Returns its command."""
    for part in "bin", "lib":
        shutil.copytree(
            BUILD / part, folder / part, ignore=shutil.ignore_patterns(without, "python", "peers")
        )
    return folder / "bin/kern"


def benchmarks(*arguments):
    return json.loads(kern("bench", *arguments, *QUICK, "--json"))["benchmarks"]
