"""What each form is written with, and the rules of each target."""

import json

import networks
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from support import (
    cli,
    cli_json,
    constants,
    node,
    normal,
    operators,
    optimized,
    refusal,
    run,
    session,
    sqnr,
)

INTEGER_KERNELS = (
    "QLinearConv",
    "QLinearMatMul",
    "QGemm",
    "MatMulIntegerToFloat",
    "DynamicQuantizeMatMul",
    "MatMulInteger",
    "ConvInteger",
)


@pytest.fixture
def dense(tmp_path):
    rng = np.random.default_rng(0)
    feeds = [{"x": normal(rng, 16, 128)} for _ in range(4)]
    return networks.finish(
        tmp_path, [node("MatMul", "x w", "y")], feeds, {"w": normal(rng, 128, 24)}
    )


def export(network, out, choices, *, data=True):
    given = ["--data", network.data] if data else []
    report = cli_json("quantize", network.model, "-o", out, *given, *choices.split())
    onnx.checker.check_model(out, full_check=True)
    return report, onnx.load(out)


def value_of(model, name, feeds):
    probed = onnx.ModelProto.FromString(model.SerializeToString())
    probed.graph.output[0].CopyFrom(onnx.ValueInfoProto(name=name))
    # ONNX's evaluator knows DequantizeLinear only from opset 19 on.
    is_old = model.opset_import[0].version < 19
    evaluator = session(probed, exact=True) if is_old else ReferenceEvaluator(probed)
    return np.concatenate([evaluator.run([name], feed)[0] for feed in feeds])


def by_tensor_command(folder, values, scheme, *more):
    np.save(folder / "t.npy", values)
    cli("tensor", folder / "t.npy", "-o", folder / "t.npz", "--scheme", scheme, *more)
    return np.load(folder / "t.npz")


@pytest.mark.parametrize(
    ("weights", "opset"),
    [
        ("int8", 17),
        ("fp8e4m3", 19),
        ("int16", 21),
        ("int8:block32", 21),
        ("fp4", 23),
        ("nvfp4", 23),
        ("mxfp8", 24),
        ("int2", 25),
    ],
)
def test_the_lowest_opset_that_suffices(dense, weights, opset, out):
    _, model = export(dense, out, f"--target onnx --weights {weights}", data=False)
    assert model.opset_import[0].version == opset
    assert "Sum" not in operators(model.graph)


@pytest.mark.parametrize(
    ("scheme", "spelled"),
    [
        ("fp8e5m2", "fp8e5m2:channel@1"),
        ("nvfp4", "nvfp4:block16@0"),
        ("mxfp4", "mxfp4:block32@0"),
        ("int8:codes=-20..90:amax=1", "int8:channel@1:codes=-20..90:amax=1"),
        ("int4:block64+fp8e4m3:tensor", "int4:block64@0+fp8e4m3"),
        ("int8+int2:mse", "int8:channel@1+int2:channel@1:mse"),
        ("int8+int4:block32:narrow:p90", "int8:channel@1+int4:block32@0:narrow:p90"),
    ],
)
def test_the_file_holds_the_weights_that_were_inspected(dense, scheme, spelled, tmp_path, out):
    _, model = export(dense, out, f"--target onnx --weights {scheme}", data=False)
    weight = constants(onnx.load(dense.model).graph)["w"]
    restored = value_of(model, model.graph.node[-1].input[1], dense.feeds[:1])
    np.testing.assert_array_equal(
        restored, by_tensor_command(tmp_path, weight, spelled)["dequantized"]
    )
    figures = cli_json("inspect", dense.model, "--weights", scheme)["layers"][0]["weights"][0]
    assert figures["sqnr_db"] == pytest.approx(sqnr(weight, restored), abs=1e-3)


