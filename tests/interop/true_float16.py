"""Runs a file in ONNX's reference evaluator, whose NumPy arrays really hold float16."""

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator


def run_in_numpy(path, feeds):
    """Each output, flattened and joined over the feeds."""
    evaluator = ReferenceEvaluator(onnx.load(path))
    with np.errstate(all="ignore"):
        results = [evaluator.run(None, feed) for feed in feeds]
    return [np.concatenate([x.ravel() for x in parts]) for parts in zip(*results, strict=True)]


def result_types(path):
    """By the name of each node, in subgraphs too, the NumPy type of its first result."""
    types = {}

    def visit(graph):
        infos = (*graph.value_info, *graph.output)
        known = {info.name: info.type.tensor_type.elem_type for info in infos}
        for node in graph.node:
            if known.get(node.output[0]):
                types[node.name] = onnx.helper.tensor_dtype_to_np_dtype(known[node.output[0]]).name
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    visit(attribute.g)

    visit(onnx.shape_inference.infer_shapes(onnx.load(path), check_type=True).graph)
    return types
