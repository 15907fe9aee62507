"""Weights behind constant expressions, in recurrent layers and inside subgraphs."""

import networks
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import cli, cli_json, node, normal, run, worst_sqnr

SCHEMES = [("int8", 35), ("int4:block16", 13)]


def float_elements(graph):
    tensors = list(graph.initializer)
    count = 0
    for attribute in (each for inner in graph.node for each in inner.attribute):
        tensors += [attribute.t] if attribute.HasField("t") else []
        count += float_elements(attribute.g) if attribute.HasField("g") else 0
    return count + sum(np.prod(t.dims) for t in tensors if t.data_type == TensorProto.FLOAT)


def check_export(network, out, weights, least):
    report = cli_json(
        "quantize", network.model, "-o", out, "--weights", weights, "--data", network.data
    )
    onnx.checker.check_model(out)
    assert report["skipped"] == []
    assert float_elements(onnx.load(out).graph) < 0.3 * float_elements(
        onnx.load(network.model).graph
    )
    measured = worst_sqnr(run(network.model, network.feeds), run(out, network.feeds))
    assert measured > least
    assert min(each["sqnr_db"] for each in report["outputs"]) == pytest.approx(measured, abs=1)
    return report


def integers(**lists):
    return {name: np.array(values, np.int64) for name, values in lists.items()}


@pytest.mark.parametrize(
    ("shape", "nodes", "operands", "opset"),
    [
        ((4, 8, 16), [node("Reshape", "c to", "w")], integers(to=[32, -1]), 17),
        ((32, 2, 8), [node("Reshape", "c to", "w")], integers(to=[0, 16]), 17),
        ((4, 8, 16), [node("Flatten", "c", "w", axis=-1)], {}, 17),
        ((1, 32, 1, 16), [node("Squeeze", "c", "w")], {}, 17),
        (
            (32, 16),
            [node("Unsqueeze", "c", "u", axes=[0, -1]), node("Squeeze", "u", "w", axes=[3, 0])],
            {},
            11,
        ),
        ((40, 16), [node("Slice", "c", "w", starts=[4], ends=[-4])], {}, 9),
        (
            (64, 20),
            [node("Slice", "c a b axes steps", "w")],
            integers(a=[-1, 2], b=[-(2**63), 2**62], axes=[0, -1], steps=[-2, 1]),
            17,
        ),
        (
            (16, 8),
            [node("Concat", "c c", "d", axis=0), node("Concat", "d d", "w", axis=-1)],
            {},
            17,
        ),
        (
            (32, 40),
            [helper.make_node("Split", ["c", "sizes"], ["rest", "w"], axis=1)],
            integers(sizes=[24, 16]),
            17,
        ),
        (
            (16, 32),
            [node("Mul", "half c", "d"), node("Div", "d half", "e"), node("Transpose", "e", "w")],
            {"half": np.float32(0.5)},
            17,
        ),
    ],
)
def test_a_constant_expression_is_folded_to_the_runtimes_value(
    shape, nodes, operands, opset, tmp_path, out
):
    rng = np.random.default_rng(0)
    feeds = [{"x": np.eye(32, dtype=np.float32)}]
    tensors = {"c": normal(rng, *shape), **operands}
    network = networks.finish(
        tmp_path, [*nodes, node("MatMul", "x w", "y")], feeds, tensors, opset=opset
    )
    cli("quantize", network.model, "-o", out, "--weights", "none")
    assert [each.op_type for each in onnx.load(out).graph.node] == ["MatMul"]
    np.testing.assert_array_equal(run(out, feeds), run(network.model, feeds))
    assert cli_json("quantize", network.model, "-o", out)["quantized"] == ["y"]


@pytest.mark.parametrize(("weights", "least"), SCHEMES)
@pytest.mark.parametrize(("op", "gates"), [("LSTM", 4), ("GRU", 3), ("RNN", 1)])
def test_both_weights_of_a_recurrent_layer(op, gates, weights, least, tmp_path, out):
    rng = np.random.default_rng(0)
    # Only the last state is asked for, so the first output has no name.
    layer = helper.make_node(
        op, ["x", "w", "r"], ["", "state"], hidden_size=32, direction="bidirectional"
    )
    tensors = {
        "w": normal(rng, 2, gates * 32, 24, scale=0.15),
        "r": normal(rng, 2, gates * 32, 32, scale=0.1),
    }
    feeds = [{"x": normal(rng, 5, 2, 24)} for _ in range(4)]
    network = networks.finish(tmp_path, [layer], feeds, tensors, outputs=["state"])
    assert check_export(network, out, weights, least)["quantized"] == ["state"]
    (figures,) = cli_json("inspect", network.model)["layers"]
    assert [figures[key][0]["tensor"] for key in ("weights", "second_weights")] == ["w", "r"]


