"""Accuracy on the bundled sample and, where they are at hand, on public models."""

import gzip
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from support import ROOT, SAMPLE, cli_json, run, session, sqnr, worst_sqnr

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
PUBLIC = Path(os.environ.get("QUANTSCOPE_MODELS", ROOT / "build/models"))


def read_idx(name, header):
    return np.frombuffer(
        gzip.decompress((FASHION_MNIST / name).read_bytes()), np.uint8, offset=header
    )


class Batches(quantization.CalibrationDataReader):
    def __init__(self, images):
        self.feeds = iter({"image": batch} for batch in np.split(images, 8))

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.skipif(not FASHION_MNIST.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_the_sample_on_all_test_images_against_quantize_static(tmp_path, out):
    images = (read_idx("t10k-images-idx3-ubyte.gz", 16) / np.float32(255)).reshape(-1, 1, 28, 28)
    labels = read_idx("t10k-labels-idx1-ubyte.gz", 8)
    np.savez(tmp_path / "all.npz", image=images, labels=labels)
    model, calibration, theirs = (
        SAMPLE / "model.onnx",
        SAMPLE / "calibration.npz",
        tmp_path / "ort.onnx",
    )
    report = cli_json(
        "quantize", model, "-o", out, "--data", calibration, "--eval-data", tmp_path / "all.npz"
    )
    quantization.quantize_static(
        model, theirs, Batches(np.load(calibration)["image"]), per_channel=True
    )

    feeds = [{"image": batch} for batch in np.split(images, 100)]
    logits = {
        name: run(path, feeds)[0]
        for name, path in [("float", model), ("ours", out), ("theirs", theirs)]
    }
    logits["theirs, unfused"] = run(theirs, feeds, exact=True)[0]
    top1 = {
        name: 100 * np.mean(x.reshape(-1, 10).argmax(1) == labels) for name, x in logits.items()
    }
    ratio = {name: sqnr(logits["float"], x) for name, x in logits.items()}
    print(top1, ratio, out.stat().st_size, theirs.stat().st_size)

    assert top1["float"] > 91.5
    assert top1["float"] - top1["ours"] <= 0.3
    assert ratio["ours"] >= max(ratio["theirs"], ratio["theirs, unfused"])
    assert report["top1_float"] == pytest.approx(top1["float"], abs=0.02)
    assert report["top1_quantized"] == pytest.approx(top1["ours"], abs=0.05)
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(ratio["ours"], abs=0.1)


def test_the_sample_is_small_and_its_sets_are_disjoint():
    assert sum(path.stat().st_size for path in SAMPLE.iterdir() if path.is_file()) < 1_500_000
    sets = [
        {image.tobytes() for image in np.load(SAMPLE / name)["image"]}
        for name in ("calibration.npz", "test.npz")
    ]
    assert not sets[0] & sets[1]


def feeds_of(folder):
    arrays = dict(np.load(folder / "eval.npz"))
    columns = {}
    for declared in session(folder / "model.onnx").get_inputs():
        values = arrays[declared.name].astype(declared.type[7:-1].replace("float", "float32"))
        whole = values.ndim > len(declared.shape)
        columns[declared.name] = [np.asarray(row) if whole else row[None] for row in values]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def on_own_state(path, feeds):
    """Silero's feeds with the state that this file leaves. A state of zeros starts a recording."""
    model, own, state = session(path), [], None
    for feed in feeds:
        own.append(feed | {"state": state} if own and feed["state"].any() else feed)
        state = model.run(["stateN"], own[-1])[0]
    return own


@pytest.mark.parametrize(
    ("name", "activations", "least"),
    [
        # 3 dB under int8 per-channel rounding in NumPy, which gives 46, 44 and 49 dB.
        ("ultraface", "none", 43),
        ("magika", "none", 41),
        ("ppocr_cls", "none", 46),
        ("ultraface", "uint8", 30),
        ("magika", "uint8", 30),
        ("ppocr_cls", "uint8", 30),
        ("silero_vad", "uint8", 30),
        ("dtln", "uint8", 30),
    ],
)
def test_a_public_model(name, activations, least, out):
    folder = PUBLIC / name
    if not folder.exists():
        pytest.skip("set QUANTSCOPE_MODELS to the folder of public models")
    data = ["--data", folder / "calib.npz", "--eval-data", folder / "eval.npz"]
    report = cli_json(
        "quantize", folder / "model.onnx", "-o", out, "--activations", activations, *data
    )
    onnx.checker.check_model(out)
    feeds = feeds_of(folder)
    measured = worst_sqnr(run(folder / "model.onnx", feeds), run(out, feeds))
    print(name, activations, measured, report["input_bytes"], report["output_bytes"])
    assert measured >= least
    if name == "silero_vad":
        both = (run(path, on_own_state(path, feeds)) for path in (folder / "model.onnx", out))
        measured = worst_sqnr(*both)
    assert min(output["sqnr_db"] for output in report["outputs"]) == pytest.approx(
        measured, abs=1.0 if activations == "none" else 0.5
    )
    assert report["output_bytes"] < 0.45 * report["input_bytes"]
    layers = cli_json("layers", folder / "model.onnx")["layers"]
    assert set(report["quantized"]) >= {layer["id"] for layer in layers if layer["weight"]}
