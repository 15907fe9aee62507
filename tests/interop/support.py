"""Runs the command line, and ONNX Runtime's Python package as the independent peer."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
CLI = Path(os.environ.get("QUANTSCOPE_CLI", ROOT / "build/release/bin/quantscope-cli"))
SAMPLE = ROOT / "resources/sample"
MODELS = Path(os.environ.get("QUANTSCOPE_MODELS", "no-such-folder"))


def cli(*arguments, expect=0, allocate=False, **options):
    """Most tests are about given schemes, so `quantize` gets static int8 unless `allocate`."""
    choices = {"--weights", "--activations", "--form", "--recipe", "--auto", "--help"}
    given = {str(word).split("=")[0] for word in arguments}
    if arguments[:1] == ("quantize",) and not allocate and not choices & given:
        arguments = ("quantize", "--form", "qdq", *arguments[1:])
    result = subprocess.run(
        [CLI, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == expect, result.stderr
    return result


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def without_timing(report):
    """A report of `quantize`, less what varies from run to run."""
    warnings = [each for each in report["warnings"] if "slower" not in each]
    return report | {"latency_ms": None, "verdict": None, "warnings": warnings}


def refusal(*arguments):
    """The one line that a refused command prints."""
    result = cli(*arguments, expect=2)
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def session(model, *, exact=False, save_as=None):
    options = ort.SessionOptions()
    options.log_severity_level = 3
    if exact:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if save_as:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(save_as)
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run(model, feeds, *, exact=False):
    """Each output, flattened and joined over the feeds."""
    loaded = session(model, exact=exact)
    results = [loaded.run(None, feed) for feed in feeds]
    return [
        np.concatenate([part.ravel() for part in parts]) for parts in zip(*results, strict=True)
    ]


def sqnr(expected, actual):
    expected = np.asarray(expected, np.float64)
    noise = np.sum((expected - actual) ** 2)
    return np.inf if noise == 0 else 10 * np.log10(np.sum(expected**2) / noise)


def worst_sqnr(expected, actual):
    return min(sqnr(x, y) for x, y in zip(expected, actual, strict=True) if x.dtype.kind == "f")


def optimized(path):
    """The graph that ONNX Runtime makes of the file."""
    target = path.with_suffix(".optimized.onnx")
    session(path, save_as=target)
    return onnx.load(target).graph


def operators(graph):
    return Counter(node.op_type for node in graph.node)


def constants(graph):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def node(op, inputs, output, **attributes):
    """A node named after its output."""
    return helper.make_node(op, inputs.split(), [output], name=output, **attributes)


def save_model(path, nodes, inputs, weights, *, outputs=None, opset=17):
    """`inputs` maps names to example arrays; the output is the last node's unless given."""
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    tensors = [numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items()]
    results = [onnx.ValueInfoProto(name=name) for name in outputs or nodes[-1].output]
    graph = helper.make_graph(nodes, "test", declared, results, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    for info, value in zip(model.graph.output, session(model).run(None, inputs), strict=True):
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        info.CopyFrom(helper.make_tensor_value_info(info.name, element, value.shape))
    onnx.save(model, path)
    return path


def open_model(path, inputs, nodes, weights, outputs=None):
    """`inputs` maps names to a type and a shape, in which a word is an open length."""
    declared = [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()]
    tensors = [numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items()]
    results = [onnx.ValueInfoProto(name=name) for name in outputs or nodes[-1].output]
    graph = helper.make_graph(nodes, "open", declared, results, tensors)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def save_feeds(path, feeds):
    np.savez(path, **{name: np.stack([feed[name] for feed in feeds]) for name in feeds[0]})
    return path


def normal(rng, *shape, scale=1.0):
    return (scale * rng.standard_normal(shape)).astype(np.float32)
