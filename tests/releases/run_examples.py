"""Runs the Python examples of the given pages, each page's in turn and in one namespace."""

import re
import sys
from pathlib import Path

for page in sys.argv[1:]:
    examples, names = re.findall(r"```python\n(.*?)```", Path(page).read_text(), re.DOTALL), {}
    assert examples, f"{page} has no examples"
    for example in examples:
        exec(example, names)
    print(f"ok: {len(examples)} examples of {Path(page).name}")
