"""Write ResNet-50, with seeded random weights and BatchNorm folded, and samples for it.

The time that quantizing takes depends on the shapes, and hardly on the values.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Width, number of blocks and stride of each stage.
STAGES = ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2))


class Builder:
    """Collects the nodes and weights of one graph."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        """Add a node, and return its output's name."""
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [f"{name}_out"], name, **attributes))
        return f"{name}_out"

    def weight(self, deviation: float, *shape: int) -> str:
        """Add a Gaussian constant, and return its name."""
        values = self.rng.standard_normal(shape, np.float32) * np.float32(deviation)
        self.tensors.append(numpy_helper.from_array(values, f"w{len(self.tensors)}"))
        return str(self.tensors[-1].name)

    def conv(self, x: str, shape: tuple[int, int, int], stride: int = 1, gain: float = 2) -> str:
        """Add a Conv of `shape`: inputs, outputs and kernel size."""
        inputs, outputs, size = shape
        weight = self.weight((gain / (inputs * size * size)) ** 0.5, outputs, inputs, size, size)
        bias = self.weight(0.1, outputs)
        return self.node("Conv", x, weight, bias, strides=[stride] * 2, pads=[size // 2] * 4)


def write_model(path: Path) -> None:
    """Write the model, which takes one image at a time."""
    net = Builder()
    x = net.node("Relu", net.conv("image", (3, 64, 7), 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    channels = 64
    for width, blocks, first_stride in STAGES:
        for block in range(blocks):
            stride = first_stride if block == 0 else 1
            y = net.node("Relu", net.conv(x, (channels, width, 1)))
            y = net.node("Relu", net.conv(y, (width, width, 3), stride))
            y = net.conv(y, (width, 4 * width, 1), gain=0.2)
            if block == 0:
                x = net.conv(x, (channels, 4 * width, 1), stride, gain=1)
            x = net.node("Relu", net.node("Add", x, y))
            channels = 4 * width
    x = net.node("Flatten", net.node("GlobalAveragePool", x))
    x = net.node("Gemm", x, net.weight(0.02, 1000, 2048), net.weight(0.1, 1000), transB=1)
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])
    scores = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 1000])
    graph = helper.make_graph(net.nodes, "resnet50", [image], [scores], net.tensors)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )


def write_samples(path: Path, count: int) -> None:
    """Write `count` images of Gaussian noise."""
    np.save(path, np.random.default_rng(1).standard_normal((count, 3, 224, 224), np.float32))
