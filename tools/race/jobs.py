"""Whole jobs, whose shapes change at every call, in ONNX Runtime, in kern and in its fast mode."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import libkern
import numpy as np
from chart import duration
from lineup import FLOAT_TOLERANCE
from numpy.typing import NDArray
from runtimes import onnxruntime_session
from trained import MINILM, MOONSHINE

Array = NDArray[Any]
Run = Callable[[dict[str, Array]], dict[str, Array]]
Job = Callable[..., Iterator[Array]]  # takes a Run for each of its models, and yields what is compared
ROUNDS = 2


def search(encoder: Run) -> Iterator[Array]:
    """Embeds two batches of passages, and then 40 queries."""
    random = np.random.default_rng(1)
    for shape in (8, 90), (8, 141), *((1, length) for length in random.integers(4, 48, 40)):
        ids = random.integers(1000, 5000, shape)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        yield encoder(feed)["last_hidden_state"].mean(1)


def speech(encoder: Run, decoder: Run) -> Iterator[Array]:
    """Decodes six tokens for each second of three sounds. They are given, so that all do the same work."""
    random, layers, heads, depth = np.random.default_rng(1), 6, 8, 36
    for seconds in 2, 9, 4:
        samples = random.normal(0, 0.1, (1, 16000 * seconds)).astype(np.float32)
        feed = {"encoder_hidden_states": encoder({"input_values": samples})["last_hidden_state"]}
        caches = [
            f"{i}.{side}.{part}"
            for i in range(layers)
            for side in ("decoder", "encoder")
            for part in ("key", "value")
        ]
        feed |= {f"past_key_values.{name}": np.zeros((1, heads, 0, depth), np.float32) for name in caches}
        for place, token in enumerate(random.integers(1000, 5000, (6 * seconds, 1, 1))):
            outputs = decoder(feed | {"input_ids": token, "use_cache_branch": np.array([place > 0])})
            feed |= {f"past_key_values.{name}": outputs[f"present.{name}"] for name in caches}
            caches = [name for name in caches if "decoder" in name]  # the sound's are computed once
            yield outputs["logits"]


def in_onnxruntime(path: Path, threads: int) -> Run:
    session = onnxruntime_session(path, threads)
    names = [y.name for y in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(None, feed), strict=True))


def timed(job: Job, runs: list[Run]) -> tuple[float, Array]:
    start = time.perf_counter()
    results = list(job(*runs))
    return time.perf_counter() - start, np.concatenate([y.ravel() for y in results])


def race_job(job: Job, paths: list[Path], threads: int) -> str:
    """Each round loads the models afresh, so that their first calls count."""
    loaders: list[Callable[[Path], Run]] = [
        lambda path: in_onnxruntime(path, threads),
        lambda path: libkern.Model(path, threads).run,
        lambda path: libkern.Model(path, threads, fast=True).run,
    ]
    best = [math.inf] * len(loaders)
    for _ in range(ROUNDS):
        seconds, results = zip(*(timed(job, list(map(load, paths))) for load in loaders), strict=True)
        best = [min(pair) for pair in zip(best, seconds, strict=True)]
    errors = [np.linalg.norm(y - results[0]) / np.linalg.norm(results[0]) for y in results[1:]]
    if not errors[0] <= FLOAT_TOLERANCE:
        raise ValueError(f"kern's outputs are {errors[0]:.2%} off those of ONNX Runtime")
    figures = (f"{duration(s):>12}{best[0] / s:6.2f}x{e:9.0e}" for s, e in zip(best[1:], errors, strict=True))
    return f"{duration(best[0]):>14}{''.join(figures)}"


def race_jobs(threads: int) -> None:
    print(
        "\nJobs whose shapes change. kern's times are followed by its speed-up, and its relative RMS error.\n"
    )
    print(f"{'job':24}{'ONNX Runtime':>14}{'kern':>12}{'in the fast mode':>32}")
    jobs: dict[str, tuple[Job, list[Path]]] = {
        "search, with MiniLM": (search, [MINILM[0].path]),
        "speech, with Moonshine": (speech, [entrant.path for entrant, _ in MOONSHINE]),
    }
    for name, (job, paths) in jobs.items():
        is_at_hand = all(path.is_file() for path in paths)
        print(
            f"{name:24}{race_job(job, paths, threads) if is_at_hand else ' left out: its models are absent'}",
            flush=True,
        )
