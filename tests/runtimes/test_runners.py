"""Open axes, state, branches, loops and names, through the Python package and beside LiteRT."""

import os
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from ai_edge_litert import interpreter as litert
from random_graph import Graph, random_graph
from runner_models import (
    apply,
    apply_if,
    assign_variable,
    like,
    open_network,
    read_variable,
    repeat,
    start_variables,
    stream_model,
)
from tflite_writer import Writer, litert_function

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern

ZOO = Path(__file__).parents[3] / "shared/zoo/files"
RANDOM = np.random.default_rng(1)


def assert_close(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype), (a.shape, a.dtype, b.shape, b.dtype)
        if a.dtype == np.float32:
            np.testing.assert_allclose(a, b, 0, 1e-5 * np.abs(b).max(initial=1))
        else:
            np.testing.assert_array_equal(a, b)


def floats(*shape):
    return RANDOM.normal(0, 1, shape).astype(np.float32)


class OpenAxesTest(unittest.TestCase):
    def test_any_size_gives_litert_s_results(self):
        for dtype, threads in (("float32", 1), ("int8", 2), ("uint8", 1)):
            g, content = open_network(dtype)
            model, reference = libkern.Model(content, threads, exact=True), litert_function(content)
            self.assertEqual(model.inputs[0].open_axes, (0, 1, 2))
            sizes = [
                (1, 8, 8),
                (1, 1, 1),
                (3, 201, 158),
                *RANDOM.integers(1, [3, 30, 30], (45, 3)),
                (1, 1, 1),
            ]
            for size in sizes:
                x = g.values((*size, 3))
                assert_close(model(x), reference([x]))

    def test_a_fixed_axis_is_refused_unless_the_model_is_loaded_for_it(self):
        for seed in range(40):
            g = Graph(seed, "float32")
            g.input((1, 6, 5, 4))
            for layer in (Graph.conv, Graph.depthwise, Graph.pool, Graph.relu, Graph.fully_connected):
                layer(g, g.images[-1])
            content, x = g.finish()[0], floats(3, 6, 5, 4)
            self.assertRaisesRegex(ValueError, r"shape \(1, 6, 5, 4\), not", libkern.Model(content), x)
            assert_close(libkern.Model(content, input_shapes=[x.shape])(x), litert_function(content)([x]))

    def test_a_stored_size_may_be_a_placeholder_that_cannot_run(self):
        g = Graph(1, "float32")
        g.input((1, 1, 1, 2))
        x = g.w.open_axes(g.inputs[0], 1, 2)
        g.add(
            "CONV_2D",
            [x, *g.weights(x, (3, 5, 5, 2), 0)],
            (1, 1, 1, 3),
            "Conv2D",
            padding=1,
            strideW=1,
            strideH=1,
        )
        content = g.finish()[0]
        model, x = libkern.Model(content), floats(1, 9, 6, 2)
        self.assertRaisesRegex(ValueError, "CONV_2D.*reaches over 5", model, floats(1, 1, 1, 2))
        assert_close(model(x), litert_function(content)([x]))

    def test_many_threads_plan_at_once(self):
        g, content = open_network("int8")
        inputs = [g.values((1, side, 41 - side, 3)) for side in range(1, 41)]
        expected = [libkern.Model(content, input_shapes=[x.shape])(x) for x in inputs]
        with ThreadPoolExecutor(4) as pool:
            np.testing.assert_equal(list(pool.map(libkern.Model(content), inputs * 3)), expected * 3)

    def test_real_models_take_a_batch(self):
        if not ZOO.is_dir():
            print(f"SKIPPED: real models with open axes, since {ZOO} is absent")
            self.skipTest("no zoo")
        model, x = libkern.Model(ZOO / "anomaly-f32-batch.tflite"), floats(19, 640)
        assert_close(model(x), litert_function((ZOO / "anomaly-f32-batch.tflite").read_bytes())([x]))
        model, x = libkern.Model(ZOO / "embedder-dynamic.tflite"), RANDOM.random((3, 96, 96, 3), np.float32)
        np.testing.assert_equal(model.run({"keras_layer_input": x})["keras_layer"][2:], model(x[2:])[0])


