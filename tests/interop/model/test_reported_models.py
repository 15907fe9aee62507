"""Faults that users of quantizers report: the models of tests/conformance/reported_models.py that
test_reported_outputs.py leaves, and other instances of the same kinds.
"""

import json
import re

import numpy as np
import onnx
import pytest
import reported_models
from onnx import helper, numpy_helper
from reported_models import CASES, Case, Net
from support import (
    ROOT,
    cli,
    cli_json,
    constants,
    optimized,
    refusal,
    run,
    sqnr,
)

# The least SQNR and the greatest share of the size, as each case states them.
RIGHT_RESULTS = {
    "uneven_depthwise_transpose": (35, 1),
    "runtime_only_operator": (15, 0.25),
    "retired_operator": (28, 0.35),
    "sparse_weight": (25, 1),
    "rotary_angles": (28, 0.4),
    "spectrum_front_end": (25, 0.4),
    "fused_attention": (25, 0.35),
    "fused_conv": (25, 0.35),
    "einsum_weights": (25, 0.4),
    "merged_decoder": (30, 0.33),
    "looped_cell": (25, 0.35),
    "repeated_weights": (20, 0.1),
}


class Export:
    """A case, quantized with its own flags and these, and measured by ONNX Runtime's package."""

    def __init__(self, folder, case, *flags):
        reported_models.write(folder, case)
        self.source, self.path = folder / "model.onnx", folder / "out.onnx"
        self.data = ["--data", folder / "data", "--eval-data", folder / "data"]
        result = cli(
            "quantize", self.source, "-o", self.path, *self.data, *case.args, *flags, "--json"
        )
        self.report, self.messages = json.loads(result.stdout), result.stderr
        self.skipped = {each["id"]: each["reason"] for each in self.report["skipped"]}
        self.graph = onnx.load(self.path).graph
        exact = self.report["execution"] != "deployed"
        self.sqnr = sqnr(
            run(self.source, case.feeds)[0], run(self.path, case.feeds, exact=exact)[0]
        )
        self.share = self.path.stat().st_size / self.source.stat().st_size


def inner_nodes(graph):
    return [inner for each in graph.node for part in each.attribute for inner in part.g.node]


def test_every_reported_model_has_a_test():
    others = (ROOT / "tests/interop/metrics/test_reported_outputs.py").read_text()
    assert set(CASES) == {*RIGHT_RESULTS, *re.findall(r"def test_(\w+)", others)}


@pytest.mark.parametrize("name", RIGHT_RESULTS)
def test_the_stated_result(name, tmp_path):
    export = Export(tmp_path, CASES[name]())
    least_sqnr, greatest_share = RIGHT_RESULTS[name]
    assert export.sqnr >= least_sqnr
    assert export.share < greatest_share
    assert export.report["outputs"][0]["sqnr_db"] == pytest.approx(export.sqnr, abs=1)
    assert "experimental" not in export.messages
    reasons = {
        "rotary_angles": {"rotary.MatMul5": "feeds a Sin"},
        "spectrum_front_end": {
            f"listener.{k}": "feeds a Log" for k in ("Conv0", "Conv1", "MatMul6")
        },
        "sparse_weight": {"sparse": "sparse tensor"},
    }.get(name, {})
    assert export.skipped.keys() == reasons.keys()
    assert all(reasons[key] in reason for key, reason in export.skipped.items())
    if name in ("looped_cell", "merged_decoder"):
        # Once the runtime has loaded it, every product reads a constant, as in the float model.
        graph = optimized(export.path)
        inner = inner_nodes(graph)
        made = {each.output[0] for each in [*graph.node, *inner]}
        weights = {each.input[1] for each in inner if re.search("MatMul|Gemm", each.op_type)}
        assert len(weights) >= 2
        assert not weights & made


