"""What the wheel holds."""

import importlib.metadata
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import libkern
import numpy as np
import pytest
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


def test_it_carries_few_libraries_and_the_licence_of_each():
    files = importlib.metadata.files("libkern")
    carried = {re.match("lib[a-z]+", file.name)[0] for file in files if file.parts[0] == "libkern.libs"}
    licences = [file for file in files if file.parent.name == "licenses"]
    assert carried == {f"lib{name}" for name in "bz cjson cpuinfo jpeg png pthreadpool stb zip".split()}
    for name in carried | {"libnanopb", "LICENSE"}:
        assert any(file.name.startswith(name) and "opyright" in file.read_text() for file in licences), name
    tags = importlib.metadata.distribution("libkern").read_text("WHEEL")
    assert platform.libc_ver()[1] != "2.36" or "manylinux_2_34" in tags  # as it is built on Debian 12


def test_its_headers_build_a_plugin(tmp_path):
    plugin = tmp_path / "libkern_example.so"
    output_of(
        "cc", "-shared", "-fPIC", "-I", libkern.get_include(), ROOT / "docs/examples/plugin.c", "-o", plugin
    )
    assert "1 of 1 kernels are right" in output_of(Path(sys.executable).with_name("kern"), "check", plugin)


@pytest.mark.parametrize(
    "call",
    [
        "libkern.Model(sys.argv[1])",
        "libkern.Interpreter(sys.argv[1], num_threads=2)",
        "libkern.rmax(numpy.ones(1, 'f'))",
    ],
)
def test_missing_plugins_are_a_warning_at_the_users_line(tmp_path, call):
    for name in "libkern", "libkern.libs":
        installed = Path(libkern.__file__).parents[1] / name
        shutil.copytree(installed, tmp_path / name, ignore=shutil.ignore_patterns("libkern_*.so"))
    command = (
        sys.executable,
        "-c",
        f"import libkern, numpy, sys; {call}",
        FIXTURES / "every-layer-s8/model.tflite",
    )
    assert output_of(*command, stderr=subprocess.STDOUT) == ""
    said = output_of(*command, cwd=tmp_path, stderr=subprocess.STDOUT)
    assert said.startswith(f"<string>:1: RuntimeWarning: the built-in plugins are missing from {tmp_path}/")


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
