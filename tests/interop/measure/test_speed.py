"""Timing and the profile. These check what is run and named, and never how long it takes."""

import numpy as np
import pytest
from support import SAMPLE, cli, cli_json, node, normal, open_model, operators, optimized, refusal
from transformer import tiny_transformer

RNG = np.random.default_rng(0)
OPEN_MODELS = {
    "image [1, 3, 224, 224]": (
        {"image": (1, ["n", "c", "h", "w"])},
        [node("Conv", "image w", "y")],
        {"w": normal(RNG, 4, 3, 3, 3)},
    ),
    "input_ids [1, 128], token_type_ids [1, 128]": (
        {"input_ids": (7, ["n", "s"]), "token_type_ids": (7, ["n", "s"])},
        [node("Gather", "w input_ids", "a"), node("Gather", "t token_type_ids", "y")],
        {"w": normal(RNG, 200, 8), "t": normal(RNG, 2, 8)},
    ),
    "input_ids [1, 1], attention_mask [1, 129], past_key [1, 2, 128, 8]": (
        {
            "input_ids": (7, ["n", "s"]),
            "attention_mask": (7, ["n", "t"]),
            "past_key": (1, ["n", 2, "p", 8]),
        },
        [node("Gather", "w input_ids", "y")],
        {"w": normal(RNG, 200, 8)},
    ),
    # The first guess is too long for this one.
    "sound [1, 512]": (
        {"sound": (1, ["n", "samples"])},
        [node("MatMul", "sound w", "y")],
        {"w": normal(RNG, 512, 8)},
    ),
}


@pytest.mark.parametrize("shapes", OPEN_MODELS)
def test_without_data_it_is_timed_on_made_up_inputs_and_says_so(shapes, out):
    model = open_model(out.parent / "open.onnx", *OPEN_MODELS[shapes])
    assert f"made-up inputs: {shapes}\n" in cli("quantize", model, "-o", out).stdout
    report = cli_json("quantize", model, "-o", out)
    latency = report["latency_ms"]
    assert latency["made_up_inputs"]
    assert latency["speed_low"] <= latency["speed"] <= latency["speed_high"]
    assert latency["speed"] == pytest.approx(latency["float"] / latency["quantized"])
    assert ("prompt" in latency) == ("past" in shapes)


def test_a_model_that_takes_no_guess_is_still_written(out):
    inputs, weights = {"x": (1, ["n", "k"])}, {"w": normal(RNG, 77, 8)}
    model = open_model(out.parent / "open.onnx", inputs, [node("MatMul", "x w", "y")], weights)
    report = cli_json("quantize", model, "-o", out)
    assert out.exists()
    assert "latency_ms" not in report
    assert "needs data" in report["why_not_timed"]
    assert "needs data" in refusal("profile", model)


def test_the_profile_names_the_kernels_that_the_runtime_makes(out):
    choices = [SAMPLE / "model.onnx", "--data", SAMPLE / "calibration.npz", "--samples", 8]
    written = cli_json("quantize", *choices, "-o", out)
    profile = cli_json("profile", *choices)
    assert not profile["latency_ms"]["made_up_inputs"]
    nodes = {each["id"]: each for each in profile["nodes"]}
    assert len(nodes) == len(profile["nodes"])
    layers = [nodes[each] for each in written["quantized"]]
    assert all(each["float_ms"] > 0 and each["quantized_ms"] > 0 for each in layers)
    expected = operators(optimized(out))
    for kernel in ("QLinearConv", "QGemm"):
        assert sum(each["kernel"] == kernel for each in layers) == expected[kernel]
    assert expected["QLinearConv"] > 10


def test_what_the_export_adds_counts_for_its_layer(tmp_path):
    net = tiny_transformer(tmp_path)

    def row(*choices):
        nodes = cli_json("profile", net.model, "--data", net.data, *choices)["nodes"]
        assert all(each["op"] for each in nodes)
        return next(each for each in nodes if each["id"] == "down")

    assert row("--activations", "none")["extra_kernels"] == ["DequantizeLinear"]
    assert row("--form", "storage")["extra_kernels"] == []
    rotated = row("--form", "qoperator", "--activations", "dynamic", "--recover", "smooth,rotate")
    assert (rotated["float_kernel"], rotated["kernel"]) == ("MatMul", "DynamicQuantizeMatMul")
    assert "MatMul" in rotated["extra_kernels"]


def test_a_slower_export_names_its_costly_layer_and_a_way_out(out):
    weights = {"large": normal(RNG, 1024, 1024), "small": normal(RNG, 1024, 2)}
    nodes = [node("MatMul", "x large", "costly"), node("MatMul", "costly small", "y")]
    model = open_model(out.parent / "m.onnx", {"x": (1, [1, 1024])}, nodes, weights)
    report = cli_json("quantize", model, "-o", out)
    if report["latency_ms"]["speed"] > 0.5:
        pytest.skip("Dequantizing a weight on every run costs little on this machine.")
    (warning,) = [each for each in report["warnings"] if "slower" in each]
    assert "added at 'costly'" in warning
    assert "with DequantizeLinear" in warning
    assert "'storage'" in warning


def test_another_runtimes_export_is_not_timed():
    assert "TensorRT" in refusal("profile", SAMPLE / "model.onnx", "--target", "tensorrt")