def grouped_transpose(groups, inputs, outputs, dtype=np.float32):
    """Each output channel has weights of another magnitude, which a Mul evens out."""
    net = Net("up", dtype)
    gains = 10 ** net.rng.uniform(-2, 1, (groups, 1, outputs, 1))
    weight = (net.noise(groups, inputs, outputs, 8) * gains).reshape(-1, outputs, 8)
    x = net.input("x", [1, groups * inputs, 6], helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    x = net.op("ConvTranspose", x, net.constant(weight), group=groups, strides=[2])
    even = net.op("Mul", x, net.constant(1 / gains.reshape(-1, 1)))
    net.output("y", even, [1, groups * outputs, 18], net.inputs[0].type.tensor_type.elem_type)
    return Case(net.model(13), net.noise_feeds(4, x=(1, groups * inputs, 6)), "")


@pytest.mark.parametrize(
    ("layout", "flags"),
    [
        ((12, 1, 1), ""),
        ((6, 1, 3), ""),
        ((6, 4, 1), "--activations none"),
        ((4, 5, 3), ""),
        ((4, 5, 3), "--form storage"),
        ((4, 5, 3), "--form qoperator"),
        ((4, 5, 3), "--target tensorrt"),
        ((4, 5, 3, np.float16), "--weights uint8"),
    ],
)
def test_a_grouped_transpose_gets_a_scale_for_each_output(layout, flags, tmp_path):
    export = Export(tmp_path, grouped_transpose(*layout), *flags.split())
    assert constants(export.graph)["up.c0_scale"].size == layout[0] * layout[2]
    assert export.sqnr > 33
    (layer,) = cli_json("compare", export.source, export.path, *export.data)["layers"]
    assert layer["weights"]["sqnr_db"] > 40


def test_a_grouped_transpose_with_one_scale_keeps_its_layout(tmp_path):
    export = Export(tmp_path, grouped_transpose(4, 5, 3), "--weights", "int8:tensor")
    assert constants(export.graph)["up.c0_quantized"].shape == (20, 3, 8)
    (layer,) = cli_json("compare", export.source, export.path, *export.data)["layers"]
    assert layer["weights"]["sqnr_db"] > 25


def with_middle(middle):
    """A small layer, `middle(net, value)`, and then two large layers."""
    net = Net("n")
    x = middle(net, net.op("MatMul", net.input("x", [4, 8]), net.weight(8, 16, fan_in=8)))
    net.output("y", net.dense(net.op("Relu", net.dense(x, 16, 64)), 64, 64), [4, 64])
    return Case(net.model(13), net.noise_feeds(4, x=(4, 8)), "")


@pytest.mark.parametrize(
    ("middle", "feeds"),
    [
        (lambda net, x: net.op("Cos", net.op("Mul", x, net.constant(300))), "Cos"),
        (lambda net, x: net.op("Add", x, net.op("Sin", x)), "Sin"),
        (lambda net, x: net.op("Log", net.op("Max", x, net.constant(1e-5))), "Log"),
        (lambda net, x: net.op("Add", x, net.op("ReduceLogSum", net.op("Abs", x))), "Log"),
        (lambda net, x: net.op("Log", net.op("Softmax", x)), None),
        (
            lambda net, x: net.op("Add", x, net.op("Sin", net.op("Cast", net.op("Size", x), to=1))),
            None,
        ),
    ],
)
def test_which_layers_feed_a_magnifying_operator(middle, feeds, tmp_path):
    export = Export(tmp_path, with_middle(middle))
    assert [*export.skipped] == (["n.MatMul0"] if feeds else [])
    assert all(f"feeds a {feeds}" in reason for reason in export.skipped.values())


def scanned(net, name, x, width, step):
    """`step(body, row)` for each row of `x`."""
    body = Net(name)
    body.output(f"{name}_y", step(body, body.input(f"{name}_x", [width])), ["width"])
    return net.op("Scan", x, body=body.graph(), num_scan_inputs=1)


def test_a_layer_feeds_a_sine_inside_a_loop(tmp_path):
    case = with_middle(
        lambda net, x: scanned(net, "body", x, 16, lambda body, row: body.op("Sin", row))
    )
    assert [*Export(tmp_path, case).skipped] == ["n.MatMul0"]


def test_a_small_network_that_only_makes_angles_stays_float(tmp_path):
    case = with_middle(
        lambda net, x: net.op(
            "Sin", net.op("MatMul", net.op("Relu", x), net.weight(16, 16, fan_in=1))
        )
    )
    assert [*Export(tmp_path, case).skipped] == ["n.MatMul0", "n.MatMul2"]


def test_a_fourier_basis_may_outweigh_its_network(tmp_path):
    net = Net("n")
    bands = net.op("Abs", net.op("MatMul", net.input("x", [4, 256]), net.weight(256, 64, fan_in=1)))
    x = net.op("Log", net.op("Add", bands, net.constant(1e-6)))
    net.output("y", net.dense(x, 64, 16), [4, 16])
    export = Export(tmp_path, Case(net.model(13), net.noise_feeds(4, x=(4, 256)), ""))
    assert [*export.skipped] == ["n.MatMul0"]
    assert export.sqnr > 25


def test_a_network_of_sines_is_still_quantized(tmp_path):
    net = Net("n")
    x = net.input("x", [4, 32])
    for _ in range(3):
        x = net.op("Sin", net.dense(x, 32, 32))
    net.output("y", net.dense(x, 32, 32), [4, 32])
    assert not Export(tmp_path, Case(net.model(13), net.noise_feeds(4, x=(4, 32)), "")).skipped


def test_only_a_rule_or_a_prediction_quantizes_a_feeding_layer(tmp_path):
    case, recipe = with_middle(lambda net, x: net.op("Sin", x)), tmp_path / "recipe.json"

    def is_quantized(*flags):
        return "n.MatMul0" in Export(tmp_path, case, *flags).report["quantized"]

    for rule, wanted in (({"weights": "int16"}, True), ({"form": "storage"}, False)):
        recipe.write_text(json.dumps({"rules": [{"match": "n.MatMul0", **rule}]}))
        assert is_quantized("--recipe", recipe) == wanted
    assert is_quantized("--only", "n.MatMul0")
    assert not is_quantized("--weights", "int4")
    assert is_quantized("--auto")


@pytest.mark.parametrize(
    ("opset", "op", "attributes"),
    [
        (7, "Affine", {"alpha": 0.5, "beta": 2.0}),
        (8, "Scale", {"scale": 3.0}),
        (9, "ScaledTanh", {"alpha": 1.5, "beta": 0.3}),
        (9, "ParametricSoftplus", {"alpha": 1.5, "beta": 0.3}),
        (8, "Crop", {"border": [1, 2, 0, 3]}),
        (8, "Crop", {"border": [1, 2, 0, 0], "scale": [3, 4]}),
        (9, "DynamicSlice", {}),
        (7, "ThresholdedRelu", {"alpha": 0.1}),
        (8, "MeanVarianceNormalization", {"across_channels": 1}),
        (8, "MeanVarianceNormalization", {"normalize_variance": 0}),
        (11, "LayerNormalization", {"axis": 3}),
    ],
)
def test_an_operator_outside_the_standard_keeps_its_meaning(opset, op, attributes, tmp_path):
    net = Net("n")
    x = net.input("x", [2, 4, 8, 8])
    more = {
        "DynamicSlice": lambda: [net.ints(1), net.ints(-2), net.ints(3)],
        "LayerNormalization": lambda: [net.bias(8), net.bias(8)],
    }.get(op, list)()
    net.output("y", net.conv(net.op(op, x, *more, **attributes), 4, 4), [2, 4, "h", "w"])
    case = Case(net.model(opset), net.noise_feeds(2, x=(2, 4, 8, 8)), "")
    assert Export(tmp_path, case, "--weights", "int16", "--activations", "none").sqnr > 80


def test_a_local_function_may_declare_another_opset(tmp_path):
    net = Net("n")
    x = net.op("Bend", net.dense(net.input("x", [4, 8]), 8, 8), domain="own")
    net.output("y", net.dense(net.op("Bend", x, domain="own"), 8, 8), [4, 8])
    model = net.model(17, "own")
    body = [helper.make_node("Tanh", ["a"], ["b"])]
    older = [helper.make_opsetid("", 14)]
    model.functions.append(helper.make_function("own", "Bend", ["a"], ["b"], body, older))
    assert Export(tmp_path, Case(model, net.noise_feeds(4, x=(4, 8)), "")).sqnr > 25


def test_a_scan_with_a_batch_axis_is_not_converted(tmp_path, out):
    net, body = Net("n"), Net("body")
    body.output("seen", body.op("Tanh", body.input("row", [8])), [8])
    x = net.dense(net.input("x", [1, 4, 8]), 8, 8)
    net.output("y", net.op("Scan", "", x, body=body.graph(), num_scan_inputs=1), [1, 4, 8])
    onnx.save(net.model(8), tmp_path / "model.onnx")
    assert "its Scan has a batch axis" in refusal("quantize", tmp_path / "model.onnx", "-o", out)


def test_a_sparse_table_is_listed(tmp_path):
    net = Net("n")
    rows = net.op("Gather", "table", net.input("ids", [4], onnx.TensorProto.INT64))
    net.output("y", net.dense(rows, 8, 8), [4, 8])
    model = net.model(13)
    values = numpy_helper.from_array(net.noise(3), "table")
    places = numpy_helper.from_array(np.array([1, 9, 30]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [8, 8]))
    export = Export(tmp_path, Case(model, [{"ids": np.arange(4)}], ""))
    assert "sparse tensor" in export.skipped["table"]


@pytest.mark.parametrize("is_node", [False, True])
def test_a_sparse_constant_survives_in_a_branch(is_node, tmp_path):
    net, branches = Net("n"), {}
    x = net.dense(net.input("x", [4, 8]), 8, 8)
    for side in ("then_branch", "else_branch"):
        sub = Net(side)
        values = numpy_helper.from_array(sub.noise(3), f"{side}_sparse")
        places = numpy_helper.from_array(np.array([1, 9, 30]))
        sparse = helper.make_sparse_tensor(values, places, [8, 8])
        weight = sub.op("Constant", sparse_value=sparse) if is_node else values.name
        sub.output(f"{side}_y", sub.op("MatMul", x, weight), [4, 8])
        branches[side] = sub.graph()
        branches[side].sparse_initializer.extend([] if is_node else [sparse])
    net.output("y", net.op("If", net.input("flag", [1], onnx.TensorProto.BOOL), **branches), [4, 8])
    feeds = [{"x": net.noise(4, 8), "flag": np.array([flag])} for flag in (True, False)]
    export = Export(
        tmp_path, Case(net.model(12), feeds, ""), "--weights", "int16", "--activations", "none"
    )
    assert export.sqnr > 80
    assert ["sparse tensor" in reason for reason in export.skipped.values()] == [True, True]


def test_a_model_that_cannot_be_converted_is_refused_in_words(tmp_path, out):
    # Opset 9 dropped this attribute, and ONNX's converter stops with an assertion.
    net = Net("n")
    x = net.op("Relu", net.conv(net.input("x", [1, 4, 2, 2]), 4, 4))
    moments = [net.constant(np.ones((4, 2, 2))) for _ in range(4)]
    net.output("y", net.op("BatchNormalization", x, *moments, spatial=0), [1, 4, 2, 2])
    onnx.save(net.model(7), tmp_path / "model.onnx")
    message = refusal("quantize", tmp_path / "model.onnx", "-o", out)
    assert "spatial" in message
    assert "Export the model again with opset 13" in message
    assert not re.search(r"/|::|Assertion", message)


@pytest.mark.parametrize("flags", ["--target onnx", "--weights int8+int4", "--weights fp8e4m3"])
def test_no_weight_is_expanded_inside_a_loop(flags, tmp_path):
    export = Export(tmp_path, CASES["looped_cell"](), *flags.split())
    graphs = export.graph, onnx.load(export.source).graph
    after, before = ([each.op_type for each in inner_nodes(graph)] for graph in graphs)
    assert after == before
    assert export.report["outputs"][0]["sqnr_db"] == pytest.approx(export.sqnr, abs=1)
    assert export.sqnr > 12


def test_no_weight_is_unpacked_in_a_loop_within_a_loop(tmp_path):
    net = Net("n")

    def rows_of(outer, block):
        inner = Net("inner")
        row = inner.op("MatMul", inner.input("row", [2, 64]), net.weight(64, 64, fan_in=64))
        inner.output("seen", row, [2, 64])
        return outer.op("Scan", block, body=inner.graph(), num_scan_inputs=1)

    outer = Net("outer")
    outer.output("rows", rows_of(outer, outer.input("block", [3, 2, 64])), [3, 2, 64])
    x = net.input("x", [2, 3, 2, 64])
    net.output("y", net.op("Scan", x, body=outer.graph(), num_scan_inputs=1), [2, 3, 2, 64])
    case = Case(net.model(13), net.noise_feeds(2, x=(2, 3, 2, 64)), "")
    export = Export(tmp_path, case, "--weights", "int4:block32", "--form", "nbits")
    (scan,) = (each for each in inner_nodes(optimized(export.path)) if each.op_type == "Scan")
    assert [each.op_type for part in scan.attribute for each in part.g.node] == ["MatMul"]
    assert export.share < 0.3


def test_a_tied_table_is_stored_once_for_any_cpu(tmp_path):
    flags = ["--activations", "uint8:dynamic", "--target-cpu", "any"]
    export = Export(tmp_path, CASES["merged_decoder"](), *flags)
    assert export.share < 0.33
    assert export.sqnr > 25