def branch(nodes, tensors=None):
    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    initializers = [numpy_helper.from_array(x, name) for name, x in (tensors or {}).items()]
    return helper.make_graph(nodes, "branch", [], [output], initializers)


@pytest.mark.parametrize(("weights", "least"), SCHEMES)
def test_weights_in_nested_branches_that_share_their_names(weights, least, tmp_path, out):
    rng = np.random.default_rng(0)
    constant = node("Constant", "", "w", value=numpy_helper.from_array(normal(rng, 32, 32)))
    inner = node(
        "If", "second", "inner",
        then_branch=branch([constant, node("MatMul", "x w", "dense")]),
        else_branch=branch([node("Transpose", "outer", "w"), node("MatMul", "x w", "dense")]),
    )  # fmt: skip
    own = branch(
        [node("MatMul", "x w", "dense"), node("MatMul", "dense outer", "again")],
        {"w": normal(rng, 32, 32)},
    )
    nodes = [
        node("If", "first", "choice", then_branch=branch([inner]), else_branch=own),
        node("MatMul", "choice outer", "y"),
    ]
    feeds = [
        {"x": normal(rng, 4, 32), "first": np.array(i < 4), "second": np.array(i % 2 == 0)}
        for i in range(6)
    ]
    network = networks.finish(tmp_path, nodes, feeds, {"outer": normal(rng, 32, 32)})

    report = check_export(network, out, weights, least - 3)
    assert sorted(report["quantized"]) == [
        "choice/else_branch/again",
        "choice/else_branch/dense",
        "choice/then_branch/inner/else_branch/dense",
        "choice/then_branch/inner/then_branch/dense",
        "y",
    ]
    assert sum("subgraph" in note["reason"] for note in report["notes"]) == 4
    skipped = cli_json("quantize", network.model, "-o", out, "--skip", "choice/then*")["skipped"]
    assert len(skipped) == 2


def test_a_weight_in_a_loop(tmp_path, out):
    rng = np.random.default_rng(0)
    declare = helper.make_tensor_value_info
    going, state = declare("going", TensorProto.BOOL, []), declare("h", TensorProto.FLOAT, [4, 32])
    body = helper.make_graph(
        [
            node("MatMul", "h w", "dense"),
            node("Tanh", "dense", "next"),
            node("Identity", "going", "on"),
        ],
        "body",
        [declare("turn", TensorProto.INT64, []), going, state],
        [declare("on", TensorProto.BOOL, []), declare("next", TensorProto.FLOAT, [4, 32])],
        [numpy_helper.from_array(normal(rng, 32, 32, scale=0.15), "w")],
    )
    loop = helper.make_node("Loop", ["turns", "", "x"], ["y"], body=body)
    network = networks.finish(tmp_path, [loop], [{"x": normal(rng, 4, 32)}], {"turns": np.int64(3)})
    assert check_export(network, out, "int8", 33)["quantized"] == ["y/body/dense"]


@pytest.mark.parametrize(
    ("nodes", "shapes"),
    [
        (
            [
                node("ReduceL2", "v", "norm", axes=[0]),
                node("Div", "v norm", "unit"),
                node("Mul", "unit g", "w"),
            ],
            {"v": (32, 16), "g": (1, 16)},
        ),
        (
            [node("MatMul", "a b", "update"), node("Add", "base update", "w")],
            {"base": (32, 16), "a": (32, 2), "b": (2, 16)},
        ),
        (
            [
                node("Sigmoid", "m", "mask"),
                node("ReduceMean", "v", "mean", axes=[-1, 0], keepdims=0),
                node("Sub", "v mean", "centred"),
                node("Mul", "mask centred", "w"),
            ],
            {"v": (32, 16), "m": (32, 1)},
        ),
    ],
    ids=["weight norm", "low rank", "mask"],
)
def test_arithmetic_on_weights_is_folded(nodes, shapes, tmp_path, out):
    rng = np.random.default_rng(0)
    tensors = {name: normal(rng, *shape) for name, shape in shapes.items()}
    feeds = [{"x": np.eye(32, dtype=np.float32)}]
    network = networks.finish(tmp_path, [*nodes, node("MatMul", "x w", "y")], feeds, tensors)
    assert check_export(network, out, "int4", 13)["quantized"] == ["y"]
    cli("quantize", network.model, "-o", out, "--weights", "none")
    assert worst_sqnr(run(network.model, feeds), run(out, feeds)) > 120
