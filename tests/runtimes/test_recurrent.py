"""LSTMs, lists and variables inside loops, beside LiteRT."""

import os
import sys
import unittest
from unittest import mock

import numpy as np
from kern_ctypes import KERN, listed
from recurrent_models import Lstm, list_model
from runner_models import (
    apply,
    assign_variable,
    choose,
    counting_model,
    like,
    read_variable,
    repeat,
    start_variables,
)
from tflite_writer import Writer, litert_function

sys.path.insert(0, os.environ["KERN_BUILD"] + "/python")
import libkern

ISAS = [p.name.decode() for p in listed(KERN.kern_plugin_at, None) if not p.skipped]


def on_every_isa(content, exact):
    for isa in ISAS:
        with mock.patch.dict(os.environ, KERN_ISA=isa):
            yield libkern.Model(content, 2, exact)  # threads get a context of their own, which reads that


class LstmTest(unittest.TestCase):
    def compare(self, form, seeds, exact_error, usual_error):
        for seed in range(seeds):
            lstm = Lstm(seed, form)
            inputs, litert = [lstm.values() for _ in range(3)], litert_function(lstm.content)
            expected = [litert([x])[0] for x in inputs]
            for exact, allowed in ((True, exact_error), (False, usual_error)):
                for model in on_every_isa(lstm.content, exact):
                    errors = np.abs(np.float64([model(x)[0] for x in inputs]) - expected)
                    self.assertLessEqual(*allowed(errors, np.abs(expected).max()), f"seed {seed}")

    def test_floats_in_every_form(self):
        self.compare("float32", 100, *[lambda errors, size: (errors.max(), 2e-4 * size)] * 2)

    def test_byte_weights_are_as_near_as_rounding_the_activations_allows(self):
        self.compare("dynamic", 60, *[lambda errors, size: (errors.mean(), 0.02 * size)] * 2)

    def test_integers_have_the_same_bits(self):
        self.compare("int8", 100, *[lambda errors, _: (errors.max(), 0)] * 2)

    def test_reset_and_a_longer_sequence(self):
        lstm = Lstm(2, "int8")
        axis = int(not lstm.w.graph.operators[0].builtinOptions.timeMajor)
        lstm.w.open_axes(lstm.x, axis)
        model, inputs = libkern.Model(lstm.w.finish([lstm.x], [lstm.y])), [lstm.values() for _ in range(3)]
        in_parts = np.concatenate([model(x)[0] for x in inputs], axis)
        model.reset()
        np.testing.assert_equal(model(np.concatenate(inputs, axis)), [in_parts])

    def test_what_does_not_fit_or_is_lacking_is_named(self):
        for form, change, words in (
            (
                "float32",
                lambda op: op.inputs.__setitem__(5, op.inputs[1]),
                "cannot join|recurrent weights must be",
            ),
            ("float32", lambda op: op.inputs.__setitem__(2, -1), "weights or bias are left out"),
            ("float32", lambda op: op.inputs.__setitem__(19, op.inputs[0]), "must be a variable"),
            ("int8", lambda op: setattr(op, "intermediates", None), "five intermediate tensors"),
            ("int8", lambda op: op.inputs.__setitem__(16, op.inputs[5]), "lacks: an INT8 LSTM with"),
        ):
            lstm = Lstm(1, form, is_plain=True)
            change(lstm.w.graph.operators[0])
            self.assertRaisesRegex(ValueError, words, libkern.Model, lstm.w.finish([lstm.x], [lstm.y]))


