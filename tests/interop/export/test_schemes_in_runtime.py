"""Every kind of scheme exports to a file that computes what was inspected."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import cli, cli_json, constants, run, sqnr, worst_sqnr

WEIGHTS = [
    "none",
    "int8:tensor",
    "int8:channel",
    "int8:channel:asym",
    "int8:channel@0",
    "int8:block16",
    "uint8:tensor",
    "uint8:channel",
    "uint8:channel:sym",
    "int4:tensor:mse",
    "int4:channel",
    "int4:block16",
    "int4:block5:asym",
    "uint4:channel",
    "uint4:block32",
    "uint4:block512:sym",
]
ACTIVATIONS = ["none", "uint8", "int8", "int8:asym", "uint8:sym", "uint8:channel", "int4", "uint4"]


@pytest.mark.parametrize("activations", ACTIVATIONS)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_default_optimizations_keep_the_meaning(network, weights, activations, out):
    schemes = ["--weights", weights, "--activations", activations]
    data = ["--data", network.data, "--eval-data", network.data]
    report = cli_json("quantize", network.model, "-o", out, *data, *schemes)
    onnx.checker.check_model(out, full_check=True)

    expected = run(network.model, network.feeds)
    exact = worst_sqnr(expected, run(out, network.feeds, exact=True))
    deployed = worst_sqnr(expected, run(out, network.feeds))
    reported = report["outputs"][0]["sqnr_db"] or np.inf
    ceiling = 60
    assert min(deployed, ceiling) == pytest.approx(min(exact, ceiling), abs=1.5)
    assert min(reported, ceiling) == pytest.approx(min(deployed, ceiling), abs=1.0)
    if "4" not in weights + activations:
        assert deployed > 22


def fake_quantize(weight, bits, axis, block, symmetric):
    """Minmax rounding in NumPy, as ONNX Runtime's quantizer chooses scales."""
    if block:
        parts = np.split(weight, range(block, weight.shape[axis], block), axis)
        return np.concatenate([round_trip(part, bits, axis, symmetric) for part in parts], axis)
    others = tuple(i for i in range(weight.ndim) if i != axis)
    return round_trip(weight, bits, others, symmetric)


def round_trip(weight, bits, over, symmetric):
    low = np.minimum(weight.min(over, keepdims=True), 0)
    high = np.maximum(weight.max(over, keepdims=True), 0)
    if symmetric:
        top = 2 ** (bits - 1) - 1
        scale = (np.maximum(-low, high).astype(np.float64) / top).astype(np.float32)
        return np.rint(weight / scale) * scale
    top = 2**bits - 1
    scale = (high - low).astype(np.float64) / top
    zero = np.rint(-low / scale).astype(np.float32)
    scale = scale.astype(np.float32)
    return (np.clip(np.rint(weight / scale) + zero, 0, top) - zero) * scale


@pytest.mark.parametrize(
    ("scheme", "bits", "axis", "block", "symmetric"),
    [
        ("int8:tensor", 8, None, 0, True),
        ("int8:channel", 8, 0, 0, True),
        ("uint8:channel", 8, 0, 0, False),
        ("int4:channel", 4, 0, 0, True),
        ("int4:block16", 4, 1, 16, True),
        ("uint4:block7", 4, 1, 7, False),
    ],
)
def test_weights_equal_numpy_and_inspect(cnn, scheme, bits, axis, block, symmetric, out):
    cli("quantize", cnn.model, "-o", out, "--weights", scheme)
    layers = cli_json("layers", cnn.model)["layers"]
    inspected = cli_json("inspect", cnn.model, "--weights", scheme)["layers"]

    model = onnx.load(out)
    readers = {each.name: each for each in model.graph.node}
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    del model.graph.output[:]
    for layer in layers:
        model.graph.output.add().name = readers[layer["id"]].input[1]
        codes = numpy_helper.to_array(stored[layer["weight"] + "_quantized"])
        assert codes.dtype.name == scheme.split(":")[0]
        assert layer["weight"] not in stored
    restored = run(model, cnn.feeds[:1], exact=True)

    original = constants(onnx.load(cnn.model).graph)
    for layer, figures, actual in zip(layers, inspected, restored, strict=True):
        weight = original[layer["weight"]]
        np.testing.assert_array_equal(
            actual, fake_quantize(weight, bits, axis, block, symmetric).ravel()
        )
        found = figures["weights"][0]
        if found["status"] == "ok":
            assert found["sqnr_db"] == pytest.approx(sqnr(weight.ravel(), actual), abs=1e-4)
        assert found["max_abs_error"] == pytest.approx(np.abs(weight.ravel() - actual).max())


@pytest.mark.parametrize(
    "scheme", ["uint8", "int8", "uint4", "uint8:p99", "int8:mse", "int8:entropy"]
)
def test_activation_figures_match_the_exported_quantizer(cnn, scheme, out):
    chosen = ["--activations", scheme, "--data", cnn.data]
    figures = cli_json("inspect", cnn.model, "--layer", "stem", *chosen)["layers"][0][
        "activations"
    ][0]
    cli("quantize", cnn.model, "-o", out, *chosen)

    model = onnx.load(out)
    model.graph.output[0].CopyFrom(
        onnx.ValueInfoProto(name=next(n for n in model.graph.node if n.name == "stem").input[0])
    )
    values = np.concatenate([feed["x"].ravel() for feed in cnn.feeds])
    assert figures["sqnr_db"] == pytest.approx(
        sqnr(values, run(model, cnn.feeds, exact=True)[0]), abs=0.1
    )
