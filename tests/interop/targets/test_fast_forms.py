"""The forms that avoid expanding a weight on every run, judged by the graph that ONNX Runtime
makes of them and by the values of the plain form."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import (
    cli_json,
    node,
    normal,
    operators,
    optimized,
    refusal,
    run,
    save_feeds,
    save_model,
    worst_sqnr,
)
from transformer import tiny_transformer

DYNAMIC = ["--form", "qoperator", "--weights", "int8:channel:reduced", "--activations", "dynamic"]
NBITS = ["--form", "nbits", "--activations", "dynamic", "--weights"]


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return tiny_transformer(tmp_path_factory.mktemp("decoder"), outlier=1)


def all_nodes(graph):
    for each in graph.node:
        yield each
        for attribute in each.attribute:
            yield from all_nodes(attribute.g)


def all_operators(graph):
    return {each.op_type for each in all_nodes(graph)}


def plain_values(model, feeds, weights, folder):
    """The outputs with the same weights behind DequantizeLinear, and nothing fused."""
    cli_json("quantize", model, "-o", folder / "qdq.onnx", "--weights", weights, "--no-verify")
    return run(folder / "qdq.onnx", feeds, exact=True)


@pytest.mark.parametrize("weights", ["int8:channel", "uint4:block16", "fp8e4m3:tensor"])
def test_storage_has_the_values_of_qdq_and_expands_nothing_at_run_time(network, weights, out):
    cli_json("quantize", network.model, "-o", out, "--form", "storage", "--weights", weights)
    expected = plain_values(network.model, network.feeds, weights, out.parent)
    for x, y in zip(expected, run(out, network.feeds, exact=True), strict=True):
        np.testing.assert_array_equal(x, y)
    graph = optimized(out)
    stored = {tensor.name for tensor in graph.initializer}
    for each in all_nodes(graph):
        assert each.op_type not in ("Cast", "DequantizeLinear") or each.input[0] not in stored


def test_storage_refuses_quantized_activations(cnn, out):
    choices = ["--data", cnn.data, "--form", "storage", "--activations", "uint8"]
    assert "none" in refusal("quantize", cnn.model, "-o", out, *choices)


@pytest.mark.parametrize(
    "choices",
    [
        [],
        ["--weights", "int8:tensor"],
        ["--form", "storage"],
        DYNAMIC,
        [*NBITS, "uint4:block32"],
        [*NBITS, "uint8:block32"],
    ],
    ids=" ".join,
)
def test_a_tied_table_is_looked_up_as_codes_and_stored_once(decoder, choices, out):
    report = cli_json("quantize", decoder.model, "-o", out, *choices)
    assert {"embed", "head"} <= set(report["quantized"])
    graph = onnx.load(out).graph
    lookup = next(each for each in graph.node if each.name == "embed")
    assert "quantized" in lookup.input[0] or lookup.op_type == "GatherBlockQuantized"
    assert not any(lookup.input[0] in each.output for each in optimized(out).node)
    table = decoder.weights["table"].size
    codes = [each for each in graph.initializer if np.prod(each.dims) in (table, table // 2)]
    assert len(codes) == 1
    assert worst_sqnr(run(decoder.model, decoder.feeds), run(out, decoder.feeds)) > 12


@pytest.mark.parametrize("width", [32, 64, 96])
@pytest.mark.parametrize("weights", ["uint4:block32", "int4:block32", "uint8:block32"])
def test_a_packed_table_has_the_values_of_qdq_with_any_number_of_blocks(width, weights, out):
    net = tiny_transformer(out.parent, width, outlier=1)
    cli_json("quantize", net.model, "-o", out, "--form", "nbits", "--weights", weights)
    expected = plain_values(net.model, net.feeds, weights, out.parent)
    assert worst_sqnr(expected, run(out, net.feeds)) > 80


def test_equal_weights_under_two_names_are_stored_once(out):
    rng = np.random.default_rng(0)
    weight, feed = normal(rng, 64, 64), {"x": normal(rng, 2, 64)}
    nodes = [node("MatMul", "x w1", "a"), node("MatMul", "a w2", "b")]
    model = save_model(out.parent / "twice.onnx", nodes, feed, {"w1": weight, "w2": weight})
    for choices in ([], ["--form", "storage"], DYNAMIC, [*NBITS, "uint8:block32"]):
        assert cli_json("quantize", model, "-o", out, *choices)["output_bytes"] < 2 * weight.size


def test_nbits_computes_on_integers_only_with_dynamic_activations(decoder, out):
    def levels(*choices):
        report = cli_json("quantize", decoder.model, "-o", out, *choices)
        products = [each for each in onnx.load(out).graph.node if each.op_type == "MatMulNBits"]
        assert len(products) == 4
        found = {a.i for each in products for a in each.attribute if a.name == "accuracy_level"}
        return found, any("'dynamic'" in each and "in float" in each for each in report["warnings"])

    assert levels(*NBITS, "uint4:block32") == ({4}, False)
    assert levels("--form", "nbits", "--weights", "uint4:block32") == (set(), True)


def test_all_readers_of_a_value_share_one_dynamic_quantizer(decoder, out):
    cli_json("quantize", decoder.model, "-o", out, *DYNAMIC)
    graph = onnx.load(out).graph
    read = [each.input[0] for each in graph.node if each.op_type == "DynamicQuantizeLinear"]
    assert sorted(read) == ["down", "gated", "norm"]
    assert "MatMul" not in operators(optimized(out))


def test_a_scale_per_token_is_each_rows_own(out):
    rng = np.random.default_rng(0)
    x = normal(rng, 1, 6, 32) * np.logspace(-2, 2, 6, dtype=np.float32)[:, None]
    weight = rng.integers(-63, 64, (32, 8)).astype(np.float32)
    weight[0] = 127  # So every channel's scale is 1.
    weight[1] = 0  # And no pair of products saturates.
    model = save_model(out.parent / "m.onnx", [node("MatMul", "x w", "y")], {"x": x}, {"w": weight})
    choices = ["--form", "qoperator", "--activations", "int8:token"]
    report = cli_json("quantize", model, "-o", out, *choices)
    assert report["kernels"][0]["integer"]
    scales = np.abs(x).max(-1, keepdims=True) / 127
    expected = np.round(x / scales) @ weight * scales
    np.testing.assert_allclose(run(out, [{"x": x}])[0], expected.ravel(), rtol=1e-5)


def looped(folder, container):
    """An LSTM and a product, in the main graph or in each kind of subgraph."""
    rng = np.random.default_rng(0)
    weights = {
        "w": normal(rng, 1, 64, 16, scale=0.25),
        "r": normal(rng, 1, 64, 16, scale=0.25),
        "m": normal(rng, 16, 16, scale=0.25),
        "axis": np.array([1]),
    }

    def body(source, result):
        return [
            node("LSTM", f"{source} w r", f"{result}_lstm", hidden_size=16),
            node("Squeeze", f"{result}_lstm axis", f"{result}_flat"),
            node("MatMul", f"{result}_flat m", result),
        ]

    def declared(*names):
        types = {"count": (7, []), "going": (9, []), "again": (9, []), "step": (1, [1, 16])}
        return [helper.make_tensor_value_info(n, *types.get(n, (1, [5, 1, 16]))) for n in names]

    if container == "If":
        weights["zero"] = np.float32(0)
        branches = {
            f"{name}_branch": helper.make_graph(body("x", name), name, [], declared(name))
            for name in ("then", "else")
        }
        nodes = [node("ReduceSum", "x", "sum", keepdims=0), node("Less", "sum zero", "low")]
        nodes.append(node("If", "low", "y", **branches))
    elif container == "Loop":
        weights |= {"times": np.int64(2), "yes": np.bool_(True)}
        inner = [*body("carried", "next"), node("Identity", "going", "again")]
        inputs, outputs = declared("count", "going", "carried"), declared("again", "next")
        graph = helper.make_graph(inner, "body", inputs, outputs)
        nodes = [node("Loop", "times yes x", "y", body=graph)]
    elif container == "Scan":
        inputs, outputs = declared("carried", "step"), declared("next")
        graph = helper.make_graph(body("carried", "next"), "body", inputs, outputs)
        nodes = [node("Scan", "x x", "y", body=graph, num_scan_inputs=1)]
    else:
        nodes = body("x", "y")
    feeds = [{"x": normal(rng, 5, 1, 16)} for _ in range(4)]
    return save_model(folder / "looped.onnx", nodes, feeds[0], weights), feeds


@pytest.mark.parametrize("container", ["none", "If", "Loop", "Scan"])
def test_dynamic_layers_run_on_integers_wherever_they_lie(container, out):
    model, feeds = looped(out.parent, container)
    report = cli_json("quantize", model, "-o", out, *DYNAMIC)
    assert all(each["integer"] for each in report["kernels"])
    found = all_operators(optimized(out))
    assert "DynamicQuantizeLSTM" in found
    assert not found & {"LSTM", "MatMul", "DequantizeLinear"}
    assert worst_sqnr(run(model, feeds), run(out, feeds)) > 22


@pytest.mark.parametrize("container", ["none", "If", "Loop", "Scan"])
@pytest.mark.parametrize("choices", [["--form", "storage"], DYNAMIC], ids=["storage", "dynamic"])
def test_the_audit_reads_layers_wherever_they_lie(container, choices, out):
    model, feeds = looped(out.parent, container)
    cli_json("quantize", model, "-o", out, *choices)
    audit = cli_json("compare", model, out, "--data", save_feeds(out.parent / "data.npz", feeds))
    assert audit["unmatched"] == []
    assert all(each["weights"]["scheme"] == "int8:channel" for each in audit["layers"])
    assert all(each["weights"]["sqnr_db"] > 38 for each in audit["layers"])


@pytest.mark.parametrize(
    ("choices", "weights", "is_dynamic"),
    [
        (["--form", "storage"], "int8:channel", False),
        (["--form", "storage"], "uint8:block16", False),
        (["--form", "storage"], "int4:block32", False),
        (["--form", "qoperator", "--activations", "int8:token"], "int8:channel", True),
        (NBITS[:-1], "uint4:block32", True),
        (NBITS[:-1], "uint8:block32", True),
    ],
)
def test_the_audit_finds_the_weights_that_were_inspected(
    decoder, choices, weights, is_dynamic, out
):
    cli_json("quantize", decoder.model, "-o", out, *choices, "--weights", weights, "--no-verify")
    audit = cli_json("compare", decoder.model, out, "--data", decoder.data)
    inspected = cli_json("inspect", decoder.model, "--weights", weights)["layers"]
    assert audit["unmatched"] == []
    for found, expected in zip(audit["layers"], inspected, strict=True):
        assert found["weights"]["sqnr_db"] == pytest.approx(expected["weights"][0]["sqnr_db"])
        if found["id"] != "embed":
            assert found["input"] == ({"dynamic": True} if is_dynamic else None)


def test_a_rule_mixes_an_integer_region_with_stored_weights(out):
    rng = np.random.default_rng(0)
    weights = {f"w{i}": normal(rng, 8, 8, 3, 3, scale=0.1) for i in range(4)}
    nodes = [node("Conv", f"c{i} w{i}", f"c{i + 1}") for i in range(4)]
    feeds = [{"c0": normal(rng, 1, 8, 12, 12)} for _ in range(4)]
    model = save_model(out.parent / "m.onnx", nodes, feeds[0], weights)
    recipe = out.parent / "recipe.json"
    recipe.write_text(json.dumps({"rules": [{"match": "c[14]", "form": "storage"}]}))
    data = save_feeds(out.parent / "data.npz", feeds)
    report = cli_json("quantize", model, "-o", out, "--recipe", recipe, "--data", data)
    assert len(report["quantized"]) == 4
    kernels = {each["id"]: each["kernel"] for each in report["kernels"]}
    assert [kernels[each] for each in ("c1", "c2", "c4")] == ["float", "QLinearConv", "float"]
    stored = {each.name: numpy_helper.to_array(each) for each in optimized(out).initializer}
    first = next(each for each in optimized(out).node if each.op_type.endswith("Conv"))
    assert stored[first.input[1]].dtype == np.float32


def test_a_region_stays_on_integers_through_the_operators_between_layers(out):
    rng = np.random.default_rng(0)
    weights = {f"w{i}": normal(rng, 8, 8, 1, 1, scale=0.3) for i in range(3)}
    weights |= {"w3": normal(rng, 8, 16, 1, 1, scale=0.3)}
    nodes = [
        node("Conv", "x w0", "a"),
        node("Sigmoid", "a", "gate"),
        node("Mul", "a gate", "swish"),
        node("Conv", "swish w1", "b"),
        node("LeakyRelu", "b", "leaky"),
        node("Conv", "swish w2", "c"),
        node("Add", "c swish", "sum"),
        node("Concat", "leaky sum", "both", axis=1),
        node("Conv", "both w3", "y"),
    ]
    feeds = [{"x": normal(rng, 1, 8, 6, 6)} for _ in range(8)]
    model = save_model(out.parent / "m.onnx", nodes, feeds[0], weights)
    cli_json("quantize", model, "-o", out, "--data", save_feeds(out.parent / "data.npz", feeds))
    found = operators(optimized(out))
    assert all(
        found[f"QLinear{op}"] == 1 for op in ("Sigmoid", "Mul", "LeakyRelu", "Add", "Concat")
    )
    assert found["QuantizeLinear"] == 1
    assert worst_sqnr(run(model, feeds), run(out, feeds)) > 28
