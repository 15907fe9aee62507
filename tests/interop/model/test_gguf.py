"""Reading and writing GGUF files, against the gguf package and llama-quantize."""

import resource
import struct

import gguf
import numpy as np
import pytest
from llama import TEMPLATE, llama, save_gguf, tensors_of, values_of
from support import SAMPLE, cli, cli_json, refusal, sqnr

TYPES = [
    each["scheme"]
    for row in cli_json("targets")["capabilities"]
    for each in row["weights"]
    if row["target"] == "gguf"
]
UP = "blk.0.ffn_up.weight"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_gguf(tmp_path_factory.mktemp("gguf") / "model.gguf")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.gguf"


def test_the_layers_are_the_tensors_that_llama_quantize_rounds(tmp_path, out):
    model = save_gguf(tmp_path / "m.gguf", experts=4)
    llama("quantize", model, out, "Q8_0")
    rounded = {name: x for name, x in tensors_of(out).items() if x.tensor_type.name == "Q8_0"}
    layers = cli_json("layers", model)["layers"]
    assert {x["weight"]: x["shape"] for x in layers} == {
        name: x.shape[::-1].tolist() for name, x in rounded.items()
    }


@pytest.mark.parametrize("name", sorted(set(TYPES) - {"q1_0", "iq1_s", "iq1_m", "iq2_s"}))
def test_each_type_is_written_as_it_was_inspected(model, name, out):
    """The gguf package cannot decode q1_0, and ggml takes 10 to 20 seconds to set up three more."""
    seen = cli_json("inspect", model, "--layer", UP, "--weights", name)["layers"][0]["weights"][0]
    result = cli_json("quantize", model, "-o", out, "--weights", name, "--only", UP)
    before, after = tensors_of(model)[UP], tensors_of(out)[UP]
    assert after.tensor_type.name.lower() == name
    assert result["output_bytes"] == out.stat().st_size
    if name not in ("f16", "mxfp4", "nvfp4"):
        assert seen["sqnr_db"] == pytest.approx(sqnr(values_of(before), values_of(after)), abs=0.01)
        assert seen["bits_per_element"] == pytest.approx(8 * after.n_bytes / after.n_elements)


@pytest.mark.parametrize("name", ["Q4_0", "Q4_K", "Q5_K", "Q6_K", "IQ4_XS"])
def test_without_data_the_bytes_are_those_of_llama_quantize(model, name, tmp_path, out):
    llama("quantize", "--tensor-type", f"weight={name}", model, tmp_path / "peer.gguf", "Q8_0")
    cli("quantize", model, "-o", out, "--weights", name)
    ours, theirs = tensors_of(out), tensors_of(tmp_path / "peer.gguf")
    assert ours.keys() == theirs.keys()
    for key, tensor in theirs.items():
        assert ours[key].tensor_type == tensor.tensor_type, key
        assert ours[key].data.tobytes() == tensor.data.tobytes(), key


def test_all_metadata_is_kept(model, out):
    cli("quantize", model, "-o", out, allocate=True)
    before, after = (
        {key: field.contents() for key, field in gguf.GGUFReader(x).fields.items()}
        for x in (model, out)
    )
    assert after.pop("general.file_type") == gguf.LlamaFileType.MOSTLY_Q8_0
    assert after.pop("general.quantization_version") == gguf.GGML_QUANT_VERSION
    assert after | {"GGUF.kv_count": 0} == before | {"GGUF.kv_count": 0}
    assert after["tokenizer.chat_template"] == TEMPLATE


def test_a_type_that_the_rows_do_not_allow_is_named(model):
    down = "blk.0.ffn_down.weight"
    seen = cli_json("inspect", model, "--layer", down, "--weights", "q4_k")["layers"][0]
    assert "rows of 288" in seen["weights"][0]["reason"]


