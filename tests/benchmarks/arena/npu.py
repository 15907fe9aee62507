"""ONNX Runtime's QNN recipe, mended, as a peer, and Qualcomm's simulator as the judge.

The simulator comes with onnxruntime-qnn, whose licence allows benchmarks but not passing it on.
"""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from cases import Feed
from judge import decibels, read_feeds, session, size_of
from onnxruntime import quantization
from onnxruntime.quantization.execution_providers.qnn import (
    get_qnn_qdq_config,
    qnn_preprocess_model,
)
from onnxruntime.tools.onnx_model_utils import fix_output_shapes, make_input_shape_fixed
from peers import upgraded

TOKENS, SIMULATED = 32, 3
PROVIDER = "QNNExecutionProvider"
# Snapdragon X Elite. The simulator's default chip refuses 16-bit weights.
CHIP = {"soc_model": "60", "htp_arch": "73"}


def fix_shapes(folder: Path) -> None:
    """Rewrites a case with fixed shapes. Texts are cut or padded with zeros to TOKENS tokens."""
    for path in folder.glob("*/*.npz"):
        feed = dict(np.load(path))
        if "attention_mask" in feed:
            feed = {
                key: np.pad(ids, [(0, 0), (0, TOKENS)])[:, :TOKENS] for key, ids in feed.items()
            }
            np.savez(path, **feed)
    model = onnx.load(folder / "model.onnx")
    for name, array in feed.items():
        make_input_shape_fixed(model.graph, name, array.shape)
    fix_output_shapes(model)
    onnx.save(model, folder / "model.onnx")


def preprocessed(folder: Path, scratch: str) -> Path:
    """Folds the constants, and fuses LayerNormalization and Gelu, as the provider advises."""
    plain, folded, fused = (Path(scratch) / f"{name}.onnx" for name in ("plain", "folded", "fused"))
    onnx.save(upgraded(folder, 17), plain)
    quantization.quant_pre_process(plain, folded, skip_symbolic_shape=True)
    model = onnx.load(folded)
    del model.metadata_props[:]  # In ONNX Runtime 1.26, qnn_preprocess_model fails on any metadata.
    return fused if qnn_preprocess_model(model, fused, fuse_layernorm=True) else folded


def quantize(
    model: Path,
    folder: Path,
    out: Path,
    bits: int,
    per_channel: bool,
    overrides: dict[str, Any] | None = None,
) -> None:
    class Reader(quantization.CalibrationDataReader):
        feeds = iter(read_feeds(folder / "calib"))

        def get_next(self) -> Feed | None:
            return next(self.feeds, None)

    types = quantization.QuantType
    config = get_qnn_qdq_config(
        model,
        Reader(),
        activation_type={8: types.QUInt8, 16: types.QUInt16}[bits],
        per_channel=per_channel,
        weight_type=types.QInt8 if per_channel else types.QUInt8,
        init_overrides=overrides,
    )
    quantization.quantize(model, out, config)


def peer(case_folder: Path, out: Path, small: int = 16384) -> None:
    """Writes 16-bit activations, with masks at -100 and a scale for each column of a MatMul.

    LayerNormalization's scales, and tables of at most `small` values, get 16 bits too.
    """
    with tempfile.TemporaryDirectory() as scratch:
        path, types, overrides = preprocessed(case_folder, scratch), quantization.QuantType, {}
        model = onnx.load(path)
        stored = {tensor.name: tensor for tensor in model.graph.initializer}
        for tensor in stored.values():
            values = onnx.numpy_helper.to_array(tensor)
            if values.dtype == np.float32 and values.size == 1 and values.item() <= -1e4:
                tensor.CopyFrom(
                    onnx.numpy_helper.from_array(np.full_like(values, -100), tensor.name)
                )
        for node in model.graph.node:
            if (
                node.op_type == "Gather"
                and node.input[0] in stored
                and stored[node.input[0]].data_type == onnx.TensorProto.FLOAT
            ):
                overrides[node.input[0]] = [
                    {
                        "quant_type": types.QUInt16
                        if np.prod(stored[node.input[0]].dims) <= small
                        else types.QUInt8
                    }
                ]
            elif node.op_type == "LayerNormalization":
                overrides[node.input[1]] = [{"quant_type": types.QUInt16}]
            elif node.op_type == "MatMul" and node.input[1] in stored:
                overrides[node.input[1]] = [
                    {"quant_type": types.QInt8, "axis": 1, "symmetric": True}
                ]
        onnx.save(model, path)
        quantize(path, case_folder, out, 16, True, overrides)


