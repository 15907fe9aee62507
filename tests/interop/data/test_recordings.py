"""Recordings against transformers' feature extractors, and against sox for decoding."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from speech import RATE, write_wav
from support import cli_json, node, open_model, refusal

WHISPER = {"feature_extractor_type": "WhisperFeatureExtractor", "sampling_rate": RATE}
WAV2VEC2 = {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "sampling_rate": RATE}
PLAIN = WAV2VEC2 | {"do_normalize": False}
WAVEFORM = {"input_values": (1, ["batch", "samples"])}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").mkdir()
    Path("sounds").mkdir()


def noise(seconds):
    """It grows louder and is off centre, so a shift or a missing normalization shows."""
    count = round(seconds * RATE)
    sound = np.random.default_rng(0).normal(0.02, 0.1, count) * np.linspace(0.1, 1, count)
    return (np.round(32768 * sound) / 32768).astype(np.float32)


def sox(*arguments):
    if not shutil.which("sox"):
        pytest.skip("sox is not installed")
    subprocess.run(["sox", "-R", "-V1", *map(str, arguments)], check=True)


def comparison(settings, inputs, windows=((0,),), data="sounds"):
    """One model passes on its last input, and the other says the nearest of `windows`."""
    if settings is not None:
        Path("model/preprocessor_config.json").write_text(json.dumps(settings))
    cast = node("Cast", list(inputs)[-1], "x", to=1)
    open_model("model/model.onnx", inputs, [cast, node("Identity", "x", "y")], {})
    windows = np.float32(windows)
    nodes = [
        cast,
        node("Sub", "windows x", "apart"),
        node("ReduceL2", "apart", "distances", axes=list(range(1, windows.ndim)), keepdims=0),
        node("ArgMin", "distances", "nearest"),
        node("Gather", "windows nearest", "y"),
    ]
    open_model("other.onnx", inputs, nodes, {"windows": windows})
    return ["compare", "model", "other.onnx", "--data", data, "--task", "none"]


def assert_fed(settings, inputs, windows, least_db=90, **options):
    report = cli_json(*comparison(settings, inputs, windows, **options))
    (output,) = report["outputs"]
    assert output["status"] == "exact" or output["sqnr_db"] > least_db
    assert report["samples"] == len(windows)
    return report


def extracted(settings, sounds, **options):
    transformers = pytest.importorskip("transformers")
    extractor = getattr(transformers, settings["feature_extractor_type"]).from_dict(dict(settings))
    return extractor(sounds, sampling_rate=RATE, return_tensors="np", **options)


@pytest.mark.parametrize("bins", [80, 128])
def test_whisper_gets_each_window_as_transformers_makes_it(bins):
    sound = noise(31.5)
    write_wav("sounds/talk.wav", sound)
    settings = WHISPER | {"feature_size": bins}
    windows = extracted(settings, [sound[: 30 * RATE], sound[30 * RATE :]])["input_features"]
    report = assert_fed(settings, {"input_features": (1, ["batch", bins, "frames"])}, windows)
    assert {each["name"] for each in report["worst_samples"]} == {"talk.wav", "talk.wav from 0:30"}


def test_wav2vec2_gets_equal_parts_of_a_long_recording_each_normalized():
    sound = noise(30.5)
    write_wav("talk.wav", sound)
    windows = extracted(WAV2VEC2, np.split(sound, 2))["input_values"]
    assert_fed(WAV2VEC2, WAVEFORM, windows, data="talk.wav")


@pytest.mark.parametrize("names", ["input_values", "mask input_values", "input_values mask"])
def test_a_fixed_length_is_padded_as_transformers_pads_it(names):
    sound = noise(1.25)
    write_wav("sounds/talk.wav", sound)
    inputs = {name: (7 if name == "mask" else 1, [1, RATE]) for name in names.split()}
    settings = WAV2VEC2 | {"return_attention_mask": "mask" in inputs}
    made = extracted(settings, [sound[:RATE], sound[RATE:]], padding="max_length", max_length=RATE)
    key = "attention_mask" if names.endswith("mask") else "input_values"
    assert_fed(settings, inputs, made[key])


def test_settings_that_name_no_extractor_follow_the_model_type():
    write_wav("sounds/talk.wav", noise(0.5))
    Path("model/config.json").write_text('{"model_type": "wav2vec2"}')
    windows = extracted(WAV2VEC2, [noise(0.5)])["input_values"]
    assert_fed({"sampling_rate": RATE}, WAVEFORM, windows)


@pytest.mark.parametrize(
    ("name", "options", "least_db"),
    [
        ("a.wav", "-r 8000 -e mu-law", 30),
        ("a.WAV", "-r 48000 -b 24", 75),
        ("a.wav", "-r 11111 -e float", 75),
        ("a.flac", "-r 44100", 75),
        ("a.ogg", "-r 22050", 20),
        ("a.mp3", "-r 44100 -C -2.2", 20),
    ],
)
def test_each_format_and_rate_gives_the_mean_of_its_channels(name, options, least_db):
    """The file has a tone in each channel, so its windows are known at any rate.

    The tones fade in and out, which keeps them within the band of every rate.
    """
    time = np.arange(3 * RATE) / RATE
    tones = np.sin(2 * np.pi * np.outer(time, [440.3, 1000.7])) * 0.8
    tones *= np.sin(np.pi * time / 3)[:, None] ** 2
    write_wav("tones.wav", tones)
    sox("tones.wav", *options.split(), f"sounds/{name}")
    windows = np.pad(tones.mean(1), (0, 2000)).reshape(2, -1)
    assert_fed(PLAIN, {"input_values": (1, [1, 25000])}, windows, least_db)


def test_what_lies_above_the_new_rate_is_filtered_out():
    time = np.arange(48000) / 48000
    low, high = (np.sin(2 * np.pi * hertz * time) * np.hanning(48000) / 3 for hertz in (500, 9000))
    write_wav("sounds/a.wav", low + high, 48000)
    assert_fed(PLAIN, WAVEFORM, [low[::3]], 75)


def test_damaged_recordings_are_left_out_and_named():
    write_wav("good.wav", noise(2))
    for name, options in {"a.wav": [], "b.flac": [], "c.ogg": [], "d.mp3": ["-C", "-2.2"]}.items():
        sox("good.wav", *options, name)
        Path(name).write_bytes(Path(name).read_bytes()[:-1500])
    Path("e.wav").touch()
    Path("f.m4a").write_bytes(bytes(100))
    write_wav("g.wav", np.zeros(0))
    faults = dict.fromkeys(["a.wav", "b.flac", "c.ogg", "d.mp3"], "cut short")
    faults |= {"e.wav": "empty", "f.m4a": "not WAV, FLAC, Ogg or MP3", "g.wav": "no sound"}
    for name, fault in faults.items():
        shutil.copy("good.wav", "sounds")
        shutil.move(name, "sounds")
        (warning,) = assert_fed(PLAIN, WAVEFORM, [noise(2)])["data_warnings"]
        assert name in warning
        assert fault in warning
        Path("sounds", name).unlink()


@pytest.mark.parametrize(
    ("settings", "inputs", "words"),
    [
        (None, WAVEFORM, "preprocessor_config.json says, and its folder has none"),
        ({"feature_extractor_type": "ASTFeatureExtractor"}, WAVEFORM, "'ASTFeatureExtractor'"),
        ({"sampling_rate": RATE}, WAVEFORM, "names no feature extractor"),
        (WAV2VEC2 | {"sampling_rate": "16k"}, WAVEFORM, "'sampling_rate' is \"16k\""),
        (WHISPER, {"input_features": (1, [1, 128, 3000])}, "80 mel bins"),
        (WAV2VEC2, WAVEFORM | {"speaker": (7, [1])}, "'speaker'"),
    ],
)
def test_a_model_that_cannot_be_fed_is_refused(settings, inputs, words):
    write_wav("sounds/talk.wav", noise(0.1))
    assert words in refusal(*comparison(settings, inputs))
