"""`layers` and `inspect` on a file that is quantized already, against NumPy's reading of it."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from support import cli, cli_json, constants, normal, refusal, save_model


@pytest.fixture
def model(tmp_path):
    rng = np.random.default_rng(0)
    nodes = [
        onnx.helper.make_node("MatMul", ["x", "v"], ["a"], name="first"),
        onnx.helper.make_node("MatMul", ["a", "w"], ["y"], name="second"),
    ]
    weights = {"v": normal(rng, 64, 32), "w": normal(rng, 32, 8)}
    return save_model(tmp_path / "m.onnx", nodes, {"x": normal(rng, 1, 64)}, weights)


@pytest.mark.parametrize("command", ["layers", "inspect"])
@pytest.mark.parametrize("reduced", [False, True])
def test_another_tools_file_shows_its_codes_and_scales(model, tmp_path, command, reduced):
    path = tmp_path / "q.onnx"
    quantization.quantize_dynamic(
        model, path, per_channel=True, reduce_range=reduced, nodes_to_quantize=["first"]
    )
    stored = constants(onnx.load(path).graph)
    codes, scales = stored["v_quantized"], stored["v_scale"]
    first, second = cli_json(command, path)["layers"]
    assert (first["weight"], first["shape"]) == ("v_quantized", [64, 32])
    assert (first["scheme"], first["input"]) == ("int8:channel", "dynamic")
    assert first["codes_in_use"] == pytest.approx(100 * len(np.unique(codes)) / 256)
    assert first["at_limits"] == pytest.approx(100 * np.mean(np.abs(codes) == 127))
    assert (first["scale_min"], first["scale_max"]) == (scales.min(), scales.max())
    assert first["may_saturate"] is not reduced
    assert (second["id"], second["scheme"]) == ("second", "none")


@pytest.mark.parametrize(
    ("form", "scheme"),
    [("storage", "int8:channel"), ("qdq", "int4:block16"), ("nbits", "uint4:block32")],
)
def test_each_form_is_read_back(model, tmp_path, form, scheme):
    path = tmp_path / "q.onnx"
    cli("quantize", model, "-o", path, "--form", form, "--weights", scheme)
    assert [layer["scheme"] for layer in cli_json("layers", path)["layers"]] == [scheme] * 2
    assert len(cli_json("inspect", path, "--layer", "sec*")["layers"]) == 1
    assert "in 2 of its 2 layers" in cli("layers", path).stdout


def test_schemes_are_still_tried_on_float_layers_and_a_plot_needs_some(model, tmp_path):
    partly, wholly = tmp_path / "partly.onnx", tmp_path / "wholly.onnx"
    cli("quantize", model, "-o", partly, "--only", "first")
    cli("quantize", model, "-o", wholly)
    (layer,) = cli_json("inspect", partly, "--weights", "int4")["layers"]
    assert (layer["id"], layer["weights"][0]["scheme"]) == ("second", "int4:channel")
    assert "quantized already" in refusal("inspect", wholly, "--plot", tmp_path / "p.png")
