"""What ONNX Runtime's optimizer makes of an export."""

import platform

import networks
import numpy as np
import onnx
import pytest
from support import cli, cli_json, constants, node, normal, operators, optimized, run, worst_sqnr


def quantize(network, out, *choices):
    return cli_json("quantize", network.model, "-o", out, "--data", network.data, *choices)


@pytest.mark.parametrize("cpu", ["any", "vnni"])
@pytest.mark.parametrize("weights", ["int8:channel", "int8:tensor"])
def test_a_cnn_runs_wholly_on_integers(cnn, weights, cpu, out):
    quantize(cnn, out, "--weights", weights, "--target-cpu", cpu)
    found = operators(optimized(out))
    del found["Flatten"], found["MaxPool"], found["Transpose"]
    assert found == {
        "QuantizeLinear": 1,
        "QLinearConv": 4,
        "QLinearAdd": 1,
        "QLinearGlobalAveragePool": 1,
        "QGemm": 1,
    }


def test_every_matmul_of_attention_runs_on_integers(tmp_path, out):
    quantize(networks.attention(tmp_path), out)
    found = operators(optimized(out))
    assert found["QLinearMatMul"] + found["MatMulIntegerToFloat"] == 6
    assert found["MatMul"] + found["Gemm"] + found["FusedGemm"] + found["FusedMatMul"] == 0


def test_graph_outputs_are_not_rounded(cnn, out):
    quantize(cnn, out)
    assert len(np.unique(run(out, cnn.feeds)[0])) == 8 * 2 * 11


@pytest.mark.parametrize(
    ("layer", "weight"),
    [("stem", "w1"), ("depthwise", "w2"), ("pointwise", "w3"), ("grouped", "w4"), ("head", "w5")],
)
@pytest.mark.parametrize("inputs_too", [True, False])
def test_a_float_layer_stays_float(cnn, layer, weight, inputs_too, out, tmp_path):
    recipe = tmp_path / "recipe.json"
    recipe.write_text(f'{{"rules": [{{"match": "{layer}", "weights": "none"}}]}}')
    report = quantize(cnn, out, *(["--skip", layer] if inputs_too else ["--recipe", recipe]))
    assert [entry["id"] for entry in report["skipped"]] == [layer if inputs_too else weight]

    graph = optimized(out)
    original = constants(onnx.load(cnn.model).graph)[weight]
    np.testing.assert_array_equal(constants(graph)[weight], original)
    (reader,) = [each for each in graph.node if weight in each.input]
    assert reader.op_type in ("Conv", "FusedConv", "Gemm")
    makers = {name: each.op_type for each in graph.node for name in each.output}
    assert makers.get(reader.input[0]) != "DequantizeLinear"


def test_biases_are_int32_with_the_product_of_the_scales(cnn, out):
    quantize(cnn, out)
    stored = constants(onnx.load(out).graph)
    np.testing.assert_array_equal(stored["b1_scale"], stored["x_scale"] * stored["w1_scale"])
    bias = constants(onnx.load(cnn.model).graph)["b1"].astype(np.float64)
    assert stored["b1_quantized"].dtype == np.int32
    np.testing.assert_array_equal(stored["b1_quantized"], np.rint(bias / stored["b1_scale"]))


@pytest.mark.parametrize("weights", ["int8:channel", "int8:tensor"])
def test_a_large_bias_over_tiny_weights_does_not_overflow(weights, tmp_path, out):
    rng = np.random.default_rng(0)
    weight = normal(rng, 6, 16, scale=1e-9 if weights == "int8:tensor" else 0.3)
    weight[2] *= 1e-9
    weight[3] = 0
    tensors = {"w": weight, "b": np.array([1, -2, 50, -40, 0, 3], np.float32)}
    feeds = [{"x": normal(rng, 4, 16)} for _ in range(4)]
    network = networks.finish(tmp_path, [node("Gemm", "x w b", "y", transB=1)], feeds, tensors)
    quantize(network, out, "--weights", weights)
    assert operators(optimized(out))["QGemm"] == 1
    assert worst_sqnr(run(network.model, feeds), run(out, feeds)) > 50


