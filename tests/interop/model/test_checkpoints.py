"""Safetensors checkpoints, as the `safetensors` package writes them."""

import json
import struct

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from support import cli_json, normal, refusal, sqnr

RNG = np.random.default_rng(0)
WEIGHTS = {
    "layers.2.up.weight": normal(RNG, 24, 64) * np.arange(1, 25, dtype=np.float32)[:, None],
    "layers.10.conv.weight": normal(RNG, 8, 4, 3, 3),
    "layers.2.up.bias": normal(RNG, 24),
}
MATRICES = list(WEIGHTS)[:2]


def int8_sqnr(weight):
    rows = weight.astype(np.float32).reshape(len(weight), -1)
    scales = np.abs(rows).max(1, keepdims=True) / 127
    return sqnr(rows, np.round(rows / scales) * scales)


def assert_inspected(path, weights):
    layers = cli_json("layers", path)["layers"]
    assert [(each["weight"], each["channel_axis"]) for each in layers] == [(m, 0) for m in MATRICES]
    for layer in cli_json("inspect", path, "--weights", "int8:channel")["layers"]:
        expected = int8_sqnr(weights[layer["id"]])
        assert layer["weights"][0]["sqnr_db"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_weights_are_inspected_by_their_first_axis(dtype, tmp_path):
    weights = {name: values.astype(dtype) for name, values in WEIGHTS.items()}
    save_file(weights, tmp_path / "model.safetensors")
    assert_inspected(tmp_path / "model.safetensors", weights)


def test_shards_open_by_their_index_or_their_folder(tmp_path):
    places = {name: f"model-{i}.safetensors" for i, name in enumerate(WEIGHTS)}
    for name, place in places.items():
        save_file({name: WEIGHTS[name]}, tmp_path / place)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": places}))
    assert_inspected(index, WEIGHTS)
    assert_inspected(tmp_path, WEIGHTS)
    (tmp_path / "model-1.safetensors").unlink()
    assert "model-1.safetensors" in refusal("layers", index)


def test_a_checkpoint_with_a_gap_is_refused(tmp_path):
    first, second = (f"model-0000{i}-of-00002.safetensors" for i in (1, 2))
    save_file({MATRICES[0]: WEIGHTS[MATRICES[0]]}, tmp_path / first)
    assert "one of 2 shards" in refusal("layers", tmp_path)
    assert len(cli_json("layers", tmp_path / first)["layers"]) == 1
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {MATRICES[0]: first}}))
    assert "lists 1 shard" in refusal("layers", tmp_path)
    index.write_text(json.dumps({"weight_map": {MATRICES[0]: first, MATRICES[1]: second}}))
    save_file({"other": WEIGHTS[MATRICES[1]]}, tmp_path / second)
    assert f"lacks the tensor '{MATRICES[1]}'" in refusal("layers", tmp_path)


@pytest.mark.parametrize("has_biases", [False, True])
def test_a_conv1d_has_its_outputs_on_the_second_axis(has_biases, tmp_path):
    """The encoder gives GPT-2's names to Linear layers, as GPTBigCode and nanoGPT do."""
    outputs = {"attn.c_attn": 48, "attn.c_proj": 16, "mlp.c_fc": 64, "adapter": 8}
    tensors, expected = {}, {}
    for stack in ("encoder.h", "decoder.transformer.h"):
        for part, count in outputs.items():
            name = f"{stack}.0.{part}"
            rows = normal(RNG, count, 16) * np.exp(normal(RNG, count, 1))
            is_conv1d = stack != "encoder.h" and part != "adapter"
            tensors[f"{name}.weight"] = rows.T.copy() if is_conv1d else rows
            tensors |= {f"{name}.bias": normal(RNG, count)} if has_biases else {}
            expected[f"{name}.weight"] = int8_sqnr(rows)
    save_file(tensors, tmp_path / "model.safetensors")
    layers = cli_json("inspect", tmp_path, "--weights", "int8:channel")["layers"]
    said = {layer["id"]: layer["weights"][0]["sqnr_db"] for layer in layers}
    assert said == pytest.approx(expected, abs=0.01)


def test_a_header_that_is_not_padded(tmp_path):
    path = tmp_path / "old.safetensors"
    save_file(WEIGHTS, path)
    content = path.read_bytes()
    (length,) = struct.unpack("<Q", content[:8])
    header, values = content[8 : 8 + length] + b" ", content[8 + length :]
    path.write_bytes(struct.pack("<Q", len(header)) + header + values)
    assert_inspected(path, WEIGHTS)


def test_what_needs_a_graph_is_refused_with_the_reason(tmp_path, out):
    path = tmp_path / "model.safetensors"
    save_file(WEIGHTS | {"codes": np.zeros((4, 4), np.int8)}, path)
    assert cli_json("layers", path)["skipped"][0]["id"] == "codes"
    for command in (["quantize", "-o", out], ["profile"], ["inspect", "--data", "random"]):
        assert "no graph" in refusal(*command, path)
    assert not out.exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-100], "cut short"),
        (lambda content: b"\xff" * 8 + content[8:], "claims"),
        (lambda content: content.replace(b'"shape":[24,64]', b'"shape":[25,64]'), "offsets"),
        (lambda content: content.replace(b'"dtype"', b'"dtype '), "not JSON"),
        (lambda content: b"", "header"),
    ],
)
def test_a_damaged_file_is_refused(damage, cause, tmp_path):
    path = tmp_path / "model.safetensors"
    save_file(WEIGHTS, path)
    path.write_bytes(damage(path.read_bytes()))
    assert cause in refusal("layers", path)
