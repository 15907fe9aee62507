"""Valid graphs that ONNX Runtime's defaults get wrong, and that an export has to stay clear of."""

import json

import networks
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import cli_json, node, normal, operators, optimized, run, sqnr


def export(network, out, choices):
    given = ["--data", network.data, *choices.split()]
    report = cli_json("quantize", network.model, "-o", out, *given)
    onnx.checker.check_model(out, full_check=True)
    return report


def as_written(path, feeds):
    """The first output, with nothing fused and no memory reused."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_reuse = False
    loaded = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return np.concatenate([loaded.run(None, feed)[0].ravel() for feed in feeds])


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """Its activations all have one shape, so that each can take over another's memory."""
    rng = np.random.default_rng(0)
    nodes = [node("MatMul", f"{x} w{y}", y) for x, y in ("xa", "ab", "bc", "cd")]
    weights = {f"w{name}": normal(rng, 64, 64, scale=0.125) for name in "abcd"}
    feeds = [{"x": normal(rng, 32, 64)} for _ in range(4)]
    return networks.finish(tmp_path_factory.mktemp("chain"), nodes, feeds, weights)


@pytest.mark.parametrize(
    ("first", "others"),
    [
        ("uint4:p99", "uint8:codes=3..200"),
        ("int4+int8", "int4+int8"),
        ("int2:channel", "fp8e4m3"),
        ("uint4:channel:p90", "uint8:channel"),
        ("uint2", "int4"),
        ("uint4:dynamic", "int8:dynamic"),
    ],
)
def test_narrow_activations_beside_wider_ones(chain, first, others, tmp_path, out):
    recipe, packed = tmp_path / "recipe.json", tmp_path / "packed.onnx"
    rules = [{"match": "a", "activations": first}]
    recipe.write_text(json.dumps({"weights": "none", "activations": others, "rules": rules}))
    standard = export(chain, packed, f"--recipe {recipe} --target onnx")
    deployed = export(chain, out, f"--recipe {recipe}")
    expected = as_written(packed, chain.feeds)
    assert sqnr(expected, run(out, chain.feeds)[0]) > 60

    compared = cli_json("compare", chain.model, packed, "--data", chain.data)
    figure = sqnr(run(chain.model, chain.feeds)[0], expected)
    for report in (standard, deployed, compared):
        assert report["outputs"][0]["sqnr_db"] == pytest.approx(figure, abs=0.1)
    assert any("enable_mem_reuse" in each for each in standard["warnings"])
    assert not any("enable_mem_reuse" in each for each in deployed["warnings"])


@pytest.mark.parametrize("scheme", ["int4", "uint4", "int2", "uint2", "int8"])
def test_compare_knows_codes_that_are_carried_in_a_byte(chain, scheme, out):
    export(chain, out, f"--activations {scheme}")
    assert onnx.load(out).opset_import[0].version == 17
    layers = cli_json("compare", chain.model, out, "--data", chain.data)["layers"]
    assert layers[0]["input"]["format"] == scheme


@pytest.mark.parametrize("weights", ["int8+int4", "int8+uint2:tensor"])
def test_compare_finds_a_weight_behind_a_carried_stage(chain, weights, out):
    export(chain, out, f"--activations none --weights {weights}")
    layers = cli_json("compare", chain.model, out, "--data", chain.data)["layers"]
    assert [layer["id"] for layer in layers] == list("abcd")


def product(folder, shape, op="MatMul", dtype=np.float32):
    rng = np.random.default_rng(0)
    feeds = [{"x": normal(rng, 16, shape[0]).astype(dtype)} for _ in range(4)]
    weights = {"w": normal(rng, *shape).astype(dtype)}
    return networks.finish(folder, [node(op, "x w", "y")], feeds, weights)


@pytest.mark.parametrize(
    ("op", "dtype", "choices"),
    [
        ("MatMul", np.float32, "--activations none --weights int2"),
        ("MatMul", np.float32, "--activations uint8:dynamic --weights int8"),
        ("MatMul", np.float32, "--activations uint8:channel --weights int4:block64"),
        ("MatMul", np.float16, "--activations none --weights int8"),
        ("Gemm", np.float32, "--activations none --weights uint8:tensor"),
    ],
)
def test_a_single_column_is_not_fused(op, dtype, choices, tmp_path, out):
    network = product(tmp_path, (64, 1), op, dtype)
    export(network, out, choices)
    assert "MatMulNBits" not in operators(optimized(out))
    assert sqnr(as_written(out, network.feeds), run(out, network.feeds)[0]) > 60


@pytest.mark.parametrize(
    "weights",
    [
        "int8+int2:tensor",
        "int4:block16+int2:tensor",
        "int4:block16+uint2:block16",
        "int8+uint4:channel",
        "int8+int8:reduced",
        "int4:block16+int8",
        "int8+int4:block16",
        "int2+int8",
    ],
)
def test_weights_that_are_rounded_twice_load_and_keep_their_values(weights, tmp_path, out):
    network = product(tmp_path, (64, 32))
    export(network, tmp_path / "onnx.onnx", f"--activations none --weights {weights} --target onnx")
    export(network, out, f"--activations none --weights {weights}")
    expected = as_written(tmp_path / "onnx.onnx", network.feeds)
    assert sqnr(expected, run(out, network.feeds)[0]) > 100


@pytest.mark.parametrize("activations", ["int8", "int8:narrow"])
def test_a_product_of_two_activations_is_guarded_against_saturation(activations, tmp_path, out):
    rng = np.random.default_rng(0)
    # The second operand has two readers, so ONNX Runtime leaves it signed.
    nodes = [node("MatMul", "a b", "p"), node("MatMul", "c b", "q"), node("Add", "p q", "y")]
    feeds = [{name: rng.uniform(0.5, 1, (32, 32)).astype(np.float32) for name in "abc"}]
    network = networks.finish(tmp_path, nodes, feeds, {})
    for cpu in ("vnni", "any"):
        path = tmp_path / f"{cpu}.onnx"
        report = export(network, path, f"--activations {activations} --target-cpu {cpu}")
        assert "second inputs of 2 layers would saturate" in report["warnings"][0]
    expected = as_written(tmp_path / "vnni.onnx", feeds)
    np.testing.assert_array_equal(as_written(tmp_path / "any.onnx", feeds), expected)
    export(network, out, f"--activations {activations}")
    for path in (tmp_path / "any.onnx", out):
        assert sqnr(expected, run(path, feeds)[0]) > 100


@pytest.mark.parametrize("op", ["Softmax", "Resize"])
def test_a_float_operator_between_qlinear_ones_stays_float(op, tmp_path, out):
    rng = np.random.default_rng(0)
    weights = {"w": normal(rng, 8, 8, 1, 1), "v": normal(rng, 8, 8, 1, 1)}
    between = node(op, "c", "between")
    if op == "Resize":
        between = node(op, "c", "between", mode="linear")
        between.input.extend(["", "scales"])
        weights["scales"] = np.array([1, 1, 2, 2], np.float32)
    # The Clip gives a Resize the same range on both sides.
    clip = node("Clip", "first low high", "c")
    nodes = [node("Conv", "x w", "first"), clip, between, node("Conv", "between v", "y")]
    feeds = [{"x": normal(rng, 1, 8, 6, 6)} for _ in range(4)]
    weights |= {"low": np.float32(0), "high": np.float32(1)}
    network = networks.finish(tmp_path, nodes, feeds, weights)
    export(network, out, "--form qoperator --target-cpu any")
    np.testing.assert_array_equal(run(out, feeds)[0], as_written(out, feeds))
