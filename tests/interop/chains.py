"""Small chains of matrix products, for tests that need a model of a known form."""

import os

import numpy as np
import onnx
from onnx import TensorProto
from support import node, open_model


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def save_chain(path, *weights, output="y"):
    """Multiplies the input `x` by each weight, with a Relu between each two."""
    nodes, value = [], "x"
    for i in range(len(weights)):
        if i > 0:
            nodes.append(node("Relu", value, value := f"r{i}"))
        result = output if i + 1 == len(weights) else f"m{i}"
        nodes.append(node("MatMul", f"{value} w{i}", value := result))
    inputs = {"x": (TensorProto.FLOAT, ["N", weights[0].shape[0]])}
    path.parent.mkdir(parents=True, exist_ok=True)
    return declare_outputs(
        open_model(path, inputs, nodes, {f"w{i}": w for i, w in enumerate(weights)})
    )


def declare_outputs(path):
    model = onnx.load(path)
    for output in model.graph.output:
        output.type.tensor_type.elem_type = TensorProto.FLOAT
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    return path


def save_huge_chain(path):
    """From 1 GB of external data on, an export is two files. The padding takes no room on disk."""
    save_chain(path, noise(0, 256, 256), noise(1, 256, 256))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="m.bin")
    os.truncate(path.with_name("m.bin"), 1_100_000_000)
    return path


def save_arrays(path, **arrays):
    np.savez(path, **arrays)
    return path
