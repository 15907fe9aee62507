"""Graphs with ONNX Runtime's own fused operators, which the runtime itself gives the values of."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import cli, cli_json, normal, run, save_feeds, save_model, worst_sqnr

RNG = np.random.default_rng(0)
X, PICTURE = normal(RNG, 2, 6, 32), normal(RNG, 1, 8, 6, 6)
IDS = RNG.integers(0, 40, (2, 6)).astype(np.int32)
MASK = np.array([[1] * 6, [1] * 4 + [0] * 2], np.int32)
TABLES = [normal(RNG, 40, 32), normal(RNG, 16, 32), normal(RNG, 2, 32)]
QKV = [normal(RNG, 32, 96, scale=0.15), normal(RNG, 96, scale=0.1)]
FILTERS = [normal(RNG, 8, 8, 3, 3, scale=0.1), normal(RNG, 8)]
MATRIX = normal(RNG, 32, 24)


def fed(array):
    return {"fed": array}


# The operator, its inputs in order, its attributes, and how many outputs it has.
CASES = {
    "attention": ("Attention", [fed(X), *QKV], {"num_heads": 4}, 1),
    "masked": ("Attention", [fed(X), *QKV, fed(MASK)], {"num_heads": 4, "scale": 0.2}, 1),
    "causal": ("Attention", [fed(X), *QKV], {"num_heads": 2, "unidirectional": 1}, 1),
    "cached": (
        "Attention",
        [fed(X), *QKV, None, fed(normal(RNG, 2, 2, 4, 3, 8))],
        {"num_heads": 4, "unidirectional": 1},
        2,
    ),
    "embedding": (
        "EmbedLayerNormalization",
        [fed(IDS), fed(IDS % 2), *TABLES, normal(RNG, 32), normal(RNG, 32), fed(MASK)],
        {},
        2,
    ),
    "relu": ("FusedConv", [fed(PICTURE), *FILTERS], {"activation": "Relu"}, 1),
    "clip": (
        "FusedConv",
        [fed(PICTURE), *FILTERS, fed(PICTURE + 1)],
        {"activation": "Clip", "activation_params": [-1.0, 2.0], "pads": [1] * 4},
        1,
    ),
    "gemm": (
        "FusedGemm",
        [fed(X[0]), MATRIX.T, normal(RNG, 24)],
        {"activation": "LeakyRelu", "activation_alpha": 0.2, "transB": 1},
        1,
    ),
    "matmul": ("FusedMatMul", [fed(X), MATRIX.T], {"alpha": 0.5, "transB": 1}, 1),
    "einsum": ("Einsum", [fed(X), MATRIX], {"equation": "bsi,io->bso"}, 1),
    "heads": ("Einsum", [fed(X), normal(RNG, 32, 4, 8)], {"equation": "bsd,dhk->bhsk"}, 1),
    "merge": (
        "Einsum",
        [normal(RNG, 4, 8, 24), fed(X.reshape(2, 6, 4, 8))],
        {"equation": "hkd,...hk->...d"},
        1,
    ),
}


def save_case(name, folder):
    op, inputs, attributes, count = CASES[name]
    names = ["" if each is None else f"in{i}" for i, each in enumerate(inputs)]
    pairs = list(zip(names, inputs, strict=True))
    feed = {key: each["fed"] for key, each in pairs if isinstance(each, dict)}
    stored = [numpy_helper.from_array(x, key) for key, x in pairs if isinstance(x, np.ndarray)]
    outputs = [f"out{i}" for i in range(count)]
    domain = "" if op == "Einsum" else "com.microsoft"
    fused = helper.make_node(op, names, outputs, "fused", domain=domain, **attributes)
    declared = [
        helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for key, x in feed.items()
    ]
    results = [onnx.ValueInfoProto(name=each) for each in outputs]
    graph = helper.make_graph([fused], "fused", declared, results, stored)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "fused.onnx")
    return folder / "fused.onnx", feed


@pytest.mark.parametrize("name", CASES)
def test_its_weights_are_quantized_in_every_form(name, out):
    model, feed = save_case(name, out.parent)
    expected = run(model, [feed], exact=True)
    cli("quantize", model, "-o", out, "--weights", "none", "--no-verify")
    for x, y in zip(expected, run(out, [feed], exact=True), strict=True):
        np.testing.assert_allclose(y, x, atol=2e-5)
    data = save_feeds(out.parent / "data.npz", [feed])
    for choices in (
        ["--form", "storage"],
        ["--data", data],
        ["--form", "qoperator", "--activations", "dynamic"],
    ):
        report = cli_json("quantize", model, "-o", out, *choices)
        assert "fused" in report["quantized"]
        assert report["quantized_weight_bytes"] == report["weight_bytes"] > 0
        assert 28 < worst_sqnr(expected, run(out, [feed])) < 70


def test_the_summary_leads_with_the_share_of_weight_bytes(out):
    rng = np.random.default_rng(1)
    weights = {"w": normal(rng, 32, 32), "offsets": normal(rng, 96, 32)}
    nodes = [helper.make_node("MatMul", ["x", "w"], ["m"])]
    nodes.append(helper.make_node("Add", ["m", "offsets"], ["y"]))
    model = save_model(out.parent / "m.onnx", nodes, {"x": normal(rng, 96, 32)}, weights)
    first = cli("quantize", model, "-o", out, "--no-verify").stdout.splitlines()[0]
    assert ": 25% of the 16.4 kB of weights quantized, in 1 of 1 layer;" in first
