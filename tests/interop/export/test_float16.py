"""Exports with --float-type float16, judged by NumPy's float16 and by ONNX Runtime's loader."""

import json

import networks
import numpy as np
import onnx
import pytest
from networks import finish
from onnx import TensorProto, helper, numpy_helper
from support import cli, cli_json, constants, node, normal, refusal, run, session, worst_sqnr
from transformer import tiny_transformer
from true_float16 import result_types, run_in_numpy

ONLY_FLOAT16 = ("--float-type", "float16", "--weights", "none", "--activations", "none")


def narrow(network, out, *flags, data=True):
    given = ("--data", network.data) if data else ()
    return cli_json("quantize", network.model, "-o", out, *given, *ONLY_FLOAT16, *flags)


def kept(report):
    return {each["id"]: each["reason"] for each in report["kept_in_float32"]}


def true_sqnr(network, out):
    return worst_sqnr(run(network.model, network.feeds), run_in_numpy(out, network.feeds))


def wide_stream(folder, gain=3e4):
    """As in T5: a product and the sum after it pass 65504, and a normalization tames them."""
    rng = np.random.default_rng(0)
    weights = {
        "w_in": normal(rng, 32, 32, scale=0.2),
        "w_wide": normal(rng, 32, 32, scale=gain / 8),
        "w_out": normal(rng, 32, 32, scale=0.2),
        "two": np.float32(2),
        "eps": np.float32(1e-12),
    }
    nodes = [
        node("MatMul", "x w_in", "first"),
        node("Relu", "first", "relu"),
        node("MatMul", "relu w_wide", "wide"),
        node("Add", "wide first", "stream"),
        node("Pow", "stream two", "square"),
        node("ReduceMean", "square", "mean", axes=[-1]),
        node("Add", "mean eps", "padded"),
        node("Sqrt", "padded", "root"),
        node("Div", "stream root", "normal"),
        node("MatMul", "normal w_out", "last"),
    ]
    return finish(folder, nodes, [{"x": normal(rng, 4, 32, scale=2)} for _ in range(8)], weights)


def test_only_the_nodes_near_overflow_stay_in_float32(tmp_path, out):
    network = wide_stream(tmp_path)
    report = narrow(network, out)
    stretch = ["wide", "stream", "square", "mean", "padded", "root", "normal"]
    assert list(kept(report)) == stretch
    assert "float16 ends at 65504" in kept(report)["wide"]
    types = result_types(out)
    assert {types[name] for name in ("first", "relu", "last")} == {"float16"}
    assert {types[name] for name in stretch} == {"float32"}
    nodes = {each.name: each for each in onnx.load(out).graph.node}
    assert nodes["stream"].input[0] == "wide"
    assert nodes["normal"].input == ["stream", "root"]
    assert true_sqnr(network, out) > 55
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(true_sqnr(network, out), abs=2)
    assert report["execution"] == "rounded"
    assert "latency_ms" not in report


def test_without_data_it_says_what_it_could_not_check(tmp_path, out):
    network = wide_stream(tmp_path, gain=1)
    report = narrow(network, out, data=False)
    assert list(kept(report)) == ["square", "mean", "padded", "root", "normal"]
    assert any("Without data" in warning for warning in report["warnings"])


def test_a_rule_overrides_the_choice_and_an_overflow_is_not_written(tmp_path, out):
    network = wide_stream(tmp_path)
    recipe = tmp_path / "recipe.json"
    recipe.write_text(json.dumps({"rules": [{"match": "op:Relu", "float_type": "float32"}]}))
    assert kept(narrow(network, out, "--recipe", recipe))["relu"] == "a rule keeps it there"
    assert result_types(out)["relu"] == "float32"

    out.unlink()
    recipe.write_text(json.dumps({"rules": [{"match": "*", "float_type": "float16"}]}))
    flags = ("--data", network.data, "--recipe", recipe, *ONLY_FLOAT16)
    assert "NaN" in cli("quantize", network.model, "-o", out, *flags, expect=3).stderr
    assert not out.exists()

    recipe.write_text(json.dumps({"rules": [{"match": "rleu", "float_type": "float32"}]}))
    assert "'rleu' matches no node" in refusal("quantize", network.model, "-o", out, *flags)


def test_compare_names_the_first_node_that_overflows(tmp_path, out):
    network = wide_stream(tmp_path)
    model = onnx.load(network.model)
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor).astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.elem_type = TensorProto.FLOAT16
    onnx.save(model, out)
    halves = [{"x": feed["x"].astype(np.float16)} for feed in network.feeds]
    assert not np.isfinite(run_in_numpy(out, halves)[0]).all()
    report = cli_json("compare", network.model, out, "--data", network.data)
    assert report["verdict"]["grade"] == "poor"
    assert "first node to overflow is the MatMul 'wide'" in report["verdict"]["reason"]
    assert "latency_ms" not in report


