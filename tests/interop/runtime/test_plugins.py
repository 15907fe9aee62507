"""Plugin execution providers. docs/contributing.md says how to get the two that run on a CPU."""

import os
from pathlib import Path

import numpy as np
import pytest
from encoder import tiny_encoder
from networks import finish
from support import ROOT, cli, cli_json, node, normal, refusal

NEWEST = ROOT / "build/newest-runtime"
FLOAT16 = ("--float-type", "float16", "--weights", "none", "--activations", "none")
CHIP = ("soc_model=60", "htp_arch=73", "offload_graph_io_quantization=0")


def plugin(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} names no provider's library")
    return "--provider", os.environ[variable]


def simulator():
    options = [word for option in CHIP for word in ("--provider-option", option)]
    return *plugin("QUANTSCOPE_QNN"), *options


def with_softsign(folder):
    rng = np.random.default_rng(0)
    nodes = [node("MatMul", "x w", "a"), node("Softsign", "a", "odd"), node("MatMul", "odd w", "y")]
    feeds = [{"x": normal(rng, 4, 8)} for _ in range(4)]
    return finish(folder, nodes, feeds, {"w": normal(rng, 8, 8)})


def test_a_provider_that_is_none_gets_one_message(cnn, tmp_path, out):
    common = ("quantize", cnn.model, "-o", out, "--provider")
    assert "no provider's library at" in refusal(*common, tmp_path / "missing.so")
    assert "no shared library" in refusal(*common, cnn.model)
    runtime = next(Path(ROOT / "build/prefix/lib").glob("libprotobuf.so*"))
    assert "lacks the function CreateEpFactories" in refusal(*common, runtime)
    assert "Unknown provider 'npu'" in refusal(*common, "npu")
    assert "KEY=VALUE" in refusal(*common, "cpu", "--provider-option", "a")
    assert "none is chosen" in refusal(*common, "cpu", "--provider-option", "a=b")
    assert not out.exists()


def test_the_simulator_takes_all_of_an_encoder(tmp_path, out):
    network = tiny_encoder(tmp_path, lengths=range(3, 11))
    common = ("quantize", network.model, "-o", out, "--data", network.data, "--target", "qnn")
    on_npu, on_cpu = cli_json(*common, *simulator()), cli_json(*common)
    assert (on_npu["provider"], on_npu["left_to_cpu"]) == ("QNNExecutionProvider", [])
    assert "latency_ms" not in on_npu
    figures = [report["outputs"][0]["sqnr_db"] for report in (on_npu, on_cpu)]
    assert figures[0] != figures[1]
    assert figures[0] > 25


def test_the_simulator_gets_a_maximum_and_a_reciprocal_of_small_values_right(tmp_path, out):
    rng = np.random.default_rng(0)
    weights = {"w": normal(rng, 8, 8, scale=0.01), "zero": np.float32(0), "lift": np.float32(0.05)}
    nodes = [
        node("MatMul", "x w", "a"),
        node("Max", "zero a", "b"),
        node("Add", "b lift", "c"),
        node("Reciprocal", "c", "y"),
    ]
    network = finish(tmp_path, nodes, [{"x": normal(rng, 4, 8)} for _ in range(4)], weights)
    flags = ("--data", network.data, "--target", "qnn", "--activations", "uint16", *simulator())
    assert cli_json("quantize", network.model, "-o", out, *flags)["outputs"][0]["sqnr_db"] > 40


def test_the_simulator_leaves_to_the_cpu_what_was_foretold(tmp_path, out):
    network = with_softsign(tmp_path)
    flags = ("--data", network.data, *simulator())
    report = cli_json("quantize", network.model, "-o", out, "--target", "qnn", *flags)
    assert [each["id"] for each in report["fallbacks"]] == ["odd"]
    assert {"id": "odd", "op": "Softsign"} in report["left_to_cpu"]
    assert cli_json("compare", network.model, out, *flags)["left_to_cpu"] == report["left_to_cpu"]


def test_webgpu_runs_float16_and_is_refused_by_an_older_runtime(cnn, out):
    common = ("quantize", cnn.model, "-o", out, "--data", cnn.data, *FLOAT16)
    webgpu = plugin("QUANTSCOPE_WEBGPU")
    assert "ort_version_supported" in cli(*common, *webgpu, expect=2).stderr
    assert not out.exists()
    report = cli_json(*common, *webgpu, "--runtime", NEWEST)
    assert (report["provider"], report["left_to_cpu"]) == ("WebGpuExecutionProvider", [])
    assert 40 < report["outputs"][0]["sqnr_db"] < 80
    assert "latency_ms" not in report
