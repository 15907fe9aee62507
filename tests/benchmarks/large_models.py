"""Write a model of 4 GB, with external data, and chains of many small layers."""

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


def write_huge(path: Path, layers: int = 64, width: int = 4096) -> None:
    """Write the model, and beside it the weights: 4.3 GB by default."""
    values = np.random.default_rng(0).standard_normal((width, width), np.float32) / 64
    data = path.with_suffix(".data")
    weights = []
    with data.open("wb") as stream:
        for i in range(layers):
            weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=values.shape)
            weight.data_location = onnx.TensorProto.EXTERNAL
            place = {"location": data.name, "offset": stream.tell(), "length": values.nbytes}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            weights.append(weight)
            stream.write(values.data)
    write_chain(path, weights, width)
