"""Google's Magika and Silero VAD, from their makers' packages, on data that is made here."""

import shutil
import subprocess
import wave

import numpy as np
import pytest
from support import ROOT, cli_json, run, save_feeds, session, sqnr

PACKAGES = ROOT / "build/test-models"
pytestmark = pytest.mark.skipif(not PACKAGES.exists(), reason="packaging/dev.sh test fetches them")


def test_magika_keeps_its_answers_for_this_projects_files(tmp_path, out):
    model = PACKAGES / "magika/models/standard_v3_3/model.onnx"
    patterns = ("docs/*.md", "packaging/*.sh", "packaging/*/*.py", "app/cli/*.cpp", "*.txt")
    contents = [path.read_bytes() for each in patterns for path in sorted(ROOT.glob(each))]
    # It reads the first and the last 1,024 bytes of a file.
    rows = [list(each[:1024] + each[-1024:]) for each in contents if len(each) >= 1024]
    np.save(tmp_path / "files.npy", x := np.array(rows, np.int32))
    data = ("--data", tmp_path / "files.npy")
    said = cli_json("quantize", model, "-o", out, *data, "--form", "storage")
    expected, actual = (run(path, [{"bytes": x}])[0].reshape(len(x), -1) for path in (model, out))
    assert said["outputs"][0]["sqnr_db"] == pytest.approx(sqnr(expected, actual), abs=0.1)
    assert said["agreement"] == 100 * np.mean(expected.argmax(1) == actual.argmax(1)) > 95
    assert said["output_bytes"] < 0.3 * said["input_bytes"]


def speech_frames(folder):
    """Frames of 512 samples at 16 kHz, each after the 64 samples before it."""
    text = "The birch canoe slid on the smooth planks. Glue the sheet to the dark blue background."
    subprocess.run(["espeak-ng", "-w", folder / "speech.wav", text], check=True)
    with wave.open(str(folder / "speech.wav")) as file:
        sound, rate = np.frombuffer(file.readframes(-1), np.int16) / 2**15, file.getframerate()
    sound = np.interp(np.arange(0, len(sound), rate / 16000), np.arange(len(sound)), sound)
    sound += np.random.default_rng(0).normal(0, 0.003, len(sound))
    return np.lib.stride_tricks.sliding_window_view(sound, 576)[::512].astype(np.float32)


def listen(model, frames):
    """Returns the chances of speech, and the inputs of each run."""
    loaded, state = session(model), np.zeros((2, 1, 128), np.float32)
    chances, feeds = [], []
    for frame in frames:
        feeds.append({"input": frame[None], "state": state, "sr": np.array(16000)})
        chance, state = loaded.run(None, feeds[-1])
        chances.append(chance)
    return np.array(chances), feeds


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_silero_is_judged_on_its_own_state(tmp_path, out):
    model, frames = PACKAGES / "silero_vad/data/silero_vad.onnx", speech_frames(tmp_path)
    expected, feeds = listen(model, frames)
    data = ("--data", save_feeds(tmp_path / "speech.npz", feeds))
    said = cli_json("quantize", model, "-o", out, *data, "--form", "storage")
    true = sqnr(expected, listen(out, frames)[0])
    assert said["own_state"]
    assert said["outputs"][0]["sqnr_db"] == pytest.approx(true, abs=0.1)
    assert true > 25
    assert said["output_bytes"] < 0.35 * said["input_bytes"]