def test_weights_that_would_saturate_are_stored_unsigned_with_the_same_values(tmp_path):
    rng = np.random.default_rng(0)
    feeds = [{"x": rng.uniform(0, 1, (4, 64)).astype(np.float32)} for _ in range(4)]
    weight = rng.uniform(0.5, 1, (64, 32)).astype(np.float32)
    network = networks.finish(tmp_path, [node("MatMul", "x w", "y")], feeds, {"w": weight})
    plain, guarded, here = (tmp_path / f"{name}.onnx" for name in ("vnni", "any", "this"))
    reports = [
        quantize(network, path, "--target-cpu", path.stem) for path in (plain, guarded, here)
    ]
    assert all("saturate" in report["warnings"][0] for report in reports)

    signed = constants(onnx.load(plain).graph)["w_quantized"]
    unsigned = constants(onnx.load(guarded).graph)["w_quantized"]
    assert (signed.dtype, unsigned.dtype) == (np.int8, np.uint8)
    np.testing.assert_array_equal(unsigned.astype(int) - 128, signed)
    np.testing.assert_array_equal(run(plain, feeds, exact=True), run(guarded, feeds, exact=True))

    expected = run(network.model, feeds)
    saturates_here = worst_sqnr(expected, run(plain, feeds)) < 30
    assert here.read_bytes() == (guarded if saturates_here else plain).read_bytes()
    assert worst_sqnr(expected, run(guarded, feeds)) > 50


def test_an_input_that_held_infinity_stays_float(tmp_path, out):
    rng = np.random.default_rng(0)
    nodes = [node("Log", "x", "log"), node("MatMul", "log w", "y")]
    feeds = [{"x": np.array([[0, 1, 2, 3]], np.float32)}]
    network = networks.finish(tmp_path, nodes, feeds, {"w": normal(rng, 4, 4)})
    report = quantize(network, out)
    assert "infinity" in report["notes"][0]["reason"]
    assert report["outputs"][0] | {"cosine": 0} == {
        "name": "y",
        "sqnr_db": None,
        "status": "nonfinite",
        "cosine": 0,
    }
    assert operators(onnx.load(out).graph)["QuantizeLinear"] == 0
    cli("compare", network.model, out, "--data", network.data, "--min-sqnr", "-100", expect=1)


@pytest.mark.parametrize("weights", ["int8", "int4:block4"])
@pytest.mark.parametrize(
    ("opset", "tail"),
    [
        (7, node("Upsample", "conv", "y", mode="linear", scales=[1.0, 1.0, 2.0, 2.0])),
        (9, node("Upsample", "conv scales", "y", mode="linear")),
        (9, node("Upsample", "conv scales", "y", mode="nearest")),
        (10, node("Resize", "conv scales", "y", mode="nearest")),
        (10, node("Resize", "conv mixed", "y", mode="nearest")),
        (18, node("GroupNormalization", "conv gain gain", "y", num_groups=1)),
        (11, node("Hardmax", "conv", "y", axis=1)),
        (11, node("Softmax", "conv", "y", axis=1)),
        (8, node("Clip", "conv", "y", min=-20.0, max=30.0)),
    ],
)
def test_an_old_opset_is_upgraded_without_changing_results(opset, tail, weights, tmp_path, out):
    rng = np.random.default_rng(0)
    # Codes times 1.0, so that only the upgrade could change the result.
    top = 127 if weights == "int8" else 7
    weight = rng.integers(-top, top, (3, 4, 1, 1)).astype(np.float32)
    weight[:, 0] = top
    tensors = {"w": weight, "scales": np.array([1, 1, 2.5, 2.5], np.float32)}
    tensors |= {"mixed": np.float32([1, 1, 0.6, 1.7]), "gain": np.float32([2])}
    feeds = [{"x": normal(rng, 1, 4, 5, 5, scale=0.05)}]
    network = networks.finish(
        tmp_path, [node("Conv", "x w", "conv"), tail], feeds, tensors, opset=opset
    )
    cli("quantize", network.model, "-o", out, "--weights", weights)
    needed = 13 if weights == "int8" else 21
    assert onnx.load(out).opset_import[0].version == max(opset, needed)
    if opset < needed:  # The checker refuses GroupNormalization of opset 18 as deprecated.
        onnx.checker.check_model(out, full_check=True)
    assert worst_sqnr(run(network.model, feeds), run(out, feeds)) > 100