class ValuesTest(unittest.TestCase):
    def test_parameters_that_are_inputs_give_what_constants_do(self):
        """In random graphs, every list of integers that LiteRT lets vary becomes an input."""
        varied = 0
        for seed in range(200):
            g = random_graph(seed, ("float32", "int8")[seed % 2])
            content, outputs = g.finish()
            inputs, tensors = [g.values(t.shape) for t in g.inputs], g.w.graph.tensors
            expected = libkern.Model(content)(*inputs)
            for index, t in enumerate(tensors):
                if t.buffer and t.type == 2 and t.quantization is None and len(inputs) < 99:
                    inputs.append(g.w.model.buffers[t.buffer].data.view(np.int32).reshape(t.shape))
                    g.inputs.append(mock.Mock(index=index))
                    varied += 1
            model = libkern.Model(g.w.finish(g.inputs, outputs))
            for _ in range(2):
                np.testing.assert_equal(model(*inputs), expected, f"seed {seed}")
        self.assertGreater(varied, 500)

    def test_a_computed_size_gets_a_plan_for_each_value(self):
        w = Writer()
        x = w.open_axes(w.tensor((5,), np.float32), 0)
        positive = apply(
            w, "CAST", [apply(w, "GREATER", [x, w.constant(np.float32(0))], dtype=bool)], dtype=np.int32
        )
        count = apply(w, "SUM", [positive, w.constant(np.int32([0]))], (1,), options="Reducer", keepDims=True)
        dims = apply(w, "SHAPE", [x], (1,), np.int32, "Shape", outType=2)
        head = apply(w, "SLICE", [x, w.constant(np.int32([0])), count])
        content = w.finish([x], [apply(w, "TILE", [head, dims]), count, x])
        model = libkern.Model(content)
        for length in RANDOM.integers(1, 70, 200):
            x = floats(length)
            np.testing.assert_equal(model(x), [np.tile(x[: (x > 0).sum()], length), [(x > 0).sum()], x])

    def test_a_bad_index_or_divisor_fails_the_run_and_the_next_one_works(self):
        w = Writer()
        index = w.tensor((2,), np.int32)
        found = apply(w, "GATHER", [w.constant(np.int32([0, 5, 7])), index], (2,), options="Gather")
        model = libkern.Model(
            w.finish([index], [apply(w, "DIV", [w.constant(np.int32(70)), found], (2,), options="Div")])
        )
        for bad, words in (
            ([1, 3], "GATHER.*index 3 of 3"),
            ([-1, 1], "index -1 of 3"),
            ([2, 0], "DIV.*divides by 0"),
        ):
            self.assertRaisesRegex(ValueError, words, model, np.int32(bad))
        np.testing.assert_equal(model(np.int32([2, 1])), [[10, 14]])

    def test_a_bad_tuple_row_or_exponent_fails_the_run(self):
        for name, shape, bad, words in (
            ("GATHER_ND", (2,), [1, 3], "takes index 3 of 3"),
            ("GATHER_ND", (2,), [-1, 0], "takes index -1 of 2"),
            ("EMBEDDING_LOOKUP", (1,), [2], "takes index 2 of 2"),
            ("POW", (1,), [-1], "negative power"),
        ):
            w = Writer()
            given, table = w.tensor(shape, np.int32), w.constant(np.ones((2, 3), np.int32))
            y = apply(w, name, [table, given][:: -1 if name == "EMBEDDING_LOOKUP" else 1])
            model = libkern.Model(w.finish([given], [y]))
            self.assertRaisesRegex(ValueError, words, model, np.int32(bad))
            self.assertEqual(model(np.ones(shape, np.int32))[0].min(), 1)

    def test_reducing_nothing_gives_the_identity(self):
        for name in ("SUM", "REDUCE_PROD", "REDUCE_MIN", "REDUCE_MAX"):
            for dtype in (np.float32, np.int32, np.int64):
                w = Writer()
                x = w.open_axes(w.tensor((1, 3), dtype), 0)
                content = w.finish(
                    [x], [apply(w, name, [x, w.constant(np.int32([0]))], (3,), options="Reducer")]
                )
                empty = np.zeros((0, 3), dtype)
                np.testing.assert_equal(libkern.Model(content)(empty), litert_function(content)([empty]))