@pytest.mark.parametrize(
    ("scheme", "spelled"),
    [
        ("uint8:dynamic", "uint8"),
        ("int8:dynamic", "int8"),
        ("int4:block48:asym:dynamic", "int4:block48@1:asym"),
        ("fp8e4m3:block32:dynamic", "fp8e4m3:block32@1"),
        ("mxfp8", "mxfp8"),
        ("mxfp4", "mxfp4"),
        ("nvfp4:amax=4", "nvfp4:amax=4"),
        ("int8:narrow:amax=1", "int8:narrow:amax=1"),
        ("uint8:channel:reduced:range=-1..2", "uint8:reduced:range=-1..2"),
        ("int8:amax=3+fp4:amax=2", "int8:amax=3+fp4:amax=2"),
    ],
)
def test_the_file_rounds_activations_as_the_engine_does(dense, scheme, spelled, tmp_path, out):
    _, model = export(dense, out, f"--target onnx --activations {scheme}")
    rounded = value_of(model, model.graph.node[-1].input[0], dense.feeds)
    parts = [by_tensor_command(tmp_path, feed["x"], spelled)["dequantized"] for feed in dense.feeds]
    np.testing.assert_array_equal(rounded, np.concatenate(parts))
    inspected = cli_json("inspect", dense.model, "--data", dense.data, "--activations", scheme)
    values = np.concatenate([feed["x"] for feed in dense.feeds])
    assert inspected["layers"][0]["activations"][0]["sqnr_db"] == pytest.approx(
        sqnr(values, rounded), abs=0.15
    )


@pytest.mark.parametrize("form", ["qdq", "qoperator"])
@pytest.mark.parametrize("activations", ["int8:narrow:p90", "uint8:reduced:p90"])
def test_a_code_range_holds_between_integer_kernels(cnn, form, activations, out):
    _, model = export(cnn, out, f"--form {form} --activations {activations}")
    reader = next(each for each in model.graph.node if each.name == "pointwise")
    source = next(each for each in model.graph.node if reader.input[0] in each.output)
    model.graph.output.add().name = reader.input[0] if form == "qoperator" else source.input[0]
    codes = run(model, cnn.feeds)[1]
    assert codes.max() == 127
    assert codes.min() >= -127
    assert operators(optimized(out))["QLinearConv"] == 4


def test_the_convention_decides_the_stored_codes(tmp_path, out):
    # 1.55 / 0.1 rounds to 15, and 1.55 * (1 / 0.1) to 16.
    weight = np.array([[1.55], [0]], np.float32)
    network = networks.finish(
        tmp_path, [node("MatMul", "x w", "y")], [{"x": weight.T}], {"w": weight}
    )
    scheme = "int8:tensor:amax=12.7"
    recipe = tmp_path / "recipe.json"
    recipe.write_text(json.dumps({"weights": scheme, "convention": "pytorch"}))
    for choices, code in [(f"--recipe {recipe}", 16), (f"--recipe {recipe} --convention onnx", 15)]:
        _, model = export(network, out, choices, data=False)
        assert constants(model.graph)["w_quantized"][0, 0] == code
    inspected = cli_json("inspect", network.model, "--weights", scheme, "--convention", "onnx")
    unlike = inspected["layers"][0]["weights"][0]["codes_unlike"]
    assert (unlike["onnx"], unlike["pytorch"]) == (0, 1)


def test_qoperator_has_the_codes_of_qdq(cnn, tmp_path, out):
    _, model = export(cnn, out, "--form qoperator")
    found = operators(model.graph)
    assert (found["QLinearConv"], found["QGemm"], found["Conv"], found["Relu"]) == (4, 1, 0, 0)
    export(cnn, tmp_path / "qdq.onnx", "--form qdq")
    np.testing.assert_array_equal(run(out, cnn.feeds)[0], run(tmp_path / "qdq.onnx", cnn.feeds)[0])


def test_a_layer_left_in_float_stays_float_after_a_qlinear_operator(cnn, out):
    export(cnn, out, "--form qoperator --skip pointwise")
    found = operators(optimized(out))
    assert (found["QLinearConv"], found["Conv"] + found["FusedConv"]) == (3, 1)


def test_dynamic_needs_no_data(dense, out):
    choices = "--form qoperator --activations uint8:dynamic --weights int8:reduced"
    report, model = export(dense, out, choices, data=False)
    assert operators(model.graph) == {
        "DynamicQuantizeLinear": 1,
        "MatMulInteger": 1,
        "Cast": 1,
        "Mul": 2,
    }
    codes = constants(model.graph)["w_quantized"]
    assert (codes.dtype, np.abs(codes).max()) == (np.int8, 64)
    assert report["kernels"] == [{"id": "y", "kernel": "DynamicQuantizeMatMul", "integer": True}]
    assert sqnr(run(dense.model, dense.feeds)[0], run(out, dense.feeds)[0]) > 36


