"""Warnings that point at the user's own line."""

import itertools
import sys
import traceback
import warnings


def warn(message: str) -> None:
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    own_calls = len(list(itertools.takewhile(lambda name: name.startswith("libkern."), callers)))
    warnings.warn(message, RuntimeWarning, 1 + own_calls)
