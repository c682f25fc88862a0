"""`kern exec`, on programs that need nothing but a C compiler and Python's own library."""

import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from command import BUILD, kern

MODEL = Path(__file__).parents[1] / "core/model/fixtures/open-f32/model.tflite"
# A runtime that is not kern, and a program that says which one it has got.
OTHER_RUNTIME = """static const char *version(void) { return "other"; }
const void *OrtGetApiBase(void) { static const char *(*base[])(void) = {0, version}; return base; }"""
ASKING = """#include <stdio.h>
const char *(**OrtGetApiBase(void))(void);
int NAME(void) { return puts(OrtGetApiBase()[1]()) < 0; }"""


class ExecTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def compile(self, name, source, *flags):
        command = ["cc", "-fPIC", "-o", self.folder / name, "-x", "c", "-", "-x", "none", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return self.folder / name

    def link_with_other_runtime(self, name, soname, version, *flags):
        (self.folder / "versions").write_text(f"{version} {{ global: *; }};")
        runtime = self.compile(
            soname, OTHER_RUNTIME, "-shared", f"-Wl,-soname,{soname},--version-script={self.folder}/versions"
        )
        return self.compile(name, ASKING, runtime, "-Wl,--disable-new-dtags,-rpath,$ORIGIN", *flags)

    def test_the_arguments_the_status_and_signals_pass_through(self):
        self.assertEqual(kern("exec", "echo", "--fast", "-h", "a  b"), "--fast -h a  b\n")
        self.assertEqual(
            kern("--fast", "exec", "--isa", "scalar", "--", "printenv", "KERN_FAST", "KERN_ISA"),
            "1\nscalar\n",
        )
        kern("exec", "sh", "-c", "exit 7", status=7)
        kern("exec", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
        self.assertIn("cannot run no-such-program", kern("exec", "no-such-program", status=127))
        self.assertIn("cannot run /", kern("exec", "/", status=126))
        self.assertIn("needs a program", kern("exec", "--fast", status=2))
        self.assertIn("does not apply", kern("exec", "--exact", "true", status=2))
        self.assertIn("--verbose", kern("exec", "--help"))

    def test_a_second_exec_adds_nothing(self):
        once = ("exec", "printenv", "LD_AUDIT", "PYTHONPATH")
        self.assertEqual(kern("exec", BUILD / "bin/kern", *once), kern(*once))

    def test_a_linked_runtime_is_replaced_in_children_too_and_need_not_exist(self):
        program = self.link_with_other_runtime("program", "libonnxruntime.so.1", "VERS_1.24.2", "-DNAME=main")
        self.assertEqual(kern(command=program), "other\n")
        self.assertRegex(kern("exec", "sh", "-c", f"{program}; true"), r"^1\.\d+\.0\n$")
        (self.folder / "libonnxruntime.so.1").unlink()
        self.assertRegex(kern("exec", program), r"^1\.\d+\.0\n$")

    def test_one_process_may_ask_under_several_names_and_versions(self):
        runtimes = {
            "libonnxruntime.so": "1.28.2",
            "libonnxruntime-3f2a9c1b.so.1.17.1": "1.17.1",
            "libonnxruntime_other.so": "1.0",
        }
        users = [
            str(self.link_with_other_runtime(f"user{i}.so", name, f"VERS_{version}", "-DNAME=ask", "-shared"))
            for i, (name, version) in enumerate(runtimes.items())
        ]
        said = kern(
            "exec", sys.executable, "-c", f"import ctypes; [ctypes.CDLL(user).ask() for user in {users}]"
        )
        self.assertRegex(said, r"^(1\.\d+\.0\n){2}other\n$")

    def test_a_library_that_is_opened_by_its_path_is_replaced_and_says_so_if_asked(self):
        program = f"""if True:
            from ctypes import CDLL, c_void_p
            library = CDLL("{self.folder}/libtensorflowlite_c.so")
            library.TfLiteModelCreateFromFile.restype = c_void_p
            library.TfLiteInterpreterCreate(c_void_p(library.TfLiteModelCreateFromFile(b"{MODEL}")), None)"""
        self.assertEqual(kern("exec", sys.executable, "-c", program), "")
        self.assertEqual(
            kern("exec", "--verbose", sys.executable, "-c", program), f"kern: {MODEL} runs on kern\n"
        )

    def test_python_keeps_its_own_start_and_loads_nothing_unasked(self):
        (self.folder / "sitecustomize.py").write_text("print('mine')")
        program = "import sys; print('libkern' in sys.modules, sys.modules['sitecustomize'].__file__)"
        said = kern("exec", sys.executable, "-B", "-c", program, PYTHONPATH=os.fspath(self.folder))
        self.assertEqual(said, f"mine\nFalse {self.folder}/sitecustomize.py\n")

    def test_a_python_that_cannot_load_kern_goes_on_with_a_warning(self):
        (self.folder / "numpy.py").write_text("raise ImportError('no NumPy here')")
        (self.folder / "onnxruntime.py").write_text("print('the installed one')")
        arguments = (sys.executable, "-B", "-c", "import onnxruntime")
        said = kern("exec", *arguments, PYTHONPATH=os.fspath(self.folder))
        self.assertRegex(said, r"(?s)the installed one.*kern cannot replace the runtimes")
        kern("exec", "--no-fallback", *arguments, status=1, PYTHONPATH=os.fspath(self.folder))


if __name__ == "__main__":
    unittest.main()