@pytest.mark.parametrize(
    ("choices", "count"),
    [
        ("--activations dynamic", 4),
        ("--activations dynamic --no-constant-b-only", 6),
        ("--activations uint8", 6),
        ("--constant-b-only", 4),
    ],
)
def test_constant_b_only(choices, count, tmp_path, out):
    network = networks.attention(tmp_path)
    report, model = export(network, out, f"--form qoperator {choices}")
    found = operators(model.graph)
    assert (found["MatMulInteger"] + found["QLinearMatMul"], found["MatMul"]) == (count, 6 - count)
    assert len(report["skipped"]) == 6 - count
    assert report["outputs"][0]["sqnr_db"] > 25


def test_an_integer_matmul_is_left_alone(tmp_path, out):
    feeds = [{"x": np.ones((2, 3), np.int32)}]
    network = networks.finish(
        tmp_path, [node("MatMul", "x w", "y")], feeds, {"w": np.ones((3, 3), np.int32)}
    )
    _, model = export(
        network, out, "--form qoperator --activations dynamic --no-constant-b-only", data=False
    )
    assert operators(model.graph) == {"MatMul": 1}


@pytest.mark.parametrize(
    "choices",
    [
        "--form qoperator",
        "--form qoperator --activations dynamic",
        "--form qoperator --target onnx",
        "--form nbits --weights uint8:block16",
    ],
)
def test_layers_that_do_not_fit_a_form_still_run(network, choices, out):
    report, _ = export(network, out, choices)
    actual = run(out, network.feeds, exact="onnx" in choices)
    deployed = sqnr(run(network.model, network.feeds)[0], actual[0])
    assert deployed > 22
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(deployed, abs=0.5)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("scheme", ["int2", "uint2", "int4:asym", "uint4:sym", "int8", "uint8"])
def test_nbits_multiplies_by_the_inspected_weights(scheme, dtype, tmp_path, out):
    # 40 leaves a short last block, and an odd number of them. An identity brings the weight out.
    weight = normal(np.random.default_rng(0), 40, 7).astype(dtype)
    feeds = [{"x": np.eye(40, dtype=dtype)}]
    network = networks.finish(tmp_path, [node("MatMul", "x w", "y")], feeds, {"w": weight})
    report, model = export(network, out, f"--form nbits --weights {scheme}:block16")
    assert operators(model.graph)["MatMulNBits"] == 1
    assert report["kernels"][0]["kernel"] == "MatMulNBits"
    expected = by_tensor_command(tmp_path, weight, f"{scheme}:block16@0")["dequantized"]
    np.testing.assert_allclose(run(out, feeds)[0], expected.ravel(), atol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    "weights", ["int8:tensor", "uint8", "int4:block32", "uint2:block16", "int4:block512"]
)
def test_onnx_runtime_does_not_round_a_float_input(dense, weights, out):
    export(dense, out, f"--weights {weights}", data=False)
    assert sqnr(run(out, dense.feeds, exact=True)[0], run(out, dense.feeds)[0]) > 100


@pytest.mark.parametrize(
    "choices",
    [
        "",
        "--activations int8",
        "--form qoperator",
        "--form qoperator --activations dynamic",
        "--weights int4",
    ],
)
def test_the_integer_layers_are_those_of_onnx_runtime(network, choices, out):
    report, _ = export(network, out, choices)
    found = operators(optimized(out))
    reported = [each["kernel"] for each in report["kernels"] if each["integer"]]
    assert sorted(reported) == sorted(op for op in INTEGER_KERNELS for _ in range(found[op]))
    assert [each["id"] for each in report["kernels"]] == report["quantized"]
    latency = report["latency_ms"]
    is_slower = latency["quantized"] > 1.05 * latency["float"]
    assert any("slower" in each for each in report["warnings"]) == is_slower


def test_a_larger_model_is_warned_of(dense, out):
    report, _ = export(dense, out, "--weights int8:block1", data=False)
    assert any("larger" in each for each in report["warnings"])