def between_convs(folder, middle, tensors=None, opset=17):
    """Conv, then the `middle` nodes from "first" to "middle", then another Conv."""
    rng = np.random.default_rng(0)
    nodes = [node("Conv", "x w1", "first"), *middle, node("Conv", "middle w2", "y")]
    weights = {"w1": normal(rng, 8, 8, 1, 1), "w2": normal(rng, 8, 8, 1, 1), **(tensors or {})}
    feeds = [{"x": normal(rng, 1, 8, 8, 8)} for _ in range(4)]
    return networks.finish(folder, nodes, feeds, weights, opset=opset)


@pytest.mark.parametrize("weights", ["int8", "int8:block4"])
@pytest.mark.parametrize(
    ("opset", "attributes"),
    [
        (19, {"dilations": [1, 1]}),
        (19, {"dilations": [2, 2]}),
        (17, {"strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}),
        (17, {"strides": [2, 2], "ceil_mode": 1}),
        (17, {"pads": [0, 0, 1, 1], "count_include_pad": 1}),
        (17, {"pads": [1, 1, 1, 1], "count_include_pad": 1}),
    ],
)
def test_every_average_pool_keeps_its_meaning(opset, attributes, weights, tmp_path, out):
    pool = node("AveragePool", "first", "middle", kernel_shape=[3, 3], **attributes)
    network = between_convs(tmp_path, [pool], opset=opset)
    report = quantize(network, out, "--weights", weights)
    expected = run(network.model, network.feeds)
    assert report["outputs"][0]["sqnr_db"] > 30
    assert worst_sqnr(expected, run(out, network.feeds)) > 30
    assert worst_sqnr(expected, run(out, network.feeds, exact=True)) > 30


def test_a_result_is_not_rounded_before_a_logarithm(tmp_path, out):
    middle = [node("Mul", "first first", "power"), node("Log", "power", "middle")]
    quantize(between_convs(tmp_path, middle), out)
    assert [each.op_type for each in onnx.load(out).graph.node if "first" in each.input] == ["Mul"]


@pytest.mark.parametrize("activations", ["uint8", "int8"])
def test_the_report_says_when_int8_keeps_layers_in_float(cnn, activations, out):
    warnings = quantize(cnn, out, "--activations", activations)["warnings"]
    warned = any("several readers" in text for text in warnings)
    if platform.machine() != "x86_64":
        pytest.skip("the limit is x86's")
    found = operators(optimized(out))
    assert warned == (found["Conv"] + found["FusedConv"] > 0)


def test_a_model_that_is_quantized_already_is_warned_of(tmp_path, out):
    quantize(networks.attention(tmp_path), out, "--activations", "none")
    again = cli_json("quantize", out, "-o", tmp_path / "again.onnx")["warnings"]
    assert "quantized already" in again[0]


def test_a_long_graph_is_upgraded_whole(tmp_path, out):
    # Each ReduceMean gains a new operand at opset 18, and each Split an attribute.
    rng = np.random.default_rng(0)
    nodes = [node("MatMul", "x w", "v0")]
    for i in range(100):
        nodes += [
            node("ReduceMean", f"v{i}", f"mean{i}", axes=[i % 2]),
            onnx.helper.make_node("Split", [f"v{i}"], [f"left{i}", f"right{i}"], axis=1),
            node("Concat", f"right{i} left{i}", f"swapped{i}", axis=1),
            node("Sub", f"swapped{i} mean{i}", f"v{i + 1}"),
        ]
    feeds = [{"x": normal(rng, 4, 4)}]
    network = networks.finish(tmp_path, nodes, feeds, {"w": 7 * np.eye(4, dtype=np.float32)})
    cli("quantize", network.model, "-o", out, "--weights", "int4")
    onnx.checker.check_model(out, full_check=True)
    assert worst_sqnr(run(network.model, feeds), run(out, feeds, exact=True)) > 100
