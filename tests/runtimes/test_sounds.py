"""How `kern run` feeds a sound to a model."""

import io
import json
import wave

import numpy as np
import soundfile
import tflite_metadata as described_as
from onnx import helper
from onnx_writer import OnnxWriter
from test_pictures import SHARED, RunTest, identity

SAMPLES = np.random.default_rng(1).integers(-9999, 9999, 250).astype(np.int16)
VALUES = SAMPLES / np.float32(32768)


def wav(samples, rate=8000):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((samples.shape[1] if samples.ndim > 1 else 1, 2, rate, 0, "NONE", ""))
        sound.writeframes(samples.astype("<i2").tobytes())
    return file.getvalue()


def listener(shape, rate=8000, channels=1, **options):
    return identity(shape, described=described_as.metadata([described_as.sound(rate, channels)]), **options)


def summing_model(length):
    """It gives the sum of all samples so far, plus its rate."""
    w = OnnxWriter()
    x, rate = w.input(np.zeros((1, 100), np.float32), (1, length)), w.input(np.array(0))
    state = w("Add", w.input(np.zeros((2, 1), np.float32)), w("ReduceSum", x))
    return w.finish(w("Add", w("ReduceMax", state), w("Cast", rate, to=1)), state)


class SoundTest(RunTest):
    def test_windows_cover_the_sound_and_the_last_ends_in_silence(self):
        padded = np.pad(VALUES, (0, 200))
        for options, starts in (
            ((), (0, 100, 200)),
            (("--hop", "75"), (0, 75, 150)),
            (("--hop", "240"), (0, 240)),
        ):
            np.testing.assert_equal(
                self.first_output(listener((100,)), wav(SAMPLES), *options),
                [padded[i : i + 100] for i in starts],
            )
            results = json.loads(self.printed(listener((100,)), wav(SAMPLES), "--json", *options))["results"]
            np.testing.assert_allclose(
                [(r["start"] * 8000, r["end"] * 8000) for r in results], [(i, i + 100) for i in starts]
            )
        np.testing.assert_equal(self.first_output(listener((1, 300, 1)), wav(SAMPLES)).ravel(), padded[:300])
        np.testing.assert_equal(
            self.first_output(listener((1, 1), signature=[-1, -1]), wav(SAMPLES)), [VALUES]
        )

    def test_channels_are_mixed_and_another_rate_is_resampled(self):
        def tone(hertz, rate):
            return np.sin(2 * np.pi * hertz * np.arange(rate // 4) / rate)

        stereo = wav(16384 * np.stack([tone(440, 44100), tone(6000, 44100)], 1), 44100)
        np.testing.assert_allclose(
            self.first_output(listener((2000,)), stereo)[100:-100], tone(440, 8000)[100:-100] / 4, 0, 1e-3
        )
        self.assertIn(
            "0.25 s at 44100 Hz, 2 channels mixed to mono, resampled to 8000 Hz, in 1 window of",
            self.printed(listener((2000,)), stereo),
        )

    def test_a_rate_is_never_guessed(self):
        self.refused("give --rate", identity((250,)), wav(SAMPLES))
        np.testing.assert_equal(self.first_output(identity((250,)), wav(SAMPLES), "--rate", "8000"), VALUES)
        w = OnnxWriter()
        model = w.model(w("Identity", w.input(VALUES)))
        helper.set_model_props(model, {"sample_rate": "4000"})
        self.assertIn("resampled to 4000 Hz", self.printed(model.SerializeToString(), wav(SAMPLES)))

    def test_state_goes_from_window_to_window_and_is_not_printed(self):
        expected = np.cumsum(VALUES)[[99, 199, 249]] + 16
        for model, options in ((summing_model(100), ()), (summing_model("n"), ("--shape", "100,,"))):
            np.testing.assert_allclose(
                self.first_output(model, wav(SAMPLES, 16), *options).ravel(), expected, 0, 1e-4
            )
            self.assertEqual(len(self.printed(model, wav(SAMPLES, 16), *options).splitlines()), 1 + 3)
        self.refused("give --shape", summing_model("n"), wav(SAMPLES))

    def test_what_does_not_fit_is_refused(self):
        model, w = listener((100,)), OnnxWriter()
        self.refused("no row of mono samples", identity((1, 49, 40)), wav(SAMPLES))
        self.refused("no row of mono samples", listener((100,), channels=2), wav(SAMPLES))
        self.refused("without any samples", model, wav(SAMPLES[:0]))
        self.refused("cannot be read as a sound", model, wav(SAMPLES)[:30])
        self.refused("too far from the model's", model, wav(SAMPLES, 2))
        self.refused("--draw shows one run", model, wav(SAMPLES), "--draw", self.folder / "out.png")
        mixer = w.finish(w("Add", w.input(VALUES), w.input(VALUES[:1])))
        self.refused("neither a sample rate nor state", mixer, wav(SAMPLES))

    def test_a_file_that_was_cut_gives_the_samples_that_it_has(self):
        np.testing.assert_equal(self.first_output(listener((200,)), wav(SAMPLES)[:-100]), VALUES[:200])

    def test_all_of_an_mp3_is_heard_whatever_length_it_seems_to_have(self):
        time = np.arange(80000) / 16000
        x = np.where(
            time < 0.5, np.random.default_rng(1).uniform(-0.5, 0.5, len(time)), 0.3 * np.sin(2000 * time)
        )
        soundfile.write(
            file := io.BytesIO(), x, 16000, format="MP3", bitrate_mode="VARIABLE", compression_level=0.3
        )
        mp3, model = file.getvalue(), listener((1, 1), 16000, signature=[-1, -1])
        without_length = mp3[mp3.index(mp3[:2], mp3.index(b"Xing")) :]
        for content, copies in ((mp3, 1), (without_length, 1), (mp3 * 2, 2)):
            # The decoder's warning of a wrong length is welcome.
            self.assertEqual(self.run_command(model, content, ["--output", self.folder]).returncode, 0)
            [heard] = np.load(self.folder / "output0.npy")
            self.assertAlmostEqual(len(heard), copies * len(x), delta=4000)
            self.assertAlmostEqual(heard[-9000:-5000].std(), 0.3 / 2**0.5, 2)

    def test_a_chain_of_ogg_streams_is_refused(self):
        soundfile.write(file := io.BytesIO(), np.tile(VALUES, 40), 8000, format="OGG")
        self.assertIn("1.25 s", self.printed(listener((10000,)), file.getvalue()))
        self.refused("several Ogg streams", listener((10000,)), file.getvalue() * 2)

    def test_yamnet_hears_speech(self):
        if not (SHARED / "zoo").is_dir():
            print(f"SKIPPED: YAMNet, since {SHARED}/zoo is absent")
            self.skipTest("no zoo")
        model, speech = (
            (SHARED / "zoo" / name).read_bytes() for name in ("files/yamnet.tflite", "speech.wav")
        )
        self.assertRegex(self.printed(model, speech).splitlines()[1], r"0\.9\d* +0  Speech$")