class ListTest(unittest.TestCase):
    def test_both_spellings_fill_a_list(self):
        x = np.random.default_rng(1).integers(0, 9, (70, 3)).astype(np.float32)
        for content in (list_model(70), list_model(70, uses_update=True)):
            np.testing.assert_equal(litert_function(content)([x]), [x.cumsum(0)])
            for skipped in ("", "tensor_lists"):
                with mock.patch.dict(os.environ, KERN_SKIP_PASSES=skipped):
                    np.testing.assert_equal(libkern.Model(content)(x), [x.cumsum(0)])

    def test_a_loop_that_updates_a_list_keeps_the_values_that_are_still_needed(self):
        def update(w, items, item, at):
            return apply(w, "DYNAMIC_UPDATE_SLICE", [items, item, at])

        def moved(w, at):
            return apply(w, "ADD", [at, w.constant(np.int32([1]))], options="Add")

        def in_place(w, items, other, item, at):
            return update(w, items, item, at), other, apply(w, "NEG", [item]), moved(w, at)

        def with_a_cast(w, items, other, item, at):
            return apply(w, "CAST", [update(w, items, item, at)]), other, item, moved(w, at)

        def passing_on_the_old_list(w, items, other, item, at):
            return update(w, items, item, at), items, item, moved(w, at)

        def reading_the_old_list_afterwards(w, items, other, item, at):
            new = update(w, items, item, at)
            return new, apply(w, "SUB", [new, items], options="Sub"), item, moved(w, at)

        def with_a_late_check(w, items, other, item, at):
            new = update(w, items, item, at)
            return new, other, apply(w, "GATHER", [other, at], (1,), options="Gather"), moved(w, at)

        def nested(w, *values):
            return repeat(w, w.constant(np.int32(2)), values, in_place)

        def model_of(turn, unrolled_turns=0):
            w = Writer()
            inputs = [w.tensor((), np.int32), w.tensor((9,), np.float32), w.tensor((9,), np.float32)]
            values = [*inputs[1:], w.constant(np.float32([50])), w.constant(np.int32([0]))]
            for _ in range(unrolled_turns):
                values = turn(w, *values)
            return w.finish(inputs, (values if unrolled_turns else repeat(w, inputs[0], values, turn))[:2])

        # The reference has no loop, since LiteRT's own overwrites an old list that is passed on.
        for turn in (
            in_place,
            with_a_cast,
            passing_on_the_old_list,
            reading_the_old_list_afterwards,
            with_a_late_check,
            nested,
        ):
            model = libkern.Model(model_of(turn))
            for count in (4, 0, 1, 3):
                with self.subTest(turn.__name__, turns=count):
                    inputs = [np.array(count, np.int32), *np.arange(18, dtype=np.float32).reshape(2, 9)]
                    expected = litert_function(model_of(turn, count))(inputs) if count else inputs[1:]
                    np.testing.assert_equal(model(*inputs), expected)
                    np.testing.assert_equal(inputs[1], np.arange(9))

    def test_an_update_moves_inside(self):
        w, random = Writer(), np.random.default_rng(1)
        inputs = [w.tensor((4, 5, 6), np.float32), w.tensor((2, 3, 6), np.float32), w.tensor((3,), np.int32)]
        content = w.finish(inputs, [apply(w, "DYNAMIC_UPDATE_SLICE", inputs)])
        for _ in range(20):
            values = [random.integers(-3, 8, t.shape).astype(t.dtype) for t in inputs]
            np.testing.assert_equal(libkern.Model(content)(*values), litert_function(content)(values))


class VariableTest(unittest.TestCase):
    def test_branches_and_loops_read_and_assign(self):
        ours, theirs = libkern.Model(counting_model()), litert_function(counting_model())
        for x, turns in ((1, 2), (-20, 0), (3, 5), (-1, 1)):
            inputs = [np.float32([x]), np.array(turns, np.int32)]
            np.testing.assert_equal(ours(*inputs), theirs(inputs))

    def test_a_handle_may_be_an_argument(self):
        w = Writer()
        start_variables(w, a=np.float32([1]))
        x, flag, indices = w.tensor((1,), np.float32), w.tensor((), bool), []
        for assigns in (True, False):
            branch = Writer(w)
            handle, [given] = branch.handle(), like(branch, [x])
            before = branch.operator("READ_VARIABLE", [handle], like(branch, [x])[0])
            if assigns:
                branch.operator("ASSIGN_VARIABLE", [handle, given], [])
            indices.append(branch.close([handle, given], [before]))
        y = w.operator(
            "IF",
            [flag, w.variable("a"), x],
            like(w, [x]),
            "If",
            thenSubgraphIndex=indices[0],
            elseSubgraphIndex=indices[1],
        )
        model = libkern.Model(w.finish([x, flag], y))
        seen = [
            model(np.float32([x]), np.array(flag))[0][0]
            for x, flag in ((5, False), (6, True), (7, False), (8, True))
        ]
        self.assertEqual(seen, [1, 1, 6, 6])

    def test_an_assignment_counts_although_the_branch_s_output_is_unused(self):
        w = Writer()
        start_variables(w, a=np.float32([1]))
        x, flag = w.tensor((1,), np.float32), w.tensor((), bool)
        choose(w, flag, x, lambda branch, y: assign_variable(branch, "a", y) or y, lambda branch, y: y)
        content = w.finish([x, flag], [read_variable(w, "a", (1,))])
        for outputs in (None, [f"#{w.graph.outputs[0]}"]):
            model = libkern.Model(content, outputs=outputs)
            self.assertEqual([model(np.float32([x]), np.array(x == 6))[0][0] for x in (5, 6, 7)], [1, 6, 6])
