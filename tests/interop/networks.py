"""Small seeded models, each with feeds, that between them hold every kind of layer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper
from support import node, normal, save_feeds, save_model


@dataclass
class Network:
    model: Path
    data: Path
    feeds: list


def finish(folder, nodes, feeds, weights, **options):
    model = save_model(folder / "model.onnx", nodes, feeds[0], weights, **options)
    return Network(model, save_feeds(folder / "data.npz", feeds), feeds)


def residual_cnn(folder):
    rng = np.random.default_rng(1)
    pads = [1, 1, 1, 1]
    nodes = [
        node("Conv", "x w1 b1", "stem", pads=pads),
        node("Relu", "stem", "relu"),
        node("MaxPool", "relu", "pool", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "pool w2 b2", "depthwise", pads=pads, group=24),
        node("Clip", "depthwise low high", "clip"),
        node("Conv", "clip w3", "pointwise"),
        node("Add", "pointwise pool", "join"),
        node("Conv", "join w4 b4", "grouped", group=2),
        node("Relu", "grouped", "relu2"),
        node("GlobalAveragePool", "relu2", "mean"),
        node("Flatten", "mean", "flat"),
        node("Gemm", "flat w5 b5", "head", transB=1),
    ]
    weights = {
        "w1": normal(rng, 24, 3, 3, 3, scale=0.2),
        "b1": normal(rng, 24, scale=0.3),
        "w2": normal(rng, 24, 1, 3, 3, scale=0.3),
        "b2": normal(rng, 24, scale=0.3),
        "low": np.float32(0),
        "high": np.float32(6),
        "w3": normal(rng, 24, 24, 1, 1, scale=0.2),
        "w4": normal(rng, 40, 12, 1, 1, scale=0.3),
        "b4": normal(rng, 40, scale=0.3),
        "w5": normal(rng, 11, 40, scale=0.2),
        "b5": normal(rng, 11, scale=0.3),
    }
    return finish(folder, nodes, [{"x": normal(rng, 2, 3, 12, 12)} for _ in range(8)], weights)


def attention(folder):
    rng = np.random.default_rng(2)
    nodes = [
        node("Gather", "table tokens", "embed"),
        node("MatMul", "embed wq", "query"),
        node("MatMul", "embed wk", "key"),
        node("Transpose", "key", "key_t", perm=[0, 2, 1]),
        node("MatMul", "query key_t", "scores"),
        node("Softmax", "scores", "attention"),
        node("MatMul", "attention embed", "mixed"),
        node("MatMul", "mixed w1", "up"),
        node("Add", "up b1", "biased"),
        node("Relu", "biased", "relu"),
        node("MatMul", "relu w2", "down"),
    ]
    weights = {
        "table": normal(rng, 50, 48),
        "wq": normal(rng, 48, 48, scale=0.04),
        "wk": normal(rng, 48, 48, scale=0.04),
        "w1": normal(rng, 48, 600, scale=0.15),
        "b1": normal(rng, 600, scale=0.2),
        "w2": normal(rng, 600, 33, scale=0.05),
    }
    return finish(
        folder, nodes, [{"tokens": rng.integers(0, 50, (2, 9))} for _ in range(8)], weights
    )


def unusual_layers(folder):
    """Layers that ONNX Runtime has no integer kernel for, or would fuse wrongly."""
    rng = np.random.default_rng(3)
    nodes = [
        node("ConvTranspose", "x w1 b1", "up", strides=[2]),
        node("Relu", "up", "relu"),
        node("ConvTranspose", "relu w2 b2", "grouped", group=2),
        node("MatMul", "grouped w3", "batched"),
        node("MatMul", "w4 batched", "from_left"),
        node("Flatten", "from_left", "flat", axis=2),
        node("Gemm", "flat w5 b5", "scaled", alpha=0.5, beta=2.0),
        node("Gemm", "scaled w6 b6", "row_bias"),
        node("Gemm", "row_bias w7 b7", "full_bias", transA=1),
        node("MatMul", "full_bias w8", "vector"),
    ]
    weights = {
        "w1": normal(rng, 6, 8, 2, scale=0.4),
        "b1": normal(rng, 8, scale=0.3),
        "w2": normal(rng, 8, 5, 3, scale=0.3),
        "b2": normal(rng, 10, scale=0.3),
        "w3": normal(rng, 2, 18, 20, scale=0.25),
        "w4": normal(rng, 10, 10, scale=0.3),
        "w5": normal(rng, 20, 20, scale=0.4),
        "b5": normal(rng, 20, scale=0.2),
        "w6": normal(rng, 20, 24, scale=0.25),
        "b6": normal(rng, 1, 24, scale=0.2),
        "w7": normal(rng, 20, 17, scale=0.25),
        "b7": normal(rng, 24, 17, scale=0.2),
        "w8": normal(rng, 17),
    }
    return finish(folder, nodes, [{"x": normal(rng, 2, 6, 8)} for _ in range(8)], weights)


def every_operator(folder, dtype="float32"):
    """Small enough for ONNX's reference evaluator, with rows that whole blocks of 128 fill."""
    rng = np.random.default_rng(4)
    nodes = [
        node("Conv", "x w1 b1", "stem", pads=[1, 1, 1, 1]),
        node("Relu", "stem", "relu"),
        node("MaxPool", "relu", "pool", kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", "pool w2", "pointwise"),
        node("Add", "pointwise pool", "join"),
        node("Flatten", "join", "flat"),
        node("Gather", "table tokens", "embed"),
        node("Add", "flat embed", "both"),
        node("MatMul", "both w3", "up"),
        node("Relu", "up", "relu2"),
        node("Gemm", "relu2 w4 b4", "head", transB=1),
    ]
    weights = {
        "w1": normal(rng, 32, 3, 3, 3, scale=0.2),
        "b1": normal(rng, 32, scale=0.3),
        "w2": normal(rng, 32, 32, 1, 1, scale=0.15),
        "table": normal(rng, 10, 128),
        "w3": normal(rng, 128, 128, scale=0.1),
        "w4": normal(rng, 50, 128, scale=0.1),
        "b4": normal(rng, 50, scale=0.3),
    }
    feeds = [
        {"x": normal(rng, 6, 3, 4, 4).astype(dtype), "tokens": rng.integers(0, 10, 6)}
        for _ in range(3)
    ]
    return finish(folder, nodes, feeds, {name: x.astype(dtype) for name, x in weights.items()})


def recurrent(folder):
    """A GRU, an LSTM and an RNN, each on the input, and a product of two of their results."""
    rng = np.random.default_rng(5)
    nodes, weights = [], {"w": normal(rng, 128, 8, scale=0.1)}
    for op, gates in (("GRU", 3), ("LSTM", 4), ("RNN", 1)):
        nodes.append(node(op, f"x {op}_w {op}_r", op.lower(), hidden_size=128))
        weights |= {f"{op}_{k}": normal(rng, 1, gates * 128, 128, scale=0.05) for k in "wr"}
    nodes += [
        node("Sum", "gru lstm rnn", "all"),
        node("Transpose", "gru", "keys", perm=[0, 1, 3, 2]),
        node("MatMul", "all keys", "scores"),
        node("MatMul", "scores all", "mixed"),
        node("MatMul", "mixed w", "head"),
    ]
    return finish(folder, nodes, [{"x": normal(rng, 4, 2, 128)} for _ in range(3)], weights)


def subgraphs(folder):
    """One weight that both branches of an If read, and another that a Scan reads at every step."""
    rng = np.random.default_rng(7)

    def body(name, nodes, inputs, outputs):
        declared = [
            [helper.make_tensor_value_info(each, TensorProto.FLOAT, [2, 128]) for each in names]
            for names in (inputs, outputs)
        ]
        return helper.make_graph(nodes, name, *declared)

    cell = [node("MatMul", "state w1", "kept"), node("Add", "kept step", "next")]
    branches = {
        side: body(side, [node("MatMul", "last w2", side)], [], [side])
        for side in ("then_branch", "else_branch")
    }
    nodes = [
        node(
            "Scan",
            "start x",
            "last",
            body=body("cell", cell, ["state", "step"], ["next"]),
            num_scan_inputs=1,
        ),
        node("If", "flag", "chosen", **branches),
        node("MatMul", "chosen w3", "head"),
    ]
    weights = {f"w{i}": normal(rng, 128, 128, scale=0.05) for i in (1, 2, 3)}
    feeds = [
        {"start": normal(rng, 2, 128), "x": normal(rng, 3, 2, 128), "flag": np.array([flag])}
        for flag in (True, False)
    ]
    return finish(folder, nodes, feeds, weights)


def upsampling(folder):
    """A plain, a grouped and two depthwise ConvTransposes, one with two outputs for each input."""
    rng = np.random.default_rng(6)
    nodes = [
        node("ConvTranspose", "x w1", "plain"),
        node("ConvTranspose", "plain w2", "grouped", group=4),
        node("ConvTranspose", "grouped w3", "depthwise", group=16),
        node("ConvTranspose", "depthwise w4", "doubling", group=16),
        node("Flatten", "doubling", "flat"),
        node("MatMul", "flat w5", "head"),
    ]
    shapes = [(4, 32, 1, 1), (32, 4, 2, 2), (16, 1, 2, 2), (16, 2, 2, 2), (512, 8)]
    weights = {f"w{i + 1}": normal(rng, *shape, scale=0.4) for i, shape in enumerate(shapes)}
    return finish(folder, nodes, [{"x": normal(rng, 2, 4, 1, 1)} for _ in range(8)], weights)


ALL = (residual_cnn, attention, unusual_layers)