class StateTest(unittest.TestCase):
    def test_state_loops_and_branches_follow_litert(self):
        model, reference = libkern.Model(stream_model()), litert_function(stream_model())
        self.assertTrue(model.has_state)
        for _ in range(60):
            inputs = [floats(4), np.int32(RANDOM.integers(3)), np.int32(RANDOM.integers(5))]
            assert_close(model(*inputs), reference(inputs))

    def test_reset_and_copy_start_afresh(self):
        model, inputs = libkern.Model(stream_model()), (np.ones(4, np.float32), np.int32(1), np.int32(0))
        model(*inputs)
        twin = model.copy()
        np.testing.assert_equal([twin(*inputs), model(*inputs)], [[[11, 12, 13, 14]], [[21, 22, 23, 24]]])
        model.reset()
        np.testing.assert_equal([twin(*inputs), model(*inputs)], [[[21, 22, 23, 24]], [[11, 12, 13, 14]]])

    def test_calls_from_many_threads_take_turns(self):
        model = libkern.Model(stream_model())
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda _: model(np.ones(4, np.float32), np.int32(0), np.int32(0)), range(400))
            self.assertEqual(sorted(y[0][0] for y in results), list(range(2, 402)))

    def test_state_may_grow_and_variables_may_trade_values(self):
        w = Writer()
        start_variables(w, a=np.float32([1]), b=np.float32([2, 3]))
        x, a, b = w.tensor((1,), np.float32), read_variable(w, "a", (1,)), read_variable(w, "b", (2,))
        assign_variable(w, "a", b)
        assign_variable(w, "b", apply(w, "CONCATENATION", [a, x], (2,), options="Concatenation"))
        model, a, b = libkern.Model(w.finish([x], [a, read_variable(w, "a", (2,))])), [1], [2, 3]
        for turn in range(40):
            np.testing.assert_equal(model(np.float32([turn])), [a, b])
            a, b = b, [*a, turn]

    def test_a_variable_that_never_changes_may_be_weights(self):
        w, weights = Writer(), floats(3, 4)
        start_variables(w, weights=weights)
        x = w.tensor((2, 4), np.float32)
        y = apply(
            w, "FULLY_CONNECTED", [x, read_variable(w, "weights", (3, 4))], (2, 3), options="FullyConnected"
        )
        model, x = libkern.Model(w.finish([x], [y])), floats(2, 4)
        self.assertFalse(model.has_state)
        assert_close(model(x), [x @ weights.T])

    def test_what_cannot_be_kept_right_is_refused(self):
        w = Writer()
        self.assertRaisesRegex(
            ValueError, "no value yet", libkern.Model, w.finish([], [read_variable(w, "a", (1,))])
        )
        w = Writer()
        start_variables(w, a=np.float32([1]), b=np.float32([2]))
        flag = w.tensor((), bool)
        either = apply(w, "SELECT", [flag, w.variable("a"), w.variable("b")], (), np.int32)
        content = w.finish([flag], [w.operator("READ_VARIABLE", [either], w.tensor((1,), np.float32))])
        self.assertRaisesRegex(libkern.UnsupportedError, "only a run can choose", libkern.Model, content)


class LoopTest(unittest.TestCase):
    def test_values_may_trade_places_grow_and_pass_through_nested_loops(self):
        def outer(body, a, b, fixed, turns):
            [a] = repeat(body, turns, [a], lambda inner, a: [apply(inner, "NEG", [a])])
            return [b, apply(body, "CONCATENATION", [a, fixed], options="Concatenation"), fixed, turns]

        w = Writer()
        inputs = [*(w.tensor((1,), np.float32) for _ in range(3)), w.tensor((), np.int32)]
        model = libkern.Model(w.finish(inputs, repeat(w, inputs[3], inputs, outer)))
        for turns in (5, 0, 1, 8, 5):
            a, b = np.float32([1]), np.float32([2])
            found = model(a, b, np.float32([3]), np.int32(turns))
            for _ in range(turns):
                a, b = b, np.float32([*a * (-1) ** turns, 3])
            np.testing.assert_equal(found, [a, b, [3], turns])

    def test_a_loop_ends_at_its_limit(self):
        model = libkern.Model(stream_model(), max_turns=10)
        self.assertRaisesRegex(
            ValueError, "WHILE.*limit of 10 turns", model, floats(4), np.int32(0), np.int32(10)
        )
        np.testing.assert_equal(model(np.zeros(4, np.float32), np.int32(0), np.int32(0)), [[1, 2, 3, 4]])

    def test_graphs_that_call_themselves_or_lie_too_deep_or_do_not_fit_are_refused(self):
        def chain(length, last):
            writers = [w := Writer(), *(Writer(w) for _ in range(length))]
            for w in writers:
                [x], callee = like(w, [mock.Mock(shape=(1,), dtype=np.float32)]), w.index + 1
                if w is writers[-1]:
                    w.close([x], [last(w, x)])
                else:
                    w.close([x], [apply_if(w, w.constant(np.array(True)), x, callee, callee)])
            return writers[0].finish([mock.Mock(index=0)], [mock.Mock(index=writers[0].graph.outputs[0])])

        np.testing.assert_equal(libkern.Model(chain(16, lambda w, x: x))(np.float32([7])), [[7]])
        for length, last, words in (
            (17, lambda w, x: x, "limit of 16 deep"),
            (2, lambda w, x: apply_if(w, w.constant(np.array(True)), x, 1, 1), "calls itself"),
            (1, lambda w, x: apply(w, "CAST", [x], dtype=np.int32), "is FLOAT32, but .* is INT32"),
        ):
            self.assertRaisesRegex(ValueError, words, libkern.Model, chain(length, last))


