"""libkern.Model."""

import gc
import os
import pickle
import signal
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import libkern
import numpy as np
import pytest
from conftest import FIXTURES

FLOAT_MODEL = FIXTURES / "every-block-f32/model.tflite"


@pytest.mark.parametrize("threads", [1, 3, "auto"])
def test_gives_the_reference_results(folder, threads):
    [y] = libkern.Model(folder / "model.tflite", threads, exact=True)(np.load(folder / "input.npy"))
    expected = np.load(folder / "output0.npy")
    assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(y, expected, 0, 1e-4 * np.abs(expected).max() if y.dtype == np.float32 else 0)


def test_loads_from_text_paths_and_from_bytes(folder):
    path, x = folder / "model.tflite", np.load(folder / "input.npy")
    content = path.read_bytes()
    for source in (str(path), content, bytearray(content), memoryview(content)):
        np.testing.assert_array_equal(libkern.Model(source)(x), libkern.Model(path)(x))


def test_lists_its_inputs_and_outputs(folder):
    model = libkern.Model(folder / "model.tflite")
    for [info], file in ((model.inputs, "input.npy"), (model.outputs, "output0.npy")):
        array = np.load(folder / file)
        assert (info.shape, info.dtype, info.scale > 0) == (array.shape, array.dtype, array.itemsize == 1)
        assert str(list(info.shape)) in repr(model)


def test_takes_strided_unaligned_and_read_only_arrays(folder):
    model, x = libkern.Model(folder / "model.tflite"), np.load(folder / "input.npy")
    unaligned = np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    read_only = np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)
    for form in (np.asfortranarray(x), np.repeat(x, 2, -1)[..., ::2], unaligned, read_only):
        np.testing.assert_array_equal(model(form), model(x))


def test_outputs_belong_to_the_caller():
    model, x = libkern.Model(FLOAT_MODEL), np.load(FLOAT_MODEL.with_name("input.npy"))
    [first] = model(x)
    kept = first.copy()
    assert not np.array_equal(model(-x)[0], kept)
    np.testing.assert_array_equal(first, kept)


def test_a_contiguous_input_is_not_copied():
    model, x = libkern.Model(FLOAT_MODEL), np.load(FLOAT_MODEL.with_name("input.npy"))

    def peak_bytes(array):
        tracemalloc.start()
        model(array)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    model(x)  # makes the workspace
    assert peak_bytes(np.asfortranarray(x)) - peak_bytes(x) >= x.nbytes


def test_errors_name_what_was_expected():
    model, x = libkern.Model(FLOAT_MODEL), np.load(FLOAT_MODEL.with_name("input.npy"))
    with pytest.raises(TypeError, match="must be float32, not float64"):
        model(x.astype(np.float64))
    with pytest.raises(ValueError, match=rf"must have the shape .{x.shape[0]}, {x.shape[1]}, "):
        model(x[0])
    with pytest.raises(TypeError, match="takes 1 input"):
        model(x, x)
    with pytest.raises(FileNotFoundError):
        libkern.Model(FIXTURES / "absent.tflite")
    with pytest.raises(ValueError, match="TFL3|tflite|TFLite"):
        libkern.Model(b"this is some other file")
    with pytest.raises(TypeError, match="a path or bytes, not int"):
        libkern.Model(3)
    with pytest.raises(ValueError, match="threads.* from 1 to 1024, not 0"):
        libkern.Model(FLOAT_MODEL, threads=0)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(model)


@pytest.mark.parametrize("threads", [1, 2])
def test_many_threads_share_one_model(threads, random):
    model = libkern.Model(FLOAT_MODEL, threads)
    inputs = [random.random(model.inputs[0].shape, np.float32) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(model, inputs * 50)), [model(x) for x in inputs] * 50)


def test_a_call_releases_the_gil():
    """With so long a switch interval, the other thread runs only if this one gives the GIL up."""
    model, x = libkern.Model(FLOAT_MODEL), np.load(FLOAT_MODEL.with_name("input.npy"))
    go, ran, interval = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    model(x)
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(model(x) and ran for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def thread_count():
    return len(os.listdir("/proc/self/task"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_each_model_has_threads_of_its_own_also_after_a_fork():
    def threads_gained():
        before = thread_count()
        models.append(libkern.Model(FLOAT_MODEL, threads=3))
        return thread_count() - before

    models = []
    assert [threads_gained(), threads_gained()] == [2, 2]
    child = os.fork()
    if child == 0:
        os._exit(threads_gained())
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_can_use_what_has_state_though_a_thread_was_running_it_at_the_fork():
    folder = FLOAT_MODEL.parents[1] / "lstm-f32"
    stream = libkern.Stream(np.ones((64, 1, 3), np.float32))
    for use, x in (
        (libkern.Model(folder / "model.tflite"), np.load(folder / "input.npy")),
        (stream, np.ones((4000, 64), np.float32)),
    ):
        is_done = threading.Event()

        def keep_busy(use=use, x=x, is_done=is_done):
            while not is_done.is_set():
                use(x)

        thread = threading.Thread(target=keep_busy)
        thread.start()
        try:
            for _ in range(10):
                if (child := os.fork()) == 0:
                    signal.alarm(10)
                    use(x)
                    os._exit(0)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            is_done.set()
            thread.join()


def test_calls_keep_no_references():
    model, x = libkern.Model(FLOAT_MODEL), np.load(FLOAT_MODEL.with_name("input.npy"))
    strided, wrong = np.asfortranarray(x), x.astype(np.int32)

    def call_in_every_way():
        outputs = model(x) + model(strided) + model.copy()(x)
        with pytest.raises(TypeError):
            model(wrong)
        return [weakref.ref(y) for y in outputs]

    counts = [sys.getrefcount(kept) for kept in (model, x, strided, wrong)]
    outputs = call_in_every_way()
    gc.collect()
    assert [y() for y in outputs] == [None] * 3
    assert [sys.getrefcount(kept) for kept in (model, x, strided, wrong)] == counts


def test_other_byte_orders_and_keywords_are_refused():
    model, x = libkern.Model(FLOAT_MODEL), np.load(FLOAT_MODEL.with_name("input.npy"))
    with pytest.raises(TypeError, match="must be float32"):
        model(x.astype(x.dtype.newbyteorder()))
    with pytest.raises(TypeError, match="by name"):
        model(input=x)
