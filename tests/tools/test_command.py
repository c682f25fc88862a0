"""The kern command, as a user runs it."""

import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from command import BUILD, FIXTURES, QUICK, benchmarks, copy_of_build, kern


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def test_help_and_version(self):
        self.assertIn("kern bench cliffs", kern("--help"))
        self.assertRegex(kern("--version"), r"^kern \d+\.\d+\.\d+\n$")

    def test_a_commands_help_has_only_its_own_flags(self):
        for line, own, other in (
            ("run", "--labels", "--taps"),
            ("check", "--seed", "--labels"),
            ("tune", "--output", "--json"),
            ("bench window", "--shift", "--taps"),
            ("bench model", "--layers", "--shift"),
        ):
            text = kern(*line.split(), "--help")
            self.assertRegex(text, f"^usage: kern {line.split()[0]} .*\\n\\n")
            self.assertIn(f"  {own} ", text)
            self.assertNotIn(f"  {other} ", text)

    def test_the_sweep_for_cliffs_runs_every_operator(self):
        self.assertRegex(
            kern("bench", "cliffs", "--cases", "1", "--min-time", "0"), r"\d+ cliffs among [1-9]\d+ shapes"
        )

    def test_the_manual_has_every_option(self):
        manual = (Path(__file__).parent / "../../tools/cli/kern.1").read_text().replace("\\-", "-")
        options = [line.split()[0] for line in kern("--help").splitlines() if line.startswith("  --")]
        self.assertGreater(len(options), 20)
        self.assertEqual([option for option in options if option not in manual], [])

    def test_threads_that_cannot_start_are_reported_by_the_network_benchmark(self):
        if json.loads(kern("info", "--json"))["cpu"]["usable_cores"] < 2:
            self.skipTest("it starts threads only with two cores or more")

        def leave_no_room_for_a_stack():
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 30, 1 << 30))
            resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))

        line = [BUILD / "bin/kern", "bench", "mobilenet", "--kernel", "default", "--no-peers", *QUICK]
        result = subprocess.run(
            line,
            capture_output=True,
            text=True,
            preexec_fn=leave_no_room_for_a_stack,
            timeout=30,
            check=False,
        )
        self.assertEqual(result.returncode, 1)
        self.assertIn("threads is 2", result.stderr)

    def test_mistakes_are_named(self):
        for line, words in {
            "": "a command is needed",
            "fly": 'no command "fly"',
            "info --colour": "no option --colour",
            "info --isa": "--isa needs a value",
            "bench": "bench needs one of",
            "bench rmax --shift 3": "--shift does not apply",
            "bench dwconv --shape 3x3": "--shape is",
            "bench dwconv --shape 3x3x0": "--shape is",
            "bench dwconv --taps 5": "--taps needs --shape",
            "bench dwconv --set tiny": "--set is",
            "bench dwconv --shape 2x2x8 --padding valid": "smaller than the kernel",
            "bench dwconv --shape 9999999x9999999x9999999": "too large",
            "bench window --min-time nan": "--min-time is",
            "bench requantize --type f32": "requantize gives s8 or u8",
            "bench requantize --size 512x64": "--size has rows",
            "info --type s8": "--type needs --shape",
            "tune": "--output",
        }.items():
            self.assertIn(words, kern(*line.split(), status=2))
        self.assertNotIn("large", kern(*"bench dwconv --shape 2x2x8 --padding valid".split(), status=2))
        self.assertIn('"/no/such" is ignored', kern("info", "--plugin-path", "/no/such"))
        self.assertIn('isa is "mmx"', kern("info", "--isa", "mmx", status=1))
        self.assertIn("$KERN_ISA", kern("info", status=1, KERN_ISA="mmx"))
        self.assertIn("no usable kernel", kern("bench", "rmax", "--size", "9", "--kernel", "z*", status=1))

    def test_info_gives_valid_json_whatever_the_file_names(self):
        (self.folder / os.fsdecode(b'libkern_"a\n\xff.so')).write_text("junk")
        raw = subprocess.check_output([BUILD / "bin/kern", "info", "--json", "--plugin-path", self.folder])
        info = json.loads(raw.decode("utf-8"))
        self.assertEqual([p["reason"] for p in info["plugins"] if p["name"] == '"a\n?'], ["not an ELF file"])
        self.assertEqual(len(info["cpu"]["features"] + info["cpu"]["lacks"]), 33)
        self.assertEqual(set(info["chosen"].values()), {k["name"] for k in info["kernels"] if k["chosen"]})

    def test_an_empty_plugin_folder_gives_right_results_and_a_warning(self):
        command = copy_of_build(self.folder, without="libkern_*")
        warning = f"kern: the built-in plugins are missing from {self.folder}/lib/kern, which makes kern"
        info, said = kern("info", "--json", command=command).split(warning)
        self.assertEqual((json.loads(info)["isa"], said), ("scalar", " tens of times slower\n"))
        self.assertIn("44 of 44 kernels are right", kern("check", "--seed", "1", command=command))
        self.assertIn(warning, kern("info", command=command, KERN_PLUGIN_PATH=FIXTURES / "libkern_good.so"))
        self.assertNotIn("kern: ", kern("info", command=command, KERN_PLUGIN_PATH=BUILD / "lib/kern"))

    def test_a_damaged_plugin_of_its_own_is_a_warning_and_a_lower_isa_is_none(self):
        command = copy_of_build(self.folder, without="libkern_*512*")
        self.assertNotIn(
            "kern: ", kern("info", command=command) + kern("info", "--isa", "scalar", command=command)
        )
        plugin = self.folder / "lib/kern/libkern_vector.so"
        os.truncate(plugin, 5000)
        (self.folder / "lib/kern/runtimes/python").mkdir()
        for arguments in ["info"], ["exec", "true"]:
            self.assertIn(f"kern: the plugin {plugin} cannot be used", kern(*arguments, command=command))
        self.assertNotIn("kern: ", kern("info", command=command, KERN_PLUGIN_PATH=BUILD / "lib/kern"))

    def test_check_names_each_wrong_kernel_and_goes_on(self):
        arguments = ("check", FIXTURES / "libkern_wrong.so", "--seed", "4")
        text = kern(*arguments, status=1)
        verdicts = {w[1]: w[0] for w in map(str.split, text.splitlines()) if w[1].startswith("wrong.")}
        self.assertEqual(
            verdicts,
            {
                "wrong.crashes": "CRASHED",
                "wrong.off_by_one": "FAILED",
                "wrong.reads_too_far": "CRASHED",
                "wrong.reads_too_early": "CRASHED",
                "wrong.writes_too_far": "CRASHED",
                "wrong.rmax": "ok",
            },
        )
        self.assertEqual(kern(*arguments, status=1), text)
        self.assertIn("not a kern plugin", kern("check", FIXTURES / "libkern_no_plugin.so", status=1))

    def test_check_finds_narrow_shapes_and_faults_that_small_cases_hide(self):
        plugin = FIXTURES / "libkern_narrow.so"
        text = kern("check", plugin, "--seed", "1", "--cases", "100", "--timeout", "3", status=1)
        self.assertRegex(text, r"ok +narrow.conformer +100 cases")
        self.assertRegex(text, r"ok +narrow.wide +100 cases")
        self.assertRegex(text, r"FAILED +narrow.odd .*untested; give it one with --shape")
        self.assertRegex(text, r"FAILED +narrow.wrong_when_large +output")
        self.assertRegex(text, r"FAILED +narrow.deep +it overran its stack")
        self.assertRegex(text, r"HUNG +narrow.endless")
        self.assertIn("1 of 1 kernels", kern("check", plugin, "--kernel", "*.odd", "--shape", "3x3x1237"))

    def test_info_explains_a_layer(self):
        layer = ("info", "--shape", "7x7x1024", "--taps", "3x3")
        self.assertRegex(
            kern(*layer),
            r"shape +dwconv f32 1x7x7x1024, kernel 3x3(.*\n)+path +\w+\.\w+\nreason +[A-Z].*\.\n",
        )
        warm, cold = (
            json.loads(kern(*layer, "--taps", "5", "--cache", c, "--json")) for c in ("warm", "cold")
        )
        self.assertEqual((warm["cache"], cold["cache"]), ("warm", "cold"))
        timed = ("bench", "dwconv", "--shape", "7x7x1024", "--taps", "5", "--no-peers", *QUICK, "--json")
        row = json.loads(kern(*timed, KERN_CACHE="warm"))["benchmarks"][0]
        self.assertEqual((row["label"], row["path"]), (warm["kernel"], warm["path"]))

    def test_output_that_cannot_be_written_is_a_failure(self):
        for argument in ("--help", "--version", "info"):
            with open("/dev/full", "w") as full:
                result = subprocess.run([BUILD / "bin/kern", argument], stdout=full, stderr=subprocess.PIPE)
            self.assertEqual(result.returncode, 1)

    def test_tune_keeps_a_link_and_the_mode_of_its_file(self):
        target, link = self.folder / "target", self.folder / "link"
        link.symlink_to("target")
        for state in ("warm", "cold"):
            kern("tune", "--output", link, "--shape", "8x8x8", "--cache", state, *QUICK)
            if state == "warm":
                target.chmod(0o640)
        self.assertTrue(link.is_symlink())
        self.assertEqual((target.stat().st_mode & 0o777, target.read_text()[:11]), (0o640, "kern-tuning"))

    def test_bench_times_a_strangers_plugin_and_refuses_a_wrong_one(self):
        rows = benchmarks("rmax", "--size", "100", "--plugin-path", FIXTURES / "libkern_good.so")
        self.assertLessEqual({"good.rmax", "scalar.rmax"}, {row["label"] for row in rows})
        wrong = ("--plugin-path", FIXTURES / "libkern_wrong.so", "--kernel", "wrong.off_by_one")
        failures = [
            subprocess.run(
                [BUILD / "bin/kern", "bench", "rmax", "--size", str(n), *QUICK, *wrong],
                capture_output=True,
                text=True,
                check=False,
            ).stderr
            for n in range(2, 9)
        ]
        self.assertIn("wrong.off_by_one is wrong", "".join(failures))

    def test_bench_speaks_google_benchmarks_schema(self):
        for line in (
            "dwconv --shape 9x7x24 --taps 5x3 --stride 2 --padding same --cache cold --align malloc",
            "dwconv --shape 9x7x24 --type s8 --scheme tflite --kernel all",
            "dwconv --shape 1x40x8 --taps 1x4 --padding causal --type u8 --multiplier 2 --batch 2",
            "pointwise --shape 3x3x8 --outputs 24",
            "pointwise --shape 3x3x8 --outputs 24 --type u8",
            "conv --shape 9x9x3 --outputs 8 --taps 3 --stride 2 --type s8",
            "product --shape 1x3x70 --outputs 41",
            "window --flush-denormals",
            "requantize --size 96 --channels 3",
            "mobilenet --kernel default --threads 1 --layers",
            "startup",
        ):
            rows = benchmarks(*line.split())
            self.assertEqual(len({row["name"] for row in rows}), len(rows))
            for row in rows:
                self.assertEqual((row["run_type"], row["time_unit"]), ("iteration", "ns"))
                self.assertGreater(min(row["real_time"], row["cpu_time"], row["iterations"]), 0)

    def test_peers_pass_the_check_of_dense_int8_layers_without_vnni(self):
        for line in ("pointwise --shape 5x5x32", "conv --shape 9x9x3 --taps 3"):
            arguments = (*line.split(), "--outputs", "16", "--type", "s8", *QUICK)
            self.assertIn("was verified", kern("bench", *arguments, DNNL_MAX_CPU_ISA="AVX2"))

    def test_tune_writes_a_file_that_loads(self):
        path = self.folder / "tuning"
        path.touch()
        kern("tune", "--output", path, "--shape", "8x8x32", "--stride", "2", *QUICK)
        self.assertEqual(list(self.folder.iterdir()), [path])
        entry = path.read_text().splitlines()[2].split()
        self.assertEqual(entry[:-1], ["dwconv", "f32", "32", "32", "3x3", "2x2", "1x1"])
        self.assertIn("1 entries in use", kern("info", KERN_TUNING=str(path)))
        dense = ("--shape", "8x8x3", "--outputs", "8", "--taps", "3", "--type", "s8")
        kern("tune", "--output", path, *dense, *QUICK)
        self.assertIn("\nconv s8 3 8 3x3 1x1 1x1 ", path.read_text())
        path.write_text(re.sub(r"(?m)^(conv s8 .*) \S+$", r"\1 scalar.conv", path.read_text()))
        self.assertIn("tuning file", kern("info", "--tuning", path, *dense))
        path.write_text(path.read_text().replace("cpu ", "cpu other"))
        self.assertIn("another CPU", kern("info", "--tuning", path))
        self.assertIn("cannot be written", kern("tune", "--output", self.folder / "no/file", status=1))

    def test_tune_loses_nothing_that_its_file_holds(self):
        path = self.folder / "tuning"

        def tune(channels, *options, status=0):
            return kern(
                "tune", "--output", path, "--shape", f"8x8x{channels}", *options, *QUICK, status=status
            )

        tune(8)
        kept = "# mine\r\nfuture 1 2 kernel\r\ndwconv f32 16 16 3x3 1x1 1x11 scalar.dwconv_f32\r\n"
        path.write_text(
            "\ufeff"
            + path.read_text().replace("end\n", f"{kept} dwconv  f32 16 16 3x3 1x1 1x1 old.one\n end # of it")
        )
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(tune, (8, 16, 24, 32)))
        self.assertIn(kept.encode(), path.read_bytes())
        self.assertIn("5 entries in use", kern("info", "--tuning", path))
        for content, words in (
            (path.read_text().replace("cpu ", "cpu other"), "another CPU"),
            ("notes", "line 1"),
        ):
            path.write_text(content)
            self.assertRegex(tune(8, status=1), f"(?s){words}.*--replace")
            self.assertEqual(path.read_text(), content)
            tune(8, "--replace")
            self.assertIn("1 entries in use", kern("info", "--tuning", path))


if __name__ == "__main__":
    unittest.main()
