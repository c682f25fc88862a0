"""What the wheel holds."""

import importlib.metadata
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import libkern
import numpy as np
from conftest import FIXTURES

ROOT = Path(__file__).parents[2]
WITHOUT_SITE_PACKAGES = "import runpy, sitecustomize, sys; runpy.run_path(sys.argv[1])"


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


def test_exec_switches_a_python_that_does_not_have_the_package(tmp_path):
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / part.name).symlink_to(part)
    kern, program = Path(sys.executable).with_name("kern"), Path(__file__).with_name("switched_program.py")
    for python in ([sys.executable], [sys.executable, "-S", "-c", WITHOUT_SITE_PACKAGES]):
        command = kern, "exec", "--verbose", "--no-fallback", *python, program
        said = output_of(*command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, stderr=subprocess.STDOUT)
        assert said.count("runs on kern") == 3
    assert subprocess.run([kern, "exec", "sh", "-c", "kill -PIPE $$"]).returncode == -signal.SIGPIPE


def test_the_examples_in_the_manual_run(monkeypatch):
    monkeypatch.chdir(FIXTURES / "every-block-f32")
    pages = [ROOT / page for page in ("README.md", "docs/python.md", "docs/streaming.md")]
    subprocess.run([sys.executable, ROOT / "tests/releases/run_examples.py", *pages], check=True)
