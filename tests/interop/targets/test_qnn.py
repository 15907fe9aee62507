"""Exports for Qualcomm's NPU, as graphs and on the CPU. test_plugins.py has the simulator."""

import json
from collections import Counter

import networks
import numpy as np
import onnx
import pytest
from encoder import padded, tiny_encoder
from networks import finish
from support import cli_json, constants, node, normal, operators, refusal, run, worst_sqnr

QUANTIZERS = ("QuantizeLinear", "DequantizeLinear")


def export(network, out, *flags):
    common = ("--data", network.data, "--target", "qnn")
    return cli_json("quantize", network.model, "-o", out, *common, *flags)


def floats_left(path):
    """The nodes that read a float which was not dequantized, or give one that is not quantized."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph
    infos = (*graph.input, *graph.value_info, *graph.output)
    floats = {v.name for v in infos if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
    floats |= {name for name, x in constants(graph).items() if x.dtype == np.float32}
    floats -= {n.output[0] for n in graph.node if n.op_type == "DequantizeLinear"}
    others = [n for n in graph.node if n.op_type not in QUANTIZERS]
    used = {v.name for v in graph.output}
    used |= {name for n in others for name in (n.input[:1] if n.op_type == "Clip" else n.input)}
    return [n.name for n in others if floats & used & {*n.input, *n.output}]


def widths(path):
    """By node, the types of the codes of its activations."""
    graph = onnx.load(path).graph
    stored = constants(graph)
    types = {}
    for each in graph.node:
        if each.op_type in QUANTIZERS and each.input[0] not in stored:
            value = each.input[0] if each.op_type == "QuantizeLinear" else each.output[0]
            types.setdefault((each.op_type, value), stored[each.input[2]].dtype.name)
    keys = {
        n.name: [("DequantizeLinear", x) for x in n.input] + [("QuantizeLinear", n.output[0])]
        for n in graph.node
        if n.op_type not in QUANTIZERS
    }
    return {name: {types[key] for key in each if key in types} for name, each in keys.items()}


@pytest.mark.parametrize(("activations", "floor"), [("uint16", 33), ("uint8", 22)])
@pytest.mark.parametrize("make", [networks.residual_cnn, networks.attention])
def test_every_operator_reads_and_gives_codes(make, activations, floor, tmp_path, out):
    network = make(tmp_path)
    report = export(network, out, "--activations", activations)
    assert report["fallbacks"] == floats_left(out) == []
    assert all(len(each) == 1 for each in widths(out).values())
    assert widths(out)[report["quantized"][-1]] == {activations}
    measured = worst_sqnr(run(network.model, network.feeds), run(out, network.feeds, exact=True))
    assert measured > floor
    assert min(each["sqnr_db"] for each in report["outputs"]) == pytest.approx(measured, abs=3)


def test_an_encoder_is_fused_and_fixed_and_its_mask_is_shrunk(tmp_path, out):
    network = tiny_encoder(tmp_path, lengths=range(3, 11))
    report = export(network, out, "--activations", "uint16")
    assert report["shapes"] == {"input_ids": [1, 10], "attention_mask": [1, 10]}
    assert report["fallbacks"] == floats_left(out) == []
    graph = onnx.load(out).graph
    counts = operators(graph)
    assert (counts["LayerNormalization"], counts["Gelu"]) == (1, 1)
    assert not counts & Counter(["Erf", "ReduceMean", "Pow", "Shape", "Range"])
    assert [d.dim_value for d in graph.output[0].type.tensor_type.shape.dim] == [1, 10, 16]
    feeds = [padded(feed, 10) for feed in network.feeds]
    assert worst_sqnr(run(network.model, feeds), run(out, feeds, exact=True)) > 35


def test_padding_works_though_the_data_had_none(tmp_path, out):
    network = tiny_encoder(tmp_path, lengths=[10] * 32)
    export(network, out, "--activations", "uint16")
    feeds = [padded({name: x[:, :4] for name, x in feed.items()}, 10) for feed in network.feeds]
    assert worst_sqnr(run(network.model, feeds), run(out, feeds, exact=True)) > 25


def test_each_quantizer_has_its_own_width_and_no_node_mixes_two(cnn, tmp_path, out):
    layers = [each["id"] for each in cli_json("layers", cnn.model)["layers"]]
    recipe = tmp_path / "recipe.json"
    rules = [{"match": layers[1], "activations": "uint8"}]
    recipe.write_text(json.dumps({"activations": "uint16", "rules": rules}))
    export(cnn, out, "--recipe", recipe)
    found = widths(out)
    assert (found[layers[0]], found[layers[1]]) == ({"uint16"}, {"uint8"})
    assert all(len(each) == 1 for each in found.values())
    assert floats_left(out) == []


def test_a_maximum_gives_its_constant_the_codes_of_its_result(tmp_path, out):
    rng = np.random.default_rng(0)
    weights = {"w": normal(rng, 8, 8, scale=0.01), "zero": np.float32(0), "top": np.float32("inf")}
    nodes = [node("MatMul", "x w", "a"), node("Max", "zero a", "b"), node("Min", "top b", "y")]
    network = finish(tmp_path, nodes, [{"x": normal(rng, 4, 8)} for _ in range(8)], weights)
    assert export(network, out, "--activations", "uint16")["fallbacks"] == floats_left(out) == []
    stored = constants(onnx.load(out).graph)
    peak = run(network.model, network.feeds)[0].max()
    assert stored["zero_scale"] == pytest.approx(peak / 65535, rel=1e-4)
    assert stored["top_quantized"] == 65535


def test_what_falls_back_is_named_with_its_cause(tmp_path, out):
    rng = np.random.default_rng(0)
    weights = {name: normal(rng, 8, 8) for name in ("w1", "w2", "w3")}
    nodes = [
        node("MatMul", "x w1", "first"),
        node("Softsign", "first", "odd"),
        node("MatMul", "odd w2", "second"),
        node("MatMul", "second w3", "third"),
    ]
    network = finish(tmp_path, nodes, [{"x": normal(rng, 4, 8)} for _ in range(8)], weights)
    report = export(network, out, "--skip", "third")
    reasons = {each["id"]: each["reason"] for each in report["fallbacks"]}
    assert list(reasons) == ["odd", "third"]
    assert "no Softsign" in reasons["odd"]
    assert "chosen to stay float" in reasons["third"]
    assert any("2 nodes will fall back" in warning for warning in report["warnings"])


def test_auto_gives_8_bits_only_to_the_activations_that_bear_them(tmp_path, out):
    rng = np.random.default_rng(1)
    gains = np.float32([300] + [1] * 63)
    weights = {
        "gains": gains,
        "w1": normal(rng, 64, 64, scale=0.1) * (gains == 1)[:, None],
        "w2": normal(rng, 64, 64, scale=0.1),
    }
    nodes = [
        node("Mul", "x gains", "uneven"),
        node("MatMul", "uneven w1", "fragile"),
        node("MatMul", "fragile w2", "robust"),
    ]
    network = finish(tmp_path, nodes, [{"x": normal(rng, 512, 64)} for _ in range(24)], weights)
    assert "times float's speed" not in json.dumps(export(network, out, "--auto"))
    assert (widths(out)["fragile"], widths(out)["robust"]) == ({"uint16"}, {"uint8"})


@pytest.mark.parametrize("target", ["ort", "qnn"])
def test_a_shape_is_fixed_for_all_the_inputs_of_a_text(target, tmp_path, out):
    network = tiny_encoder(tmp_path, lengths=range(3, 11))
    flags = ("--data", network.data, "--target", target, "--shape", "input_ids=1x24")
    saved = tmp_path / "recipe.json"
    cli_json("quantize", network.model, "-o", out, *flags, "--save-recipe", saved)
    for value in onnx.load(out).graph.input:
        assert [d.dim_value for d in value.type.tensor_type.shape.dim] == [1, 24]
    assert json.loads(saved.read_text())["shapes"] == {"input_ids": "1x24"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shape ids=1x8", "which is no input"),
        ("--shape input_ids=1x8x2", "cannot have the shape 1x8x2"),
        ("--shape input_ids=1x0", "such as 1x128"),
        ("--shape input_ids", "INPUT=LENGTHS"),
        ("--shape input_ids=1x5", "does not fit into [1, 5]"),
        ("--float-type float16", "takes no float type"),
    ],
)
def test_refusals(flags, words, tmp_path, out):
    network = tiny_encoder(tmp_path, lengths=range(3, 11))
    common = ("quantize", network.model, "-o", out, "--target", "qnn", "--data", network.data)
    assert words in refusal(*common, *flags.split())
    assert not out.exists()


def test_a_diagnosis_ranks_the_layers(cnn):
    report = cli_json("diagnose", cnn.model, "--data", cnn.data, "--target", "qnn")
    worst = report["layers"][0]
    assert worst["activations_sqnr_db"] > worst["weights_sqnr_db"] + 20  # 16 bits against 8


def test_it_needs_data(cnn, out):
    assert "data" in refusal("quantize", cnn.model, "-o", out, "--target", "qnn")
