"""ONNX Runtime's float16 converter as a peer, and a judge that rounds every float16 result.

Inside a node the judge still computes in float32, so a device that sums in float16 does worse.
"""

from __future__ import annotations

from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from judge import Judge, session, size_of, tidied
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16

LARGEST = 65504.0


def graphs_of(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    for inner in [
        attribute.g
        for node in graph.node
        for attribute in node.attribute
        if attribute.HasField("g")
    ]:
        yield from graphs_of(inner)
    yield graph


def sort_nodes(graph: onnx.GraphProto) -> None:
    """The converter appends its casts out of order, and some of them twice."""
    nodes = [
        onnx.NodeProto.FromString(text)
        for text in dict.fromkeys(node.SerializeToString() for node in graph.node)
    ]
    makers, needs = (
        {name: index for index, node in enumerate(nodes) for name in node.output if name},
        {},
    )
    for index, node in enumerate(nodes):
        readers = [
            node,
            *(
                inner
                for a in node.attribute
                if a.HasField("g")
                for part in graphs_of(a.g)
                for inner in part.node
            ),
        ]
        needs[index] = [
            makers[name] for reader in readers for name in reader.input if name in makers
        ]
    del graph.node[:]
    graph.node.extend(nodes[index] for index in TopologicalSorter(needs).static_order())


def peer(case_folder: Path, out: Path) -> None:
    """Converts all but the inputs and the outputs."""
    model = convert_float_to_float16(tidied(case_folder / "model.onnx"), keep_io_types=True)
    for graph in graphs_of(model.graph):
        sort_nodes(graph)
    onnx.save(model, out)


def unfused(model: onnx.ModelProto) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def element_types(model: onnx.ModelProto) -> dict[str, int]:
    """Fails if a node's result has no known type, since that result could not be rounded."""
    graphs = list(graphs_of(onnx.shape_inference.infer_shapes(model).graph))
    kinds = {
        value.name: value.type.tensor_type.elem_type
        for graph in graphs
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    unknown = [
        name
        for graph in graphs
        for node in graph.node
        for name in node.output
        if name and name not in kinds
    ]
    if unknown:
        raise ValueError(f"The type of {unknown[0]} cannot be inferred.")
    return kinds


def widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """Rewrites `model` to float32, with a rounding after each node that had a float16 result."""
    kinds = element_types(model)
    for graph in graphs_of(model.graph):
        nodes, attributes = [], [attribute for node in graph.node for attribute in node.attribute]
        for tensor in (
            *graph.initializer,
            *(attribute.t for attribute in attributes if attribute.HasField("t")),
        ):
            if tensor.data_type == TensorProto.FLOAT16:
                tensor.CopyFrom(
                    numpy_helper.from_array(
                        numpy_helper.to_array(tensor).astype(np.float32), tensor.name
                    )
                )
        for attribute in attributes:
            if (
                attribute.name in ("to", "dtype", "output_dtype")
                and attribute.i == TensorProto.FLOAT16
            ):
                attribute.i = TensorProto.FLOAT
        for value in (*graph.input, *graph.value_info, *graph.output):
            if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
                value.type.tensor_type.elem_type = TensorProto.FLOAT
        for node in graph.node:
            nodes.append(onnx.NodeProto.FromString(node.SerializeToString()))
            copy = nodes[-1]
            for index, name in enumerate(node.output):
                if kinds.get(name) == TensorProto.FLOAT16:
                    copy.output[index] = f"{name}/exact"
                    nodes.append(
                        helper.make_node(
                            "Cast", [f"{name}/exact"], [f"{name}/half"], to=TensorProto.FLOAT16
                        )
                    )
                    nodes.append(
                        helper.make_node("Cast", [f"{name}/half"], [name], to=TensorProto.FLOAT)
                    )
        del graph.node[:]
        graph.node.extend(nodes)
    return model


def check_rounding() -> None:
    """Fails if the runtime drops them: 2048 + 1 rounds to 2048, and 65504 + 32 overflows."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "g (float16[2] a, float16[2] b) => (float16[2] c) { s = Add(a, b) c = Sub(s, a) }"
    )
    got = unfused(widened(model)).run(
        None, {"a": np.array([2048, LARGEST], np.float32), "b": np.array([1, 32], np.float32)}
    )[0]
    if got.tolist() != [0, np.inf]:
        raise RuntimeError(f"The roundings are not kept: the result is {got}, not 0 and infinity.")


def judge(case_folder: Path, file: Path) -> dict[str, Any]:
    """`db` has true rounding. `refusal` is the CPU provider's error at its default settings."""
    check_rounding()
    arena, refusal = Judge(case_folder), None
    try:
        session(file)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        refusal = str(error).strip()[-120:]
    with np.errstate(all="ignore"):
        db, task = arena.quality(unfused(widened(onnx.load(file))))
    return {
        "db": db,
        "task": task,
        "size": size_of(file) / size_of(arena.model),
        "refusal": refusal,
    }
