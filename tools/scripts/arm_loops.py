#!/usr/bin/python3
"""Estimates the hot loops of the aarch64 plugins with llvm-mca, and counts their spills.

    tools/scripts/arm_loops.py build/aarch64/lib/kern

Needs llvm and binutils-aarch64-linux-gnu. These are a model's cycles, with every load hitting L1.
"""

import re
import subprocess
import sys
from pathlib import Path

MODELS = ("cortex-a55", "cortex-a72")
# Plugin, function, multiply instruction, and how many of those the full tile's loop has.
LOOPS = (
    ("neon", "narrow_stride1", "fmla", 108),
    ("neon", "in_order_stride1", "fmla", 72),
    ("neon", "narrow_stride2", "fmla", 72),
    ("neon", "in_order_stride2", "fmla", 54),
    ("neon", "width5_stride1", "fmla", 35),
    ("neon", "compute_4", "fmla", 80),
    ("neon", "compute_4", "smlal", 128),
    ("neondot", "compute_4", "sdot", 80),
    ("neoni8mm", "compute_4", "smmla", 32),
    ("neon", "stride1_signed", "smlal", 40),
    ("neondot", "stride1_signed", "sdot", 12),
)


def run(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def hot_loop(library: Path, function: str, multiply: str, count: int) -> list[str]:
    """The loop with that many multiplies and the fewest branches, less those."""
    listing = run(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", str(library)])
    body = "\n".join(re.findall(rf"<{function}(?:\.\w+)*>:\n(.*?)\n\n", listing + "\n", re.S))
    code = [(int(at, 16), text) for at, text in re.findall(r"^ *(\w+):\t(.*?)(?:\s*//.*)?$", body, re.M)]
    loops = []
    for end, text in code:
        if target := re.search(r"\b([0-9a-f]+) <", text):
            loop = [line for at, line in code if int(target[1], 16) <= at <= end]
            if sum(line.startswith(multiply) for line in loop) == count:
                loops.append(loop)
    straightest = min(loops, key=lambda loop: (sum("<" in line for line in loop), len(loop)))
    return [line for line in straightest if "<" not in line]


def cycles(loop: list[str], model: str) -> float:
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={model}", "-mattr=+dotprod,+i8mm", "-iterations=100"]
    return int(re.findall(r"Total Cycles: +(\d+)", run(command, "\n".join(loop)))[0]) / 100


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(f"{'cycles for each multiply':38}", *MODELS, "vector spills and reloads")
    for plugin, function, multiply, count in LOOPS:
        loop = hot_loop(Path(sys.argv[1]) / f"libkern_{plugin}.so", function, multiply, count)
        spills = sum(bool(re.match(r"(ld|st)\w*\s+q.*\[sp", line)) for line in loop)
        print(
            f"{' '.join((plugin, function, multiply)):38}",
            *(f"{cycles(loop, m) / count:10.2f}" for m in MODELS),
            spills,
        )


if __name__ == "__main__":
    main()