@cache
def htp() -> tuple[list[Any], dict[str, str]]:
    """Registers the provider once, and has it convert the inputs and outputs too."""
    import onnxruntime_qnn

    ort.register_execution_provider_library(PROVIDER, onnxruntime_qnn.get_library_path())
    devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
    return devices[:1], {
        "backend_path": onnxruntime_qnn.get_qnn_htp_path(),
        "offload_graph_io_quantization": "0",
        **CHIP,
    }


def simulator(file: Path, fallback: bool) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "0" if fallback else "1")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    options.add_provider_for_devices(*htp())
    return ort.InferenceSession(file, options, enable_fallback=False)


def float_nodes(file: Path) -> dict[str, int]:
    """Counts, by operator, the nodes with a float result that is used without being quantized.

    The NPU may run such a node in float16, so a file that loads is not yet all-integer.
    """
    graph = onnx.shape_inference.infer_shapes(onnx.load(file)).graph
    kinds = {
        value.name: value.type.tensor_type.elem_type for value in (*graph.value_info, *graph.output)
    }
    used = {
        name for node in graph.node if node.op_type != "QuantizeLinear" for name in node.input
    } | {value.name for value in graph.output}
    floats = {
        name
        for name in used
        if kinds.get(name, 0) in (0, onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)
    } - {""}
    return dict(
        Counter(
            node.op_type
            for node in graph.node
            if node.op_type not in ("QuantizeLinear", "DequantizeLinear", "Constant")
            and floats & set(node.output)
        )
    )


def answers(runner: ort.InferenceSession, name: str, feeds: Sequence[Feed]) -> list[np.ndarray]:
    """Gives the output for each feed, without the positions that are padding."""
    rows = [runner.run([name], feed)[0] for feed in feeds]
    return [
        row[feed["attention_mask"] > 0] if row.ndim == 3 and "attention_mask" in feed else row
        for row, feed in zip(rows, feeds, strict=True)
    ]


def sqnr(expected: Sequence[np.ndarray], got: Sequence[np.ndarray]) -> float:
    a, b = (
        np.concatenate([row.ravel() for row in rows]).astype(np.float64) for rows in (expected, got)
    )
    return decibels(float(a @ a), float((a - b) @ (a - b)))


def judge(case_folder: Path, file: Path) -> dict[str, Any]:
    """Judges the first output, on the CPU and on the first few samples in the simulator."""
    feeds, reference = read_feeds(case_folder / "eval"), session(case_folder / "model.onnx")
    name, plain = reference.get_outputs()[0].name, ort.SessionOptions()
    # Unfused, the CPU computes what the file says.
    plain.intra_op_num_threads, plain.graph_optimization_level = (
        1,
        ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    )
    expected, got = (
        answers(reference, name, feeds),
        answers(ort.InferenceSession(file, plain, providers=["CPUExecutionProvider"]), name, feeds),
    )
    score: dict[str, Any] = {
        "size": size_of(file) / size_of(case_folder / "model.onnx"),
        "float_nodes": float_nodes(file),
        "cpu_db": sqnr(expected, got),
    }
    if json.loads((case_folder / "case.json").read_text())["task"] == "classify":
        score["agree"] = float(
            np.mean([a.argmax() == b.argmax() for a, b in zip(expected, got, strict=True)])
        )
    score |= {
        "cpu_db_same_samples": sqnr(expected[:SIMULATED], got[:SIMULATED]),
        "loads": False,
        "cpu_nodes": None,
        "simulator_db": None,
    }
    htp()  # A missing package is an error of its own, not a file that fails to load.
    for fallback in (False, True):
        try:
            runner = simulator(file, fallback)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            score["refusal"] = str(error)[-200:]
            continue
        parts = [
            part for part in runner.get_provider_graph_assignment_info() if part.ep_name != PROVIDER
        ]
        left = Counter(node.op_type for part in parts for node in part.get_nodes())
        return score | {
            "loads": not fallback,
            "cpu_nodes": dict(left),
            "simulator_db": sqnr(expected[:SIMULATED], answers(runner, name, feeds[:SIMULATED])),
        }
    return score
