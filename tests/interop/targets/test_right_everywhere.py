"""An export computes the same wherever it runs, and says where that is."""

import numpy as np
import onnx
import pytest
from chains import noise, save_arrays, save_chain
from support import cli, cli_json, constants, run, sqnr


@pytest.fixture
def model(tmp_path):
    return save_chain(tmp_path / "m.onnx", noise(0, 64, 64), noise(1, 64, 64))


@pytest.fixture
def data(tmp_path):
    return save_arrays(tmp_path / "x.npz", x=noise(2, 6, 64))


@pytest.mark.parametrize("target", ["ort", "onnx"])
def test_by_default_no_weight_can_saturate_without_vnni(model, data, out, target):
    cli("quantize", model, "-o", out, "--data", data, "--target", target, "--form", "qoperator")
    codes = constants(onnx.load(out).graph)["w0_quantized"]
    assert codes.dtype == np.uint8


# Each release was found by tests/benchmarks/oldest_runtime.py, which runs the files in all of them.
@pytest.mark.parametrize(
    ("choices", "oldest"),
    [
        ("--form storage", "1.15"),
        ("--form nbits --weights uint4:block32", "1.17"),
        ("--form nbits --weights uint8:block32 --activations dynamic", "1.22"),
        ("--form storage --weights int4:block32", "1.23"),
        ("--weights int2", "1.24"),
        ("--form nbits --weights uint2:block32", "1.24"),
        ("--target onnx --weights nvfp4", None),
    ],
)
def test_a_result_names_the_oldest_runtime(model, out, choices, oldest):
    words = ("quantize", model, "-o", out, *choices.split())
    assert cli_json(*words)["oldest_runtime"] == oldest
    assert (f"needs ONNX Runtime {oldest} or later" in cli(*words).stdout) == bool(oldest)


@pytest.mark.parametrize("command", ["report", "profile", "diagnose", "tune", "compare"])
def test_every_command_names_it(model, data, tmp_path, out, command):
    cli("quantize", model, "-o", out)
    more = {
        "report": ("-o", tmp_path / "report.html"),
        "tune": ("-o", tmp_path / "recipe.json", "--min-sqnr", 30),
        "compare": (out,),
    }
    assert cli_json(command, model, *more.get(command, ()), "--data", data)["oldest_runtime"]


@pytest.mark.parametrize(
    ("weights", "activations"),
    [
        ("int8:channel@0", "uint8"),
        ("int8:block16", "uint8"),
        ("int4:block512", "none"),
        ("int8", "none"),
        ("int8", "int4"),
        ("fp8e4m3", "fp8e4m3"),
        ("int16", "int16"),
    ],
)
def test_plain_onnx_is_right_under_default_settings_or_says_so(
    model, data, out, weights, activations
):
    schemes = ("--weights", weights, "--activations", activations, "--target", "onnx")
    said = cli_json("quantize", model, "-o", out, "--data", data, *schemes)
    if any("default settings" in each or "enable_mem_reuse" in each for each in said["warnings"]):
        assert weights not in ("int8:channel@0", "int4:block512", "int16")
        return
    feeds = [{"x": row[None]} for row in np.load(data)["x"]]
    assert sqnr(run(model, feeds)[0], run(out, feeds)[0]) > said["outputs"][0]["sqnr_db"] - 3
