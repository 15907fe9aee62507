"""The builder that awkward_models.py writes its cases with, and their register."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper, numpy_helper

Array = npt.NDArray[Any]
Shape = Sequence[int | str | None]
Sampler = Callable[[int], Array]


class Net:
    """A graph under construction, with its feeds and the files that go beside it."""

    def __init__(self, rng: np.random.Generator, root: Net | None = None) -> None:
        self.rng = rng
        self.root: Net = root or self
        self.opset = 17
        self.ir_version = 8
        self.dtype: npt.DTypeLike = np.float32
        self.domains: list[str] = []
        self.functions: list[onnx.FunctionProto] = []
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.samplers: dict[str, Sampler] = {}
        self.files: dict[str, bytes] = {}
        self.weight_bytes = 0
        self.name_count = 0

    def child(self) -> Net:
        """Start a subgraph that shares this model's names and weight tally."""
        return Net(self.rng, self.root)

    def fresh(self, stem: str) -> str:
        """Return a name not used before in this model."""
        self.root.name_count += 1
        return f"{stem}_{self.root.name_count}"

    def uniform(self, *shape: int, low: float = -1.0, high: float = 1.0) -> Array:
        """Draw evenly spread values of the model's float type."""
        return self.rng.uniform(low, high, shape).astype(self.dtype)

    def draw(self, *shape: int, axis: int, fan_in: int | None = None) -> Array:
        """Draw a weight that keeps signal size, with its own gain per channel on `axis`."""
        fan_in = fan_in or math.prod(shape) // shape[axis]
        gain_shape = [size if i == axis else 1 for i, size in enumerate(shape)]
        gain = self.rng.uniform(0.7, 1.3, gain_shape) * math.sqrt(3 / fan_in)
        return (self.rng.uniform(-1, 1, shape) * gain).astype(self.dtype)

    def describe(self, name: str, shape: Shape, dtype: npt.DTypeLike | None) -> onnx.ValueInfoProto:
        """Describe a tensor, of the model's float type unless `dtype` is given."""
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype))
        return helper.make_tensor_value_info(name, element, shape)

    def input(self, name: str, shape: Shape, sampler: Sampler | None = None) -> str:
        """Add an input; `sampler` maps a feed's index to its value and sets the type."""
        sizes = [size for size in shape if isinstance(size, int)]
        self.samplers[name] = sampler or (lambda _: self.uniform(*sizes))
        self.inputs.append(self.describe(name, shape, self.samplers[name](0).dtype))
        return name

    def ids(self, name: str, shape: Sequence[int], limit: int) -> str:
        """Add an int64 input with values from 0 to `limit` - 1."""
        return self.input(name, shape, lambda _: self.rng.integers(0, limit, shape, np.int64))

    def output(self, name: str, shape: Shape, dtype: npt.DTypeLike | None = None) -> None:
        """Mark a tensor as a graph output."""
        self.outputs.append(self.describe(name, shape, dtype))

    def const(self, values: Array, name: str | None = None) -> str:
        """Add an initializer that is not expected to be quantized."""
        name = name or self.fresh("c")
        self.tensors.append(numpy_helper.from_array(values, name))
        return name

    def scalar(self, value: float) -> str:
        """Add a scalar initializer of the model's float type."""
        return self.const(np.array(value, self.dtype))

    def ints(self, *values: int) -> str:
        """Add a 1-D int64 initializer."""
        return self.const(np.array(values, np.int64))

    def weight(self, values: Array, name: str | None = None) -> str:
        """Add an initializer that is expected to be quantized."""
        self.root.weight_bytes += values.nbytes
        return self.const(values, name or self.fresh("w"))

    def bias(self, *shape: int) -> str:
        """Add a small bias."""
        return self.const(self.uniform(*shape, low=-0.2, high=0.2), self.fresh("b"))

    def op(self, kind: str, *inputs: str, out: str | None = None, **attributes: Any) -> str:
        """Add a node with one output and return that output's name."""
        out = out or self.fresh("t")
        attributes.setdefault("name", self.fresh(kind))
        self.nodes.append(helper.make_node(kind, inputs, [out], **attributes))
        return out

    def matmul(self, x: str, k: int, n: int) -> str:
        """Add a MatMul with a new [k, n] weight."""
        return self.op("MatMul", x, self.weight(self.draw(k, n, axis=1)))

    def gemm(self, x: str, k: int, n: int) -> str:
        """Add a Gemm with a new [n, k] weight and a bias."""
        return self.op("Gemm", x, self.weight(self.draw(n, k, axis=0)), self.bias(n), transB=1)

    def conv(self, x: str, c_in: int, c_out: int, size: int = 3) -> str:
        """Add a 2-D Conv with a bias that keeps height and width."""
        w = self.weight(self.draw(c_out, c_in, size, size, axis=0))
        pads = [size // 2] * 4
        return self.op("Conv", x, w, self.bias(c_out), kernel_shape=[size, size], pads=pads)

    def two_layers(self) -> None:
        """Fill the graph with an ordinary Gemm, Relu, MatMul network."""
        hidden = self.op("Relu", self.gemm(self.input("x", [4, 96]), 96, 64))
        self.output(self.matmul(hidden, 64, 48), [4, 48])

    def move_tensors_to_nodes(self) -> None:
        """Turn every initializer into a Constant node."""
        self.nodes[:0] = [
            helper.make_node("Constant", [], [t.name], self.fresh("Constant"), value=t)
            for t in self.tensors
        ]
        self.tensors.clear()

    def list_tensors_as_inputs(self) -> None:
        """List every initializer as a graph input too, ahead of the real inputs."""
        self.inputs[:0] = [
            helper.make_tensor_value_info(t.name, t.data_type, list(t.dims)) for t in self.tensors
        ]

    def move_tensors_to_file(self, location: str, align: int = 64) -> None:
        """Move every initializer into one file, last first, with filler between them."""
        blob = b""
        for tensor in reversed(self.tensors):
            blob += b"\xff" * (align - len(blob) % align)
            data = point_at_file(
                tensor, location=location, offset=str(len(blob)), length=str(len(tensor.raw_data))
            )
            blob += data
        self.files[location] = blob

    def graph(self) -> onnx.GraphProto:
        """Return the graph as built so far."""
        name = self.fresh("graph")
        return helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.tensors)

    def serialize(self) -> bytes:
        """Return the bytes of the model file."""
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in self.domains]
        model = helper.make_model(
            self.graph(), opset_imports=opsets, functions=self.functions, ir_version=self.ir_version
        )
        return bytes(model.SerializeToString())


def point_at_file(tensor: TensorProto, **entries: str) -> bytes:
    """Mark a tensor as stored externally and return the bytes taken out of it."""
    data = bytes(tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value)
    return data


ValidCase = Callable[[Net], None]
InvalidCase = Callable[[Net], bytes]

VALID: list[ValidCase] = []
INVALID: list[tuple[InvalidCase, Sequence[str]]] = []


def valid(case: ValidCase) -> ValidCase:
    """Register a model that should be quantized."""
    VALID.append(case)
    return case


def invalid(*words: str) -> Callable[[InvalidCase], InvalidCase]:
    """Register a file that should be refused with one of `words` in the message."""

    def register(case: InvalidCase) -> InvalidCase:
        # Otherwise a message that only repeats the file's path would count as clear.
        if any(word in f"invalid/{case.__name__}/model.onnx" for word in words):
            raise ValueError(f"the name {case.__name__} contains an expected word")
        INVALID.append((case, words))
        return case

    return register