class NamesTest(unittest.TestCase):
    def setUp(self):
        first = Writer()
        second = Writer(first)
        for w, name, operator in ((second, "product", "MUL"), (first, "difference", "SUB")):
            a, b = w.tensor((2,), np.float32), w.tensor((2,), np.float32)
            inner = apply(w, operator, [a, b], options=operator.title())
            y = apply(w, "NEG", [inner])
            w.close([a, b], [y])
            w.signature(name, {"right": b, "left": a}, {"result": y})
        self.first, self.content = first, first.finish([a, b], [y])
        self.inputs = {"left": np.float32([5, 7]), "right": np.float32([2, 3])}

    def test_signatures_choose_the_graph_and_name_its_tensors(self):
        reference = litert.Interpreter(model_content=self.content)
        for name in ("product", "difference"):
            np.testing.assert_equal(
                libkern.Model(self.content, signature=name).run(self.inputs),
                reference.get_signature_runner(name)(**self.inputs),
            )
        model = libkern.Model(self.content)
        self.assertEqual(model.signatures, ("product", "difference"))
        np.testing.assert_equal(
            model.run({"t0": self.inputs["left"], "right": self.inputs["right"]}), {"result": [-3, -4]}
        )
        self.assertRaisesRegex(ValueError, "inputs are .'left', 'right'.", model.run, {"left": 1})
        self.assertRaisesRegex(
            ValueError,
            'no signature "sum"; it has "product", "diff',
            libkern.Model,
            self.content,
            signature="sum",
        )

    def test_any_tensor_may_be_an_output(self):
        model = libkern.Model(self.content, outputs=["t2", "result", "#0", "t2"])
        np.testing.assert_equal(model(*self.inputs.values()), [[3, 4], [-3, -4], [5, 7], [3, 4]])
        for name, words in (("t9", 'no tensor "t9"'), ("#4", "tensor 4, but has 4")):
            self.assertRaisesRegex(ValueError, words, libkern.Model, self.content, outputs=[name])

    def test_what_the_wanted_outputs_do_not_need_may_be_unsupported(self):
        w = Writer()
        x = w.tensor((2,), np.float32)
        content = w.finish([x], [apply(w, "STABLEHLO_ADD", [apply(w, "NEG", [x])])])
        self.assertRaises(libkern.UnsupportedError, libkern.Model, content)
        np.testing.assert_equal(libkern.Model(content, outputs=["t1"])(np.float32([1, 2])), [[-1, -2]])


class InterpreterTest(unittest.TestCase):
    def test_resizing_and_inner_tensors_are_as_in_litert(self):
        g, open_content = open_network()
        g.w.graph.tensors[0].shapeSignature = None
        inner = g.made[1].index
        for content in (open_content, g.w.finish(g.inputs, g.made[-1:])):
            seen = []
            for module in (libkern.interpreter, litert):
                interpreter, results = (
                    module.Interpreter(model_content=content, experimental_preserve_all_tensors=True),
                    [],
                )
                for shape in ((2, 9, 5, 3), (1, 8, 8, 3), (1, 3, 20, 3)):
                    interpreter.resize_tensor_input(0, shape)
                    self.assertRaises(RuntimeError, interpreter.invoke)
                    interpreter.allocate_tensors()
                    interpreter.set_tensor(
                        0, np.sin(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)
                    )
                    interpreter.invoke()
                    interpreter.set_tensor(0, np.zeros(shape, np.float32))
                    [output] = interpreter.get_output_details()
                    results += [
                        interpreter.get_tensor(output["index"]),
                        interpreter.get_tensor(inner),
                        output["shape"],
                    ]
                self.assertRaises(RuntimeError, interpreter.resize_tensor_input, 0, (1, 8, 8, 4), strict=True)
                seen.append(results)
            assert_close(*seen)

    def test_output_shapes_are_known_once_tensors_are_allocated(self):
        interpreter = libkern.Interpreter(model_content=open_network()[1])
        interpreter.resize_tensor_input(0, (2, 9, 5, 3), strict=True)
        interpreter.allocate_tensors()
        [details] = interpreter.get_output_details()
        self.assertEqual(
            (details["shape"].tolist(), details["shape_signature"].tolist()), ([2, 9, 5, 3], [-1, -1, -1, 3])
        )
