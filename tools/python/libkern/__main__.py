"""The `kern` command, which the wheel holds beside the library."""

import os
import signal
import sys
from pathlib import Path

from . import _native


def main() -> None:
    command = Path(_native.__file__).parent / "bin/kern"  # after `pip install -e`, this module is elsewhere
    if not command.exists():
        sys.exit("kern: this build of libkern has no command, since KERN_BUILD_TOOLS was off")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which the command would inherit
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, ["kern", *sys.argv[1:]])


if __name__ == "__main__":
    main()