@pytest.mark.parametrize(("weights", "dtype"), [("int8", "int8"), ("fp8e4m3", "float8_e4m3fn")])
def test_tensorrt_placement(cnn, weights, dtype, out):
    _, model = export(cnn, out, f"--target tensorrt --weights {weights}")
    stored = constants(model.graph)
    makers = {name: each for each in model.graph.node for name in each.output}
    quantizers = [each for each in model.graph.node if each.op_type == "QuantizeLinear"]
    assert [each.input[0] for each in quantizers] == ["x", "pool", "clip", "join", "flat"]
    for each in quantizers:
        scale, zero = stored[each.input[1]], stored[each.input[2]]
        assert (scale.shape, zero.dtype.name, zero) == ((), dtype, 0)
    assert [makers[name].op_type for name in makers["join"].input] == ["Conv", "DequantizeLinear"]
    assert stored[makers["stem"].input[2]].dtype == np.float32
    assert set(operators(model.graph)) == {
        *operators(onnx.load(cnn.model).graph),
        "QuantizeLinear",
        "DequantizeLinear",
    }


@pytest.mark.parametrize(
    "choices",
    [
        "--target tensorrt",
        "--target tensorrt --weights fp8e4m3",
        "--target onnx",
        "--target onnx --activations int8:token",
    ],
)
def test_a_float16_model_gets_the_quantizers_of_a_float32_one(choices, tmp_path, out):
    counts, decibels = [], []
    for dtype in ("float32", "float16"):
        network = networks.every_operator(tmp_path, dtype)
        report, model = export(network, out, choices)
        counts.append(operators(model.graph)["QuantizeLinear"])
        decibels.append(
            sqnr(run(network.model, network.feeds)[0], run(out, network.feeds, exact=True)[0])
        )
        assert report["outputs"][0]["sqnr_db"] == pytest.approx(decibels[-1], abs=0.5)
    assert counts[1] == counts[0] >= 4
    assert decibels[1] == pytest.approx(decibels[0], abs=1.5)


@pytest.mark.parametrize("choices", ["--target ort", "--target onnx --form qoperator"])
def test_float16_activations_that_cannot_be_rounded_say_why(choices, tmp_path, out):
    report, model = export(networks.every_operator(tmp_path, "float16"), out, choices)
    assert "QuantizeLinear" not in operators(model.graph)
    assert "float16 activations" in str(report["notes"])


def test_tensorrt_gets_no_codes_in_a_subgraph(tmp_path, out):
    network = networks.subgraphs(tmp_path)
    report, model = export(network, out, "--target tensorrt")
    assert len(report["quantized"]) == 4
    inner = [k for each in model.graph.node for part in each.attribute for k in part.g.node]
    assert {each.op_type for each in inner} == {"MatMul", "Add", "Cast"}
    assert sqnr(run(network.model, network.feeds)[0], run(out, network.feeds, exact=True)[0]) > 30


def test_tensorrt_gets_no_stages_that_it_fails_to_build(dense, out):
    report, _ = export(dense, out, "--target tensorrt --weights int8+fp8e4m3 --activations int8")
    assert "same format" in report["skipped"][0]["reason"]
    choices = ["--target", "tensorrt", "--weights", "mxfp8+int8"]
    assert "second rounding" in refusal("quantize", dense.model, "-o", out, *choices)


def test_tensorrt_gets_no_int8_gru(tmp_path, out):
    network = networks.recurrent(tmp_path)
    report, _ = export(network, out, "--target tensorrt")
    (gru,) = report["skipped"]
    assert "fails to build a GRU" in gru["reason"]
    assert export(network, out, "--target tensorrt --only gru")[0]["quantized"] == []
    assert "gru" in export(network, out, "--target tensorrt --weights fp8e4m3")[0]["quantized"]


def test_tensorrt_leaves_out_blocks_that_it_cannot_take(tmp_path, out):
    report, model = export(
        networks.every_operator(tmp_path), out, "--target tensorrt --weights int4:block64"
    )
    assert report["quantized"] == ["embed", "up", "head"]
    assert "last two axes" in report["skipped"][0]["reason"]
    assert "QuantizeLinear" not in operators(model.graph)
    network = networks.attention(tmp_path)
    assert "48 is no multiple of 64" in refusal(
        "quantize", network.model, "-o", out, "--target", "tensorrt", "--weights", "int4:block64"
    )


