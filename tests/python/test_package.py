"""What the wheel holds."""

import ctypes
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import libkern
import numpy as np
import pytest
from conftest import FIXTURES
from libkern import _structs

ROOT = Path(__file__).parents[2]


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_it_is_installed_with_numpy_as_its_one_dependency():
    assert ROOT not in Path(libkern.__file__).parents
    assert Path(libkern.__file__).with_name("py.typed").is_file()
    assert importlib.metadata.version("libkern") == libkern.__version__
    assert importlib.metadata.requires("libkern") == ["numpy>=1.22"]


def test_it_uses_its_own_plugins_and_libraries():
    assert libkern.isa() != "scalar"
    mapped = set(
        re.findall(r"/\S*/lib(?:kern|cpuinfo|pthreadpool)[^/\s]*\.so\S*", Path("/proc/self/maps").read_text())
    )
    assert len(mapped) >= 4
    assert all(Path(libkern.__file__).parents[1] in Path(path).parents for path in mapped), mapped


def test_the_command_comes_with_it(tmp_path):
    command, folder = Path(sys.executable).with_name("kern"), FIXTURES / "every-layer-s8"
    assert libkern.cpu_name() in output_of(command, "info")
    output_of(command, "run", folder / "model.tflite", folder / "input.npy", "--exact", "--output", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "output0.npy"), np.load(folder / "output0.npy"), 0, 1e-4)
    assert subprocess.run([command, "no-such-command"], capture_output=True).returncode == 2


@pytest.mark.parametrize(
    "name",
    "context_options metadata model_options tensor tensor_info".split()
    + "requantize_desc activation_desc dwconv_desc conv_desc".split(),
)
def test_structs_match_the_headers(name):
    struct = getattr(_structs, name.title().replace("_", ""))
    source = "#include <kern/model.h>\n" + "".join(
        f"_Static_assert(offsetof(kern_{name}, {field}) == {getattr(struct, field).offset} &&"
        f' sizeof((kern_{name} *)0)->{field} == {ctypes.sizeof(ctype)}, "{field}");\n'
        for field, ctype in struct._fields_
    )
    checked = subprocess.run(
        ["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"], input=source, text=True
    )
    assert checked.returncode == 0


def test_the_examples_in_the_manual_run(monkeypatch):
    monkeypatch.chdir(FIXTURES / "every-block-f32")
    pages = [ROOT / page for page in ("README.md", "docs/python.md", "docs/streaming.md")]
    subprocess.run([sys.executable, ROOT / "tests/releases/run_examples.py", *pages], check=True)
