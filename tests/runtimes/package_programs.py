"""Programs as the users of other people's packages write them. They know nothing of kern.

    package_programs.py FOLDER NAME [ROUNDS]

prints one's answer and times as JSON. FOLDER is that of package_models.py. Each loads its models, and
returns a function that does the work and gives the answer.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

RATE = 16000
SENTENCES = [
    "The quick brown fox jumps over the lazy dog.",
    "Hey Jarvis, what is the weather like today?",
    "Small kernels make whole models run faster on an ordinary processor.",
]


def speech(folder):
    return np.load(folder / "speech.npy")


def in_chunks(folder, length):
    samples = np.int16(speech(folder) * 32767)
    return [samples[i : i + length].tobytes() for i in range(0, len(samples) - length, length)]


def fastembed(folder):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
    model = TextEmbedding(name, specific_model_path=str(folder / "minilm"), threads=1)
    passages = [" ".join(SENTENCES[: 1 + i % 3] * (1 + i // 3)) for i in range(12)]
    return lambda: [*model.embed(passages), *(next(iter(model.query_embed(query))) for query in SENTENCES)]


def onnx_asr(folder):
    import onnx_asr
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnx_asr.load_model("whisper", folder / "whisper", sess_options=options)
    return lambda: model.recognize(speech(folder))


def nudenet(folder):
    """It finds nothing in a drawing, so the answer also has the scores from which it picks."""
    from nudenet import NudeDetector, nudenet

    detector = NudeDetector()
    y, x = np.mgrid[:480, :640]
    picture = np.uint8(127 + 127 * np.sin(np.dstack([x / 40, y / 30, np.hypot(x - 300, y - 200) / 20])))
    feed = {detector.input_name: nudenet._read_image(picture, 320)[0]}
    return lambda: [len(detector.detect(picture)), detector.onnx_session.run(None, feed)[0][0, :, ::7]]


def piper_tts(folder):
    from piper import PiperVoice, SynthesisConfig

    voice, plain = PiperVoice.load(folder / "voice.onnx"), SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return lambda: [chunk.audio_float_array for chunk in voice.synthesize(" ".join(SENTENCES), plain)]


def sherpa_voice_detection(folder):
    import sherpa_onnx

    config = sherpa_onnx.VadModelConfig()
    config.silero_vad.model, config.silero_vad.min_silence_duration = str(folder / "silero_vad.onnx"), 0.1
    detector = sherpa_onnx.VoiceActivityDetector(config, 60)

    def find_speech():
        detector.reset()
        samples, spans = speech(folder), []
        for start in range(0, len(samples), 512):
            detector.accept_waveform(samples[start : start + 512])
        detector.flush()
        while not detector.empty():
            spans.append(f"{detector.front.start}+{len(detector.front.samples)}")
            detector.pop()
        assert len(spans) >= len(SENTENCES)
        return spans

    return find_speech


def sherpa_denoising(folder):
    import sherpa_onnx

    config = sherpa_onnx.OfflineSpeechDenoiserConfig()
    config.model.gtcrn.model = str(folder / "gtcrn.onnx")
    denoiser = sherpa_onnx.OfflineSpeechDenoiser(config)
    noisy = speech(folder)[: 4 * RATE] + np.float32(np.random.default_rng(1).normal(0, 0.02, 4 * RATE))
    return lambda: [denoiser(noisy, RATE).samples]


def sherpa_speech_synthesis(folder):
    import sherpa_onnx

    config = sherpa_onnx.OfflineTtsConfig()
    vits = config.model.vits
    vits.model, vits.tokens = str(folder / "sherpa_voice.onnx"), str(folder / "tokens.txt")
    vits.lexicon, vits.noise_scale, vits.noise_scale_w = str(folder / "lexicon.txt"), 0, 0
    speaker = sherpa_onnx.OfflineTts(config)
    return lambda: [speaker.generate(SENTENCES[0]).samples]


def pymicro_wakeword(folder):
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    word, features = MicroWakeWord.from_builtin(Model.HEY_JARVIS), MicroWakeWordFeatures()

    def listen():
        frames = (frame for chunk in in_chunks(folder, 160) for frame in features.process_streaming(chunk))
        scores = [word.process_streaming_prob(frame) for frame in frames]
        assert max(scores) > 0.5
        return [scores]

    return listen


def pyopen_wakeword(folder):
    from pyopen_wakeword import Model, OpenWakeWord, OpenWakeWordFeatures

    word, features = OpenWakeWord.from_builtin(Model.HEY_JARVIS), OpenWakeWordFeatures.from_builtin()

    def listen():
        frames = (frame for chunk in in_chunks(folder, 1280) for frame in features.process_streaming(chunk))
        scores = [score for frame in frames for score in word.process_streaming(frame)]
        assert max(scores) > 0.5
        return [scores]

    return listen


PROGRAMS = [
    fastembed,
    onnx_asr,
    nudenet,
    piper_tts,
    sherpa_voice_detection,
    sherpa_denoising,
    sherpa_speech_synthesis,
    pymicro_wakeword,
    pyopen_wakeword,
]


def main(folder, name, rounds=1):
    marks = [time.perf_counter()]
    work, answers = globals()[name](Path(folder)), []
    for _ in range(int(rounds)):
        marks.append(time.perf_counter())
        answers.append(work())
    seconds = np.diff([*marks, time.perf_counter()])
    status = Path("/proc/self/status").read_text()
    report = {
        "answer": answers[0],
        "seconds": seconds,  # of importing and loading, and then of each round
        "peak_megabytes": int(status.split("VmHWM:")[1].split()[0]) / 1024,
        "libraries": sorted({line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}),  # noqa: SIM115
    }
    print(json.dumps(report, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
