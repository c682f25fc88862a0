"""The `kern` command, which the wheel holds beside the library."""

import os
import signal
import sys

from ._files import find


def main() -> None:
    command = find("bin/kern")
    if not command.exists():
        sys.exit(
            "kern: this build of libkern has no command, since a library was missing; see docs/python.md"
        )
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the command would inherit
    os.execv(command, ["kern", *sys.argv[1:]])


if __name__ == "__main__":
    main()
