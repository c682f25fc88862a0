"""Gathers what package_programs.py needs into a folder, once: published models, and some speech."""

import importlib.util
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from package_programs import RATE, SENTENCES

GTCRN = Path(__file__).parents[3] / "shared/zoo/files/gtcrn.onnx"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TOKENIZER = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
WHISPER = ["onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx", "vocab.json", "added_tokens.json"]
FROM_HUB = {
    **{f"minilm/{name}": ("Xenova/all-MiniLM-L6-v2", name) for name in ("onnx/model.onnx", *TOKENIZER)},
    **{f"whisper/{name}": ("Xenova/whisper-tiny", name) for name in (*WHISPER, "config.json")},
    **{f"voice.onnx{end}": ("rhasspy/piper-voices", VOICE + end) for end in ("", ".json")},
}


def copy_with_metadata(source, target, **entries):
    """sherpa-onnx reads a model's settings from there."""
    model = onnx.load(source)
    onnx.helper.set_model_props(model, {key: str(value) for key, value in entries.items()})
    onnx.save(model, target)


def write_speech(voice, folder):
    from piper import SynthesisConfig

    pause, pieces = np.zeros(RATE * 2), []
    for chunk in voice.synthesize(" ".join(SENTENCES), SynthesisConfig(noise_scale=0, noise_w_scale=0)):
        samples = chunk.audio_float_array
        places = np.arange(0, len(samples), chunk.sample_rate / RATE)
        pieces += [np.interp(places, np.arange(len(samples)), samples) / 2, pause]
    np.save(folder / "speech.npy", np.concatenate(pieces, dtype=np.float32))


def write_sherpa_voice(voice, folder):
    settings = json.loads((folder / "voice.onnx.json").read_text())
    copy_with_metadata(
        folder / "voice.onnx",
        folder / "sherpa_voice.onnx",
        model_type="vits",
        comment="piper",
        language="English",
        voice="en-us",
        n_speakers=1,
        sample_rate=settings["audio"]["sample_rate"],
    )
    tokens = "".join(f"{sign} {ids[0]}\n" for sign, ids in settings["phoneme_id_map"].items())
    (folder / "tokens.txt").write_text(tokens)
    words = sorted(set(SENTENCES[0].lower().rstrip(".").split()))
    (folder / "lexicon.txt").write_text("".join(f"{w} {' '.join(voice.phonemize(w)[0])}\n" for w in words))


def write_denoiser(folder):
    graph = onnx.load(GTCRN).graph
    shapes = {
        t.name: ",".join(str(d.dim_value) for d in t.type.tensor_type.shape.dim) for t in graph.input[1:]
    }
    copy_with_metadata(
        GTCRN,
        folder / "gtcrn.onnx",
        model_type="gtcrn",
        version=1,
        sample_rate=RATE,
        n_fft=512,
        hop_length=256,
        window_length=512,
        window_type="hann_sqrt",
        **{f"{name}_shape": shape for name, shape in shapes.items()},
    )


def gather(folder):
    from piper import PiperVoice

    if (folder / "speech.npy").exists():
        return
    for name, source in FROM_HUB.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(hf_hub_download(*source))
    silero = Path(importlib.util.find_spec("silero_vad").origin).parent
    shutil.copy(silero / "data/silero_vad.onnx", folder)
    if GTCRN.exists():
        write_denoiser(folder)
    voice = PiperVoice.load(folder / "voice.onnx")
    write_sherpa_voice(voice, folder)
    write_speech(voice, folder)
