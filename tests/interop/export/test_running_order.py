"""ONNX Runtime holds one dequantized weight at a time, and not the whole model's."""

import json
from pathlib import Path

import onnxruntime as ort
import pytest
from chains import noise, save_arrays, save_chain
from support import cli

LAYERS, WIDTH = 4, 32


@pytest.mark.parametrize("activations", ["none", "uint16"])
def test_each_weight_is_dequantized_just_before_its_layer(tmp_path, out, activations):
    model = save_chain(tmp_path / "m.onnx", *(noise(i, WIDTH, WIDTH) for i in range(LAYERS)))
    data = save_arrays(tmp_path / "x.npz", x=noise(9, 8, WIDTH))
    cli("quantize", model, "-o", out, "--data", data, "--form", "qdq", "--activations", activations)

    options = ort.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(tmp_path / "profile")
    session = ort.InferenceSession(out, options)
    session.run(None, {"x": noise(9, 1, WIDTH)})
    events = json.loads(Path(session.end_profiling()).read_text())
    steps = [
        kernel["op_name"]
        for kernel in (event["args"] for event in events if event["cat"] == "Node")
        if kernel["op_name"] == "MatMul"
        or kernel["output_type_shape"] == [{"float": [WIDTH, WIDTH]}]
    ]
    assert steps == ["DequantizeLinear", "MatMul"] * LAYERS
