"""Finds the compiled parts of the package."""

import sys
from pathlib import Path


def find(name: str) -> Path:
    """After `pip install -e`, the modules stay in the checkout and the rest is in the environment."""
    places = [Path(folder) / name for folder in sys.modules["libkern"].__path__]
    return next((place for place in places if place.exists()), places[0])
