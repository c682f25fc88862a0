"""Joins the compile_commands.json of several builds into one for clang-tidy, and prints the files in it.

    tools/scripts/tidy_database.py OUTPUT_FOLDER BUILD_FOLDER...

A kernel is compiled for up to a dozen plugins, and reading all of those would take half an hour. So each
file keeps the last command of the first build that has it, which is for the highest ISA. A few files that
between them use the whole vector layer keep every command.
"""

import json
import re
import sys
from pathlib import Path

READ_FOR_EVERY_ISA = ("plugins/requantize/requantize.c",)
GCC_ONLY = re.compile(r" -fno-(tree-pre|tree-slsr|tree-coalesce-vars|schedule-insns)\b| -mstringop-\S+")


def main() -> None:
    kept: dict[str, list[dict[str, str]]] = {}
    for build in sys.argv[2:]:
        earlier = set(kept)
        for entry in json.loads(Path(build, "compile_commands.json").read_text()):
            file = entry["file"]
            # SIMD_COMPACT is the same code without forced inlining, which makes the analyser slow.
            entry["command"] = GCC_ONLY.sub("", entry["command"]) + " -DSIMD_COMPACT"
            if file.endswith(READ_FOR_EVERY_ISA) and Path(build).name != "fuzz":
                kept.setdefault(file, []).append(entry)
            elif file not in earlier and not file.endswith(".S") and "HALF_WIDTH" not in entry["command"]:
                kept[file] = [entry]
    output = Path(sys.argv[1])
    output.mkdir(exist_ok=True)
    (output / "compile_commands.json").write_text(
        json.dumps([e for entries in kept.values() for e in entries])
    )
    print(*kept, sep="\n")


if __name__ == "__main__":
    main()