def test_a_mask_is_clamped_and_another_huge_constant_is_not(tmp_path, out):
    rng = np.random.default_rng(1)
    least = np.finfo(np.float32).min
    weights = {"w": normal(rng, 8, 8), "v": normal(rng, 8, 8), "mask": least, "fill": least}
    nodes = [
        node("MatMul", "x w", "scores"),
        node("Mul", "hidden mask", "bias"),
        node("Add", "scores bias", "masked"),
        node("Softmax", "masked", "shares"),
        node("MatMul", "shares v", "mixed"),
        node("Max", "mixed fill", "y"),
    ]
    hidden = np.float32([[0] * 5 + [1] * 3])
    feeds = [{"x": normal(rng, 4, 8), "hidden": hidden} for _ in range(8)]
    network = finish(tmp_path, nodes, feeds, weights)
    assert list(kept(narrow(network, out))) == ["y"]
    stored = constants(onnx.load(out).graph)
    assert (stored["mask"], stored["fill"]) == (-1e4, least)
    assert true_sqnr(network, out) > 50


def test_angles_and_sums_that_a_device_would_overflow_stay_in_float32(tmp_path, out):
    rng = np.random.default_rng(2)
    weights = {"rates": np.float32([[1, 0.1]]), "w": normal(rng, 2, 2, 1, 1), "lift": np.float32(9)}
    nodes = [
        node("MatMul", "position rates", "angle"),
        node("Sin", "angle", "wave"),
        node("Conv", "x w", "conv"),
        node("Add", "conv lift", "lifted"),
        node("GlobalAveragePool", "lifted", "pool"),  # 96 x 96 values near 9 sum to 83,000.
        node("Flatten", "pool", "flat"),
        node("Mul", "flat wave", "y"),
    ]
    feeds = [
        {"x": normal(rng, 1, 2, 96, 96), "position": np.float32([[4001 + i]])} for i in range(8)
    ]
    network = finish(tmp_path, nodes, feeds, weights)
    assert list(kept(narrow(network, out))) == ["angle", "wave", "pool"]
    assert true_sqnr(network, out) > 55


def test_a_branch_that_the_data_never_runs_is_guarded_like_its_twin(tmp_path, out):
    def branch(side):
        nodes = [
            helper.make_node("MatMul", ["x", "w"], [f"{side}_wide"], "product"),
            helper.make_node("Tanh", [f"{side}_wide"], [f"{side}_tame"], "tanh"),
            helper.make_node("MatMul", [f"{side}_tame", "v"], [side], "head"),
        ]
        result = helper.make_tensor_value_info(side, TensorProto.FLOAT, [4, 8])
        return helper.make_graph(nodes, side, [], [result])

    rng = np.random.default_rng(3)
    weights = {"w": normal(rng, 8, 8, scale=3e3), "v": normal(rng, 8, 8)}
    nodes = [node("If", "cached", "y", then_branch=branch("a"), else_branch=branch("b"))]
    feeds = [{"x": normal(rng, 4, 8, scale=8), "cached": np.array([False])} for _ in range(8)]
    report = narrow(finish(tmp_path, nodes, feeds, weights), out)
    sides = ("else_branch", "then_branch")
    assert set(kept(report)) == {f"y/{s}/{name}" for s in sides for name in ("product", "tanh")}
    assert result_types(out)["head"] == "float16"


@pytest.mark.parametrize(
    "make",
    [*networks.ALL, networks.every_operator, networks.recurrent, networks.subgraphs],
    ids=lambda make: make.__name__,
)
def test_any_graph_keeps_its_interface_and_loads(make, tmp_path, out):
    network = make(tmp_path)
    report = narrow(network, out)
    before, after = onnx.load(network.model).graph, onnx.load(out).graph
    assert (after.input, after.output) == (before.input, before.output)
    assert "float16" in result_types(out).values()
    assert worst_sqnr(run(network.model, network.feeds), run(out, network.feeds)) > 45
    assert 45 < min(output["sqnr_db"] for output in report["outputs"]) < 80


@pytest.mark.parametrize(
    "choices",
    [
        "--form qdq",
        "--form qdq --weights int4:block32 --activations none",
        "--form qoperator --activations uint8:dynamic",
        "--form nbits --weights int4:block32",
        "--form storage --weights int16:channel",
        "--target onnx --form qdq --weights fp8e4m3 --activations none",
        "--target onnx --form qdq --weights mxfp4 --activations none",
        "--target tensorrt --form qdq",
    ],
)
def test_it_goes_with_every_form(choices, tmp_path, out):
    network = tiny_transformer(tmp_path, outlier=1)
    common = ("quantize", network.model, "-o", out, "--data", network.data, *choices.split())
    wide = cli_json(*common, "--skip", "down", "--float-type", "float32")
    half = cli_json(*common, "--skip", "down", "--float-type", "float16")
    assert half["quantized"] == wide["quantized"]
    assert constants(onnx.load(out).graph)["w_down"].dtype == np.float16
    assert half["outputs"][0]["sqnr_db"] > min(wide["outputs"][0]["sqnr_db"] - 1, 50)
    assert not [warning for warning in half["warnings"] if "default settings" in warning]
    if "mxfp4" not in choices:
        session(out)


def test_it_is_tensorrts_default_but_not_in_a_recipe_from_before_it(tmp_path, out):
    network = tiny_transformer(tmp_path)
    common = ("quantize", network.model, "-o", out, "--data", network.data)
    saved = tmp_path / "saved.json"
    report = cli_json(*common, "--target", "tensorrt", "--skip", "down", "--save-recipe", saved)
    assert report["float_type"] == "float16"
    assert cli_json(*common, "--recipe", saved)["float_type"] == "float16"
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"version": 2}))
    assert "float_type" not in cli_json(*common, "--recipe", saved)
