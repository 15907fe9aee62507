"""The models of tests/conformance/awkward_models.py."""

import json
import subprocess
import sys

import awkward_models
import numpy as np
import onnx
import pytest
from support import cli_json, refusal, run, worst_sqnr


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    subprocess.run([sys.executable, awkward_models.__file__, folder], check=True)
    return folder


@pytest.mark.parametrize("name", [case.__name__ for case in awkward_models.VALID])
def test_a_valid_model_exports_and_runs(cases, name, out):
    folder = cases / "valid" / name
    report = cli_json("quantize", folder / "model.onnx", "-o", out, "--data", folder / "data")
    onnx.checker.check_model(out)
    feeds = [dict(np.load(path)) for path in sorted((folder / "data").iterdir())]
    assert worst_sqnr(run(folder / "model.onnx", feeds), run(out, feeds)) >= 28

    # Its weights are really stored as integers; float16 ones only halve.
    weight_bytes = json.loads((folder / "case.json").read_text())["quantizable_weight_bytes"]
    saved = report["input_bytes"] - report["output_bytes"]
    assert report["skipped"] == []
    assert saved > 0.35 * weight_bytes


@pytest.mark.parametrize("name", [case.__name__ for case in awkward_models.VALID])
def test_a_valid_model_is_diagnosed_and_tuned(cases, name, out):
    folder = cases / "valid" / name
    arguments = [folder / "model.onnx", "--data", folder / "data"]
    feeds = [dict(np.load(path)) for path in sorted((folder / "data").iterdir())]
    expected = run(folder / "model.onnx", feeds)
    worst = cli_json("diagnose", *arguments)["layers"][0]
    cli_json("quantize", *arguments, "-o", out, "--only", worst["id"], "--no-verify")
    alone = worst_sqnr(expected, run(out, feeds))
    assert worst["output_sqnr_db"] == pytest.approx(alone, abs=0.5)

    report = cli_json("quantize", *arguments, "-o", out, allocate=True)
    assert "predicts" in report["allocation"]["explanation"]
    assert worst_sqnr(expected, run(out, feeds)) >= 28

    recipe = out.with_suffix(".json")
    cli_json("tune", *arguments, "--min-sqnr", 25, "-o", recipe)
    cli_json("quantize", *arguments, "-o", out, "--recipe", recipe, "--no-verify")
    assert worst_sqnr(expected, run(out, feeds)) >= 24


@pytest.mark.parametrize("name", [case.__name__ for case in awkward_models.VALID])
def test_recovery_does_a_valid_model_no_harm(cases, name, out):
    folder = cases / "valid" / name
    command = ["quantize", folder / "model.onnx", "-o", out, "--data", folder / "data"]
    steps = "equalize,smooth,bias,gptq,learned"
    assert cli_json(*command, "--no-verify", "--recover", steps)["recovery"]
    feeds = [dict(np.load(path)) for path in sorted((folder / "data").iterdir())]
    assert worst_sqnr(run(folder / "model.onnx", feeds), run(out, feeds)) >= 28


@pytest.mark.parametrize("name", [case.__name__ for case, _ in awkward_models.INVALID])
def test_a_broken_file_is_refused_by_name(cases, name, out):
    folder = cases / "invalid" / name
    if name == "two_nodes_called_dense":
        quantized = cli_json("quantize", folder / "model.onnx", "-o", out)["quantized"]
        assert len(set(quantized)) == 2
        return
    message = refusal("quantize", folder / "model.onnx", "-o", out).replace(name, "").lower()
    assert any(
        word in message for word in json.loads((folder / "case.json").read_text())["message_any_of"]
    )
    assert list(out.parent.iterdir()) == []