def test_a_quantized_file_shows_its_codes_and_scales(model, out):
    llama("quantize", "--pure", model, out, "Q4_0")
    blocks = tensors_of(out)[UP].data.reshape(-1, 18)
    scales = np.abs(blocks[:, :2].copy().view(np.float16))
    codes = np.concatenate([blocks[:, 2:] & 15, blocks[:, 2:] >> 4])
    (layer,) = cli_json("inspect", out, "--layer", UP)["layers"]
    assert (layer["scheme"], layer["scales"], layer["weight_bytes"]) == (
        "q4_0",
        len(scales),
        blocks.size,
    )
    assert (layer["scale_min"], layer["scale_max"]) == pytest.approx(
        (scales.min(), scales.max()), rel=1e-3
    )
    assert layer["at_limits"] == pytest.approx(100 * np.isin(codes, [0, 15]).mean())
    (listed,) = (x for x in cli_json("layers", out)["layers"] if x["id"] == UP)
    assert listed["sampled"]
    assert listed["at_limits"] == pytest.approx(layer["at_limits"], abs=1)


def test_a_split_file_is_one_model(model, tmp_path, out):
    llama("gguf-split", "--split", "--split-max-tensors", 8, model, tmp_path / "part")
    shards = sorted(tmp_path.glob("part-*"))
    assert cli_json("layers", shards[1])["layers"] == cli_json("layers", model)["layers"]
    assert cli_json("layers", tmp_path)["layers"] == cli_json("layers", model)["layers"]
    cli("quantize", shards[0], "-o", out, "--weights", "q4_0")
    cli("quantize", model, "-o", tmp_path / "whole.gguf", "--weights", "q4_0")
    assert out.read_bytes() == (tmp_path / "whole.gguf").read_bytes()
    shards[-1].unlink()
    assert shards[-1].name in refusal("layers", shards[0])


def test_quantizing_twice_must_be_asked_for(model, tmp_path, out):
    cli("quantize", model, "-o", tmp_path / "q8.gguf", "--weights", "q8_0")
    again = ["quantize", tmp_path / "q8.gguf", "-o", out, "--weights", "q4_0"]
    assert "--requantize" in refusal(*again)
    assert not out.exists()
    cli(*again, "--requantize")
    assert 19 < sqnr(*(values_of(tensors_of(x)[UP]) for x in (model, out))) < 23


def damaged(data, how):
    place = (
        data.index(UP.encode()) + len(UP) + 4
    )  # Its two lengths, its type and its offset follow.
    huge = struct.pack("<Q", 2**40)
    start, new = {
        "tensor count": (8, huge),
        "key count": (16, huge),
        "key length": (24, huge),
        "array length": (data.index(b"tokenizer.ggml.tokens") + 21 + 8, struct.pack("<Q", 2**29)),
        "shape": (place + 8, huge),
        "type": (place + 16, struct.pack("<I", 77)),
        "offset": (place + 20, huge),
        "version": (4, struct.pack("<I", 9)),
        "magic": (0, b"GGML"),
    }[how]
    return data[:start] + new + data[start + len(new) :]


@pytest.mark.parametrize(
    "how",
    [
        0,
        20,
        3000,
        -1000,
        "tensor count",
        "key count",
        "key length",
        "array length",
        "shape",
        "type",
        "offset",
        "version",
        "magic",
    ],
)
def test_a_cut_or_lying_file_gets_one_message_under_a_memory_cap(model, how, out):
    data = model.read_bytes()
    out.write_bytes(data[:how] if isinstance(how, int) else damaged(data, how))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000,) * 2)

    (message,) = cli("layers", out, expect=2, preexec_fn=cap, timeout=60).stderr.splitlines()
    assert out.name in message
    assert how != "type" or "type 77" in message


def test_nan_in_a_weight_is_refused_by_name(tmp_path, out):
    model = save_gguf(tmp_path / "m.gguf", edit=lambda _, tensors: tensors[UP].put(5, np.nan))
    assert UP in refusal("quantize", model, "-o", out, "--weights", "q4_k")
    assert not out.exists()


def test_the_two_kinds_of_model_are_not_mixed(model, tmp_path, out):
    onnx = ["quantize", SAMPLE / "model.onnx", "-o"]
    assert "q8_0" in refusal("quantize", model, "-o", out, "--weights", "int8")
    assert "'gguf'" in refusal("quantize", model, "-o", out, "--target", "ort")
    assert "a GGUF file" in refusal(
        "quantize", model, "-o", tmp_path / "x.onnx", "--weights", "q4_0"
    )
    assert "an ONNX file" in refusal(*onnx, out)
    assert "no q4_0 weights" in refusal(*onnx, tmp_path / "x.onnx", "--weights", "q4_0")
    assert "only a GGUF file" in refusal(*onnx, tmp_path / "x.onnx", "--target", "gguf")
