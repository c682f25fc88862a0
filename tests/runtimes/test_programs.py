"""The calls that well-known programs make of an interpreter, on kern's and on LiteRT's. Each function follows
one program, and takes the module that it would import. They run on small models of the right form, and then
on the program's own if the zoo has it."""

import os
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert
from detector_models import detector
from random_graph import Graph, graph_of_every_layer
from recurrent_models import Lstm
from runner_models import apply, assign_variable, open_network, read_variable, start_variables, two_signatures
from tflite_writer import Writer

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
from libkern import UnsupportedError
from libkern import interpreter as kern

ZOO = Path(__file__).parents[3] / "shared/zoo/files"
GATHERED = Path(os.environ.get("KERN_ZOO", Path.home() / ".cache/kern-zoo"))
warnings.filterwarnings("ignore", ".*experimental_preserve_all_tensors")


def noise(shape, dtype=np.float32, seed=1):
    random = np.random.default_rng(seed)
    return (random.normal(0, 0.3, shape) if dtype == np.float32 else random.integers(0, 256, shape)).astype(
        dtype
    )


def frigate(module, path):
    interpreter = module.Interpreter(
        model_path=path, num_threads=3, experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    [given], outputs, seen = interpreter.get_input_details(), interpreter.get_output_details(), []
    for frame in range(2):
        interpreter.set_tensor(given["index"], noise(given["shape"], np.uint8, frame))
        interpreter.invoke()
        count = int(interpreter.tensor(outputs[3]["index"])()[0])
        seen += [interpreter.tensor(output["index"])()[0][:count].copy() for output in outputs[:3]]
    return seen


def pycoral(module, path):
    interpreter = module.Interpreter(
        model_path=path,
        experimental_delegates=None,
        experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()
    [given] = interpreter.get_input_details()
    interpreter.tensor(given["index"])()[0].fill(0)
    corner = interpreter.tensor(given["index"])()[0][: given["shape"][1] // 2 + 1]
    corner[...] = noise(corner.shape, np.uint8)
    del corner
    interpreter.invoke()
    signatures = interpreter._get_full_signature_list()
    indices = (
        next(iter(signatures.values()))["outputs"].values()
        if signatures
        else [d["index"] for d in interpreter.get_output_details()]
    )
    outputs = [interpreter.tensor(index)().flatten() for index in indices]
    count = int(next(y for y in outputs if y.size == 1)[0])
    return [given["quantization"], *(y[:count] for y in outputs)]


def open_wake_word(module, path):
    """Its first model starts at 1280 samples, and is resized whenever a clip has another length."""
    interpreter = module.Interpreter(model_path=path, num_threads=1)
    [given], [output], seen = interpreter.get_input_details(), interpreter.get_output_details(), []
    for length in (1280, 1760, 1280):
        shape = [1, length] if len(given["shape"]) == 2 else [1, length // 160, 8, 3]
        interpreter.resize_tensor_input(0, shape, strict=True)
        interpreter.allocate_tensors()
        interpreter.set_tensor(given["index"], noise(shape))
        interpreter.invoke()
        seen += [interpreter.get_tensor(output["index"]), interpreter.get_output_details()[0]["shape"]]
    return seen


def birdnet(module, path):
    """Its embeddings are the tensor before the output."""
    interpreter = module.Interpreter(model_path=path, num_threads=2, experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    [given], [output], seen = interpreter.get_input_details(), interpreter.get_output_details(), []
    for batch, index in ((1, output["index"]), (2, output["index"] - 1), (2, output["index"])):
        sample = noise((batch, *given["shape"][1:]))
        interpreter.resize_tensor_input(given["index"], [len(sample), *sample[0].shape])
        interpreter.allocate_tensors()
        interpreter.set_tensor(given["index"], np.array(sample, dtype="float32"))
        interpreter.invoke()
        seen.append(interpreter.get_tensor(index))
    return seen


def basic_pitch(module, path):
    runner = module.Interpreter(path).get_signature_runner()
    [(name, given)] = runner.get_input_details().items()
    outputs = runner(**{name: noise(given["shape"])})
    assert list(outputs) == list(runner.get_output_details()) == sorted(outputs)
    return list(outputs.values())


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.folder = tempfile.TemporaryDirectory()
        self.addCleanup(self.folder.cleanup)

    def replay(self, program, content, real_name):
        own = Path(self.folder.name) / "model.tflite"
        own.write_bytes(content)
        real = [*ZOO.glob(real_name), *GATHERED.glob(f"*/{real_name}")][:1]
        if not real:
            print(f"SKIPPED: {program.__name__} on {real_name}, since the zoo lacks it")
        for path in (own, *real):
            for ours, theirs in zip(program(kern, str(path)), program(litert, str(path)), strict=True):
                self.assertEqual(np.shape(ours), np.shape(theirs))
                np.testing.assert_allclose(ours, theirs, 0, 2e-3 * np.abs(theirs).max(), err_msg=str(path))

    def test_frigate(self):
        w, x, outputs = detector(4, np.uint8, max_classes_per_detection=1)
        self.replay(frigate, w.finish([x], outputs), "ssd-mobilenet-v1-u8.tflite")

    def test_pycoral(self):
        w, x, outputs = detector(4, np.uint8, max_classes_per_detection=1)
        w.signature("serving_default", {"images": x}, {f"output_{3 - i}": y for i, y in enumerate(outputs)})
        self.replay(pycoral, w.finish([x], outputs), "ssd-mobilenet-v1-u8.tflite")

    def test_open_wake_word(self):
        self.replay(open_wake_word, open_network()[1], "wake-word-mel.tflite")

    def test_birdnet(self):
        g = Graph(1, "float32")
        g.input((1, 12))
        weights = g.weights(g.inputs[0], (5, 12), 0)
        g.add("FULLY_CONNECTED", [g.add("TANH", g.inputs, (1, 12)), *weights], (1, 5), "FullyConnected")
        self.replay(birdnet, g.w.finish(g.inputs, g.made[-1:]), "birdnet.tflite")

    def test_basic_pitch(self):
        w = Writer()
        x = w.tensor((1, 9), np.float32)
        outputs = {"onset": apply(w, "EXP", [x]), "note": apply(w, "NEG", [x])}
        w.signature("serving_default", {"input_2": x}, outputs)
        self.replay(basic_pitch, w.finish([x], list(outputs.values())), "basic-pitch.tflite")


def use_state_at_random(interpreter, lstm, time_axis, seed):
    """Gives the output and the state after each of some calls."""
    random, shape = np.random.default_rng(seed), list(lstm.x.shape)
    variables = lstm.state.index, lstm.state.index + 1
    for action in random.integers(0, 7, 30):
        index = int(random.choice(variables))
        values = interpreter.get_tensor(index)
        values[...] = random.uniform(-1, 1, values.shape) * (1 if values.dtype == np.float32 else 99)
        if action == 0:
            interpreter.tensor(index)()[0] = values[0]
        elif action == 1:
            interpreter.set_tensor(index, values)
        elif action == 2:
            interpreter.reset_all_variables()
        elif action == 3:
            shape[time_axis] = int(random.integers(1, 4))
            interpreter.resize_tensor_input(lstm.x.index, shape)
        interpreter.allocate_tensors()
        interpreter.set_tensor(lstm.x.index, random.uniform(-2, 2, shape).astype(lstm.x.dtype))
        interpreter.invoke()
        yield from map(interpreter.get_tensor, (lstm.y.index, *variables))


class InterpreterTest(unittest.TestCase):
    def both(self, content, **options):
        return [module.Interpreter(model_content=content, **options) for module in (kern, litert)]

    def test_every_tensor_s_details(self):
        for content in (
            graph_of_every_layer("int8").finish()[0],
            Lstm(1, "int8").content,
            two_signatures(True),
        ):
            ours, theirs = self.both(content)
            self.assertEqual(ours.num_subgraphs(), theirs.num_subgraphs())
            for graph in range(ours.num_subgraphs()):
                for our, their in zip(
                    ours.get_tensor_details(graph), theirs.get_tensor_details(graph), strict=True
                ):
                    np.testing.assert_equal(our, their | {"sparsity_parameters": {}})
            self.assertRaises(ValueError, ours.get_tensor_details, ours.num_subgraphs())

    def test_signatures_of_several_graphs_take_any_size(self):
        ours, theirs = self.both(two_signatures())
        self.assertEqual(list(ours.get_signature_list().items()), list(theirs.get_signature_list().items()))
        for key, size in (("first", 3), ("second", 4), ("first", 1)):
            a, b = (each.get_signature_runner(key) for each in (ours, theirs))
            np.testing.assert_allclose(a(x=noise(size))["y"], b(x=noise(size))["y"], 1e-6)
            np.testing.assert_equal(a.get_output_details(), b.get_output_details())
        for each in (ours, theirs):
            for mistake in (each.get_signature_runner, each.get_signature_runner("first")):
                self.assertRaises(ValueError, mistake)

    def test_signatures_that_share_a_variable_are_refused(self):
        interpreter = kern.Interpreter(model_content=two_signatures(True))
        interpreter.allocate_tensors()
        interpreter.invoke()
        with self.assertRaisesRegex(UnsupportedError, "several signatures share"):
            interpreter.get_signature_runner("first")(x=noise(1))

    def test_state_is_preserved_shown_and_reset(self):
        lstm, seen = Lstm(1, "float32", is_plain=True), []
        content, weights = (
            lstm.w.finish([lstm.x], [apply(lstm.w, "NEG", [lstm.y])]),
            lstm.w.graph.operators[0].inputs[1],
        )
        for interpreter in self.both(content, experimental_preserve_all_tensors=True):
            interpreter.allocate_tensors()
            seen.append([])
            for run in range(4):
                if run == 2:
                    interpreter.reset_all_variables()
                interpreter.set_tensor(lstm.x.index, noise(lstm.x.shape, seed=run))
                interpreter.invoke()
                seen[-1] += [interpreter.get_tensor(i) for i in (lstm.y.index, lstm.state.index, weights)]
        for ours, theirs in zip(*seen, strict=True):
            np.testing.assert_allclose(ours, theirs, 0, 1e-5)
        interpreter = kern.Interpreter(model_content=content)
        interpreter.allocate_tensors()
        interpreter.invoke()
        self.assertRaisesRegex(ValueError, "preserve_all_tensors", interpreter.get_tensor, lstm.y.index)

    def test_resource_variables_outlast_resizing_and_resetting(self):
        w = Writer()
        start_variables(w, total=np.float32(0))
        x = w.tensor((2,), np.float32)
        y = apply(
            w, "ADD", [read_variable(w, "total", ()), apply(w, "SUM", [x, w.constant(np.int32([0]))], ())]
        )
        assign_variable(w, "total", y)
        w.signature("serving_default", {"x": x}, {"y": y})
        for interpreter in self.both(w.finish([x], [y])):
            runner, totals = interpreter.get_signature_runner(), []
            for length in (2, 2, 3, 3, 2):
                totals.append(runner(x=np.ones(length, np.float32))["y"])
                interpreter.reset_all_variables()
            self.assertEqual(totals, [2, 4, 7, 10, 12])

    def test_an_lstm_s_state_can_be_written_and_starts_afresh_after_a_resize(self):
        for seed, form in enumerate(("float32", "int8") * 3):
            lstm, seen = Lstm(seed, form, is_plain=True), []
            time = 0 if lstm.is_time_major else 1
            lstm.w.graph.tensors[0].shapeSignature = [
                -1 if axis == time and seed > 1 else n for axis, n in enumerate(lstm.x.shape)
            ]
            content = lstm.w.finish([lstm.x], [lstm.y])
            for interpreter in self.both(
                content, experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
            ):
                interpreter.allocate_tensors()
                seen.append(list(use_state_at_random(interpreter, lstm, time, seed)))
            for ours, theirs in zip(*seen, strict=True):
                np.testing.assert_allclose(ours, theirs, 0, 1e-5, strict=True)

    def test_views_that_are_held_stay_current(self):
        interpreter = kern.Interpreter(model_content=two_signatures())
        interpreter.allocate_tensors()
        x, y = interpreter.tensor(0)(), interpreter.tensor(1)()
        for value in (1, 2):
            x[0] = value
            interpreter.invoke()
            self.assertEqual(y[0], -value)
        interpreter.set_tensor(0, np.float32([7]))
        self.assertEqual(x[0], 7)

    def test_a_file_that_changes_later_changes_nothing(self):
        with tempfile.NamedTemporaryFile() as file:
            file.write(two_signatures())
            file.flush()
            interpreter = kern.Interpreter(file.name)
        np.testing.assert_equal(
            interpreter.get_signature_runner("second")(x=np.float32([1, 2])), {"y": [-1, -2]}
        )

    def test_a_delegate_is_refused_as_absent_hardware_is(self):
        self.assertRaisesRegex(
            ValueError, "libedgetpu.so.1.0: kern runs on the CPU", kern.load_delegate, "libedgetpu.so.1.0", {}
        )

    def test_other_packages_get_kern(self):
        program = """if True:
            import libkern
            libkern.replace_runtimes()
            libkern.replace_runtimes()
            import tflite_runtime.interpreter as first
            from ai_edge_litert import interpreter as second, schema_py_generated
            from tflite_runtime.interpreter import Interpreter, load_delegate
            assert first is second and Interpreter is libkern.Interpreter
            assert "LiteRt" not in open("/proc/self/maps").read()"""
        subprocess.run(
            [sys.executable, "-B", "-c", program],
            env={"PYTHONPATH": os.environ["KERN_BUILD"] + "/python"},
            check=True,
        )
