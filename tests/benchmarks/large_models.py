"""Write a model of 4 GB, with external data, chains of many small layers, and a transformer."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_chain(path: Path, weights: list[TensorProto], width: int) -> None:
    """Write a MatMul and a Tanh for each of the square `weights`."""
    nodes = []
    for i, weight in enumerate(weights):
        nodes.append(helper.make_node("MatMul", [f"x{i}", weight.name], [f"m{i}"], f"layer{i}"))
        nodes.append(helper.make_node("Tanh", [f"m{i}"], [f"x{i + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, width])
        for i in (0, len(weights))
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    path.write_bytes(model.SerializeToString())


def write_deep(path: Path, nodes: int) -> None:
    """Write a model of so many nodes."""
    values = np.random.default_rng(0).standard_normal((16, 16), np.float32) / 4
    write_chain(path, [numpy_helper.from_array(values, f"w{i}") for i in range(nodes // 2)], 16)


def write_residual(path: Path, samples: Path, layers: int, width: int = 512) -> None:
    """Write so many layers, each added to its input, and 12 samples of 16 rows."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(layers):
        values = random.standard_normal((width, width), np.float32) / (width * layers) ** 0.5
        weights.append(numpy_helper.from_array(values, f"w{i}"))
        nodes.append(helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"m{i}"], f"layer{i}"))
        nodes.append(helper.make_node("Add", [f"x{i}", f"m{i}"], [f"x{i + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, 16, width])
        for i in (0, layers)
    )
    graph = helper.make_graph(nodes, "residual", [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    np.save(samples, random.standard_normal((12, 16, width), np.float32))


def write_huge(path: Path, layers: int = 64, width: int = 4096) -> None:
    """Write the model, and beside it the weights: 4.3 GB by default."""
    random = np.random.default_rng(0)
    data = path.with_suffix(".data")
    weights = []
    with data.open("wb") as stream:
        for i in range(layers):
            # Each is drawn anew, since an export stores equal weights only once.
            values = random.standard_normal((width, width), np.float32) / 64
            weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=values.shape)
            weight.data_location = onnx.TensorProto.EXTERNAL
            place = {"location": data.name, "offset": stream.tell(), "length": values.nbytes}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            weights.append(weight)
            stream.write(values.data)
    write_chain(path, weights, width)


def write_table(path: Path, samples: Path, rows: int = 50_000, width: int = 4096) -> None:
    """Write a lookup in a table of a large language model's size, and 8 samples of 128 tokens."""
    random = np.random.default_rng(0)
    table = numpy_helper.from_array(random.standard_normal((rows, width), np.float32), "table")
    tokens = helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, 128])
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 128, width])
    lookup = helper.make_node("Gather", ["table", "tokens"], ["y"], "lookup")
    graph = helper.make_graph([lookup], "table", [tokens], [result], [table])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")
    np.save(samples, random.integers(0, rows, (8, 128)))


def write_transformer(path: Path, samples: Path, blocks: int = 12, width: int = 768) -> None:
    """Write an encoder of BERT-base's size with random weights, and 8 samples of 128 tokens."""
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights = [numpy_helper.from_array(np.ones(width, np.float32), "gain")]

    def add(op: str, *inputs: str, perm: tuple[int, ...] | None = None) -> str:
        name = f"{op}{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [name], name, perm=perm))
        return name

    def weight(rows: int, columns: int) -> str:
        values = random.standard_normal((rows, columns), np.float32) / np.float32(2 * rows**0.5)
        weights.append(numpy_helper.from_array(values, f"w{len(weights)}"))
        return weights[-1].name

    x = add("Gather", weight(30522, width), "tokens")
    for _ in range(blocks):
        x = add("LayerNormalization", x, "gain")
        query, key, value = (add("MatMul", x, weight(width, width)) for _ in range(3))
        scores = add("Softmax", add("MatMul", query, add("Transpose", key, perm=(0, 2, 1))))
        x = add("Add", x, add("MatMul", add("MatMul", scores, value), weight(width, width)))
        wide = add("Relu", add("MatMul", x, weight(width, 4 * width)))
        x = add("Add", x, add("MatMul", wide, weight(4 * width, width)))
    tokens = helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, 128])
    result = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 128, width])
    graph = helper.make_graph(nodes, "encoder", [tokens], [result], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    np.save(samples, random.integers(0, 30522, (8, 128)))