@pytest.mark.parametrize(
    ("choices", "option", "nearest"),
    [
        ("--weights nvfp4", "--weights", "int4:block16"),
        ("--weights mxfp8", "--weights", "fp8e4m3:block32"),
        ("--weights int32:asym", "--weights", "int32:channel"),
        ("--activations int32", "--activations", "int16"),
        ("--activations int8:block32", "--activations", "int8:block32:dynamic"),
        ("--target tensorrt --weights uint8", "--weights", "int8:channel"),
        ("--target tensorrt --weights int4:block16:mse", "--weights", "int4:block32:mse"),
        ("--target tensorrt --weights fp8e5m2", "--weights", "fp8e4m3:channel"),
        ("--target tensorrt --activations uint8", "--activations", "int8"),
        ("--target tensorrt --weights int4:block64 --activations int8", "--activations", "none"),
        ("--form qoperator --weights int4:block32", "--weights", "int8:channel"),
        ("--form qoperator --weights int8+int4", "--weights", "int8:channel"),
        ("--form qoperator --activations none", "--activations", "uint8"),
        ("--form qoperator --activations int8:dynamic", "--activations", "int8"),
        ("--form qoperator --weights uint8 --activations int8", "--activations", "uint8:sym"),
        ("--form nbits", "--weights", "int8:block128"),
        ("--form nbits --weights int4:block512", "--weights", "int4:block256"),
        ("--form nbits --weights int4:block32 --activations uint8", "--activations", "none"),
    ],
)
def test_a_refusal_names_a_scheme_that_works(dense, choices, option, nearest, out):
    words = choices.split()
    message = refusal("quantize", dense.model, "-o", out, "--data", dense.data, *words)
    assert f"nearest scheme that works is '{nearest}'" in message
    assert not out.exists()
    settings = dict(zip(words[::2], words[1::2], strict=True)) | {option: nearest}
    export(dense, out, " ".join(f"{key} {value}" for key, value in settings.items()))


@pytest.mark.parametrize(("target", "form"), [("tensorrt", "qoperator"), ("onnx", "nbits")])
def test_a_form_that_the_target_lacks(dense, target, form, out):
    assert "'qdq' works" in refusal(
        "quantize", dense.model, "-o", out, "--target", target, "--form", form
    )


@pytest.mark.parametrize(("weights", "size"), [("int4:block64", 64), ("nvfp4", 16), ("mxfp8", 32)])
def test_tensorrt_gets_a_single_block_as_a_block(weights, size, tmp_path, out):
    rng = np.random.default_rng(0)
    tensors = {"column": normal(rng, size, 1), "vector": normal(rng, size)}
    nodes = [node("MatMul", "x column", "y"), node("MatMul", "x vector", "z")]
    feeds = [{"x": normal(rng, 16, size)}]
    network = networks.finish(tmp_path, nodes, feeds, tensors, outputs=["y", "z"])
    report, model = export(network, out, f"--target tensorrt --weights {weights}")
    assert report["quantized"] == ["y"]
    assert "single block" in report["skipped"][0]["reason"]
    (reader,) = (each for each in model.graph.node if each.input[0] == "column_quantized")
    layout = {each.name: each.i for each in reader.attribute}
    assert (layout["axis"], layout["block_size"]) == (0, size)
    assert constants(model.graph)["column_scale"].shape == (1, 1)


def test_a_refused_rule_names_its_layer(cnn, tmp_path, out):
    recipe = tmp_path / "recipe.json"
    rules = [{"match": "pointwise", "activations": "none"}]
    recipe.write_text(json.dumps({"form": "qoperator", "rules": rules}))
    message = refusal("quantize", cnn.model, "-o", out, "--data", cnn.data, "--recipe", recipe)
    assert "'pointwise'" in message
    assert "set its weights to 'none'" in message
    assert "need data" not in message


def test_a_layer_that_does_not_fit_says_why_and_what_would(cnn, out):
    report, _ = export(cnn, out, "--form qoperator --weights uint8")
    assert "asymmetric per channel" in str(report["notes"][0])
    for weights in ("uint8:tensor", "int8:channel"):
        assert f"'{weights}'" in str(report["notes"][0])
        _, model = export(cnn, out, f"--form qoperator --weights {weights}")
        assert operators(model.graph)["QLinearConv"] == 4
