"""`compare` on what ONNX Runtime's quantizers write, with every inner name changed."""

import networks
import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from support import cli, cli_json, constants, node, normal, run, sqnr


class Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def static(**options):
    return lambda network, path: quantization.quantize_static(
        network.model, path, Reader(network.feeds), per_channel=True,
        activation_type=quantization.QuantType.QUInt8, **options,
    )  # fmt: skip


def dynamic(network, path):
    quantization.quantize_dynamic(network.model, path, weight_type=quantization.QuantType.QUInt8)


def anonymize(path):
    model = onnx.load(path)
    kept = {"", *(value.name for value in [*model.graph.input, *model.graph.output])}
    names = {}

    def renamed(name):
        return name if name in kept else names.setdefault(name, f"v{len(names)}")

    del model.graph.value_info[:]
    for tensor in model.graph.initializer:
        tensor.name = renamed(tensor.name)
    for each in model.graph.node:
        each.name = ""
        each.input[:], each.output[:] = [*map(renamed, each.input)], [*map(renamed, each.output)]
    onnx.save(model, path)


def audited(network, path):
    anonymize(path)
    layers = cli_json("compare", network.model, path, "--data", network.data)["layers"]
    return {layer["id"]: layer for layer in layers}


@pytest.mark.parametrize(
    ("quantize", "scheme"),
    [
        (static(), "int8:channel"),
        (static(extra_options={"AddQDQPairToWeight": True}), "int8:channel"),
        (
            static(quant_format=quantization.QuantFormat.QOperator, reduce_range=True),
            "int8:channel",
        ),
        (dynamic, "uint8:tensor"),
    ],
    ids=["qdq", "float weights", "qoperator", "dynamic"],
)
def test_the_layers_of_a_cnn_are_matched(cnn, quantize, scheme, out):
    quantize(cnn, out)
    stored = constants(onnx.load(out).graph)
    layers = audited(cnn, out)
    assert list(layers) == ["stem", "depthwise", "pointwise", "grouped", "head"]
    assert all(
        layer["sqnr_db"] > 20 and layer["weights"]["sqnr_db"] > 33 for layer in layers.values()
    )
    assert layers["stem"]["weights"]["scheme"] == scheme
    final = sqnr(run(cnn.model, cnn.feeds)[0], run(out, cnn.feeds, exact=True)[0])
    assert layers["head"]["sqnr_db"] == pytest.approx(final, abs=0.05)

    if quantize is dynamic:
        assert layers["stem"]["input"] == {"dynamic": True}
    else:
        assert layers["stem"]["input"] == {
            "dynamic": False,
            "format": "uint8",
            "scale": stored["x_scale"],
            "zero_point": stored["x_zero_point"],
        }
    assert layers["stem"]["weights"]["max_scale"] == stored["w1_scale"].max()
    if "w1_quantized" in stored:
        scale, zero = (
            stored[f"w1_{part}"].reshape(-1, 1, 1, 1) for part in ("scale", "zero_point")
        )
        restored = (stored["w1_quantized"].astype(np.float32) - zero) * scale
        expected = sqnr(constants(onnx.load(cnn.model).graph)["w1"], restored)
        assert layers["stem"]["weights"]["sqnr_db"] == pytest.approx(expected, abs=1e-3)


def test_layers_of_one_shape_and_depth_are_told_apart(tmp_path, out):
    network = networks.attention(tmp_path)
    cli("quantize", network.model, "-o", out, "--skip", "query", "--weights", "int4:block16")
    layers = audited(network, out)
    assert "query" not in layers
    (expected,) = cli_json("inspect", network.model, "--layer", "key", "--weights", "int4:block16")[
        "layers"
    ]
    assert layers["key"]["weights"]["sqnr_db"] == pytest.approx(
        expected["weights"][0]["sqnr_db"], abs=1e-3
    )


@pytest.mark.parametrize("with_zero_points", [False, True])
def test_matmul_nbits(with_zero_points, tmp_path, out):
    # K = 40 leaves a short last block. With an identity for input, the output is the weight.
    rng = np.random.default_rng(0)
    codes, scales = rng.integers(0, 16, (6, 48), np.uint8), normal(rng, 6, 3)
    zeros = (
        rng.integers(0, 16, (6, 4), np.uint8) if with_zero_points else np.full((6, 4), 8, np.uint8)
    )
    stored = ((codes - zeros[:, :3].repeat(16, 1).astype(np.float32)) * scales.repeat(16, 1))[
        :, :40
    ].T
    weight = stored + normal(rng, 40, 6, scale=0.2)
    feeds = [{"x": np.eye(40, dtype=np.float32)}]
    network = networks.finish(tmp_path, [node("MatMul", "x w", "y")], feeds, {"w": weight})

    model = onnx.load(network.model)
    tensors = {"b": (codes[:, ::2] | codes[:, 1::2] << 4).reshape(6, 3, 8), "s": scales}
    if with_zero_points:
        tensors["z"] = zeros[:, ::2] | zeros[:, 1::2] << 4
    del model.graph.initializer[:]
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(x, name) for name, x in tensors.items()
    )
    attributes = {"K": 40, "N": 6, "bits": 4, "block_size": 16, "domain": "com.microsoft"}
    model.graph.node[0].CopyFrom(node("MatMulNBits", " ".join(["x", *tensors]), "y", **attributes))
    model.opset_import.add(domain="com.microsoft", version=1)
    onnx.save(model, out)

    found = audited(network, out)["y"]
    assert found["weights"]["scheme"] == "uint4:block16" + ("" if with_zero_points else ":sym")
    assert found["weights"]["sqnr_db"] == pytest.approx(sqnr(weight, stored), abs=1e-3)
    assert found["sqnr_db"] == pytest.approx(sqnr(weight, stored), abs=0.01)


@pytest.mark.parametrize("types", [["Conv"], ["Conv", "BatchNormalization"]])
def test_a_batch_norm_that_the_file_has_not_folded(types, tmp_path, out):
    rng = np.random.default_rng(0)
    nodes = [
        node("Conv", "x w", "conv"),
        node("BatchNormalization", "conv g b m v", "norm"),
        node("Relu", "norm", "y"),
    ]
    tensors = {name: normal(rng, 8) for name in "gbm"}
    tensors |= {"w": normal(rng, 8, 4, 3, 3), "v": np.ones(8, np.float32)}
    network = networks.finish(
        tmp_path, nodes, [{"x": normal(rng, 1, 4, 6, 6)} for _ in range(4)], tensors
    )
    static(op_types_to_quantize=types)(network, out)
    found = audited(network, out)["conv"]
    assert found["weights"]["sqnr_db"] > 43
    assert found["sqnr_db"] > 28


@pytest.mark.parametrize(
    ("choices", "scheme"),
    [
        ("", "int16:tensor"),
        ("", "fp8e5m2:tensor"),
        ("--form nbits", "int2:block16"),
        ("--form qoperator", "uint8:tensor"),
    ],
)
def test_other_formats_and_tables_of_codes(choices, scheme, tmp_path, out):
    network = networks.attention(tmp_path)
    cli(
        "quantize",
        network.model,
        "-o",
        out,
        "--data",
        network.data,
        *choices.split(),
        "--weights",
        scheme,
    )
    layers = audited(network, out)
    for expected in cli_json("inspect", network.model, "--weights", scheme)["layers"]:
        for weights in expected["weights"]:
            found = layers[expected["id"]]["weights"]
            assert found["sqnr_db"] == pytest.approx(weights["sqnr_db"], abs=1e-3)
