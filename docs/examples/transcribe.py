"""Transcribes English speech with Moonshine, an encoder and a decoder with a KV cache.

    pip install huggingface_hub
    python transcribe.py sentence.wav

The file has up to 30 seconds of mono speech, in 16 bits at 16 kHz. The first run downloads 110 MB.
"""

import json
import sys
import wave
from pathlib import Path

import libkern
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import ArrayLike, NDArray

REPOSITORY = "onnx-community/moonshine-tiny-ONNX"
RATE, START, END, MOST_TOKENS_A_SECOND = 16000, 1, 2, 7


def read_sound(path: str) -> NDArray[np.float32]:
    with wave.open(path) as file:
        if (file.getnchannels(), file.getsampwidth(), file.getframerate()) != (1, 2, RATE):
            sys.exit(f"{path} must be mono, in 16 bits at {RATE} Hz")
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)


def transcribe(encoder: libkern.Model, decoder: libkern.Model, samples: NDArray[np.float32]) -> list[int]:
    [heard] = encoder(samples[np.newaxis])
    # Keys and values have the axes batch, head, token and depth. They start without tokens.
    cache = {
        t.name: np.zeros((1, t.shape[1], 0, t.shape[3]), np.float32)
        for t in decoder.inputs
        if t.name.startswith("past_key_values")
    }
    tokens = [START]
    while tokens[-1] != END and len(tokens) <= MOST_TOKENS_A_SECOND * len(samples) / RATE:
        is_first = len(tokens) == 1
        # The keys and values of the sound never change, so only the first run is asked for them.
        growing = {
            name.replace("past_key_values", "present"): name
            for name in cache
            if is_first or ".decoder." in name
        }
        step: dict[str, ArrayLike] = {
            "input_ids": [tokens[-1:]],
            "encoder_hidden_states": heard,
            "use_cache_branch": [not is_first],
        }
        outputs = decoder.run({**step, **cache}, outputs=["logits", *growing])
        cache |= {past: outputs[present] for present, past in growing.items()}
        tokens.append(int(outputs["logits"][0, -1].argmax()))
    return tokens


def spelled(tokens: list[int]) -> str:
    """A token is a piece of a word, or one byte, such as <0x21>."""
    tokenizer = json.loads(Path(hf_hub_download(REPOSITORY, "tokenizer.json")).read_bytes())
    vocabulary = {token: piece for piece, token in tokenizer["model"]["vocab"].items() if token > END}
    pieces = [vocabulary.get(token, "") for token in tokens]
    text = b"".join(bytes.fromhex(p[3:5]) if p.startswith("<0x") else p.encode() for p in pieces)
    return text.decode(errors="replace").replace("\u2581", " ").strip()  # that sign starts a word


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    samples = read_sound(sys.argv[1])
    encoder, decoder = (
        libkern.Model(hf_hub_download(REPOSITORY, f"onnx/{name}.onnx"), threads="auto")
        for name in ("encoder_model", "decoder_model_merged")
    )
    print(spelled(transcribe(encoder, decoder, samples)))


if __name__ == "__main__":
    main()
