"""A folder with an encoder and a decoder is one model, and its export is a folder."""

import json
import shutil
import wave
from collections import Counter

import numpy as np
import onnx
import pytest
import seq2seq
from onnx import numpy_helper
from seq2seq import Search, judge, save_folder, save_prompts
from support import cli, cli_json, refusal

FOUR_BITS = ["--form", "nbits", "--weights", "uint4:block32", "--activations", "dynamic"]


@pytest.fixture
def model(tmp_path):
    return save_folder(tmp_path / "model")


@pytest.fixture
def prompts(tmp_path):
    return tmp_path / "prompts.txt", save_prompts(tmp_path / "prompts.txt")


def files_in(folder):
    return {str(x.relative_to(folder)): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


@pytest.mark.parametrize("layout", ["merged", "three", "uncached"])
def test_a_weight_that_branches_or_files_share_is_one_layer(tmp_path, layout):
    layers = cli_json("layers", save_folder(tmp_path / "model", layout))["layers"]
    parts = {each["weight"]: each["part"] for each in layers if each["weight"]}
    assert len(parts) == sum(bool(each["weight"]) for each in layers)
    assert [name for name, part in parts.items() if part == "encoder"] == ["mix"]
    assert len(parts) == len(seq2seq.MATRICES[1:]) + 3  # Two tables and the head.


@pytest.mark.parametrize(
    ("layout", "under", "flags"),
    [
        ("merged", "", FOUR_BITS),
        ("merged", "onnx", ["--form", "qdq"]),
        ("merged", "", ["--form", "storage", "--weights", "int4:block32", "--activations", "none"]),
        (
            "merged",
            "",
            ["--form", "qoperator", "--activations", "dynamic", "--recover", "smooth,rotate,gptq"],
        ),
        ("three", "", FOUR_BITS),
        ("uncached", "", FOUR_BITS),
    ],
)
def test_the_figures_are_those_of_generating_with_the_files(
    tmp_path, prompts, layout, under, flags
):
    model, out = save_folder(tmp_path / "model", layout, under=under), tmp_path / "out"
    (text, feeds), other = prompts, tmp_path / "calibration.txt"
    save_prompts(other, 40)
    result = cli_json("quantize", model, "-o", out, "--data", other, "--eval-data", text, *flags)
    assert files_in(out).keys() == files_in(model).keys()
    kl, same = judge(Search(model), Search(out), feeds)
    assert 0 < kl < 1
    assert result["task"]["kind"] == "generation"
    assert result["task"]["kl"] == pytest.approx(kl, rel=0.02)
    assert result["task"]["same_outputs"] == pytest.approx(same)
    assert result["output_bytes"] == sum(x.stat().st_size for x in out.rglob("*.onnx"))
    for path in out.rglob("*.onnx"):
        onnx.checker.check_model(path)
        before, after = (onnx.load(x).graph for x in (model / path.relative_to(out), path))
        assert (after.input, after.output) == (before.input, before.output)


def test_an_export_that_stays_float_computes_the_same(model, prompts, tmp_path):
    cli("quantize", model, "-o", tmp_path / "out", "--weights", "none", "--activations", "none")
    assert judge(Search(model), Search(tmp_path / "out"), prompts[1]) == pytest.approx(
        (0, 100), abs=1e-9
    )


def test_float16_keeps_the_interface(model, prompts, tmp_path):
    flags = ["--weights", "none", "--activations", "none", "--float-type", "float16"]
    result = cli_json("quantize", model, "-o", tmp_path / "out", "--data", prompts[0], *flags)
    assert judge(Search(model), Search(tmp_path / "out"), prompts[1])[0] < 1e-3
    assert result["output_bytes"] < 0.6 * result["input_bytes"]


def test_both_branches_read_one_copy_of_each_weight(model, tmp_path):
    cli(
        "quantize", model, "-o", tmp_path / "out", "--form", "qoperator", "--activations", "dynamic"
    )
    graph = onnx.load(tmp_path / "out/decoder_model_merged.onnx").graph
    branches = [each.g for each in graph.node[-1].attribute]
    stored = [numpy_helper.to_array(x) for each in (graph, *branches) for x in each.initializer]
    codes = [x.tobytes() for x in stored if x.shape == (seq2seq.WIDTH,) * 2]
    assert len(codes) == len(set(codes)) == len(seq2seq.MATRICES[2:])


def test_the_prediction_covers_both_parts(model, prompts, tmp_path):
    harm = cli_json("harm", model, "--data", prompts[0], *FOUR_BITS)
    cli("quantize", model, "-o", tmp_path / "out", *FOUR_BITS)
    kl = judge(Search(model), Search(tmp_path / "out"), prompts[1])[0]
    assert kl / 2 < harm["task"]["kl"] < kl * 2
    parts = {each["layer"].split("/")[0] for each in harm["quantizers"] if each["share"] > 0}
    assert parts == {"encoder", "decoder"}
    assert harm["not_predicted"] == []


def test_auto_meets_a_goal_by_generation(model, prompts, tmp_path):
    flags = ["--data", prompts[0], "--auto", "--max-kl", 0.01]
    result = cli_json("quantize", model, "-o", tmp_path / "out", *flags)
    assert judge(Search(model), Search(tmp_path / "out"), prompts[1])[0] <= 0.01
    assert result["output_bytes"] < result["input_bytes"] / 2


def test_the_profile_has_the_layers_of_both_parts(model, prompts):
    nodes = cli_json("profile", model, "--data", prompts[0], *FOUR_BITS)["nodes"]
    kernels = {each["id"]: each["kernel"] for each in nodes}
    for layer in ("encoder/layers.0/mix/MatMul", "decoder/layers.0/up/MatMul"):
        assert kernels[layer] == "MatMulNBits"


def test_forced_and_suppressed_tokens_are_honoured(tmp_path, prompts):
    plain = Search(save_folder(tmp_path / "plain"))
    answers = [plain.run(feed, (seq2seq.START, 9))[0] for feed in prompts[1]]
    usual = [token for token, _ in Counter(x for each in answers for x in each).most_common(3)]
    first = sorted({each[0] for each in answers})
    settings = {"suppress_tokens": usual, "begin_suppress_tokens": first, "forced_bos_token_id": 9}
    model, out = save_folder(tmp_path / "model", **settings), tmp_path / "out"
    task = cli_json("quantize", model, "-o", out, "--data", prompts[0], *FOUR_BITS)["task"]
    searches = (Search(each, usual, first) for each in (model, out))
    expected = judge(*searches, prompts[1], (seq2seq.START, 9))
    assert (task["kl"], task["same_outputs"]) == pytest.approx(expected, rel=0.02)


def test_speech_gets_a_word_error_rate_against_its_transcripts(tmp_path):
    model, data = save_folder(tmp_path / "model", hears=True, language="de"), tmp_path / "data"
    data.mkdir()
    with wave.open(str(data / "silence.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(32000))
    # Silence has the least power, 1e-10, in every bin, and Whisper takes (log10 + 4) / 4 of it.
    feed = {"input_features": np.full((1, seq2seq.MELS, 3000), -1.5, np.float32)}
    prompt = (seq2seq.START, seq2seq.GERMAN, seq2seq.TRANSCRIBE, seq2seq.PLAIN)
    words = [f"w{token}" for token in Search(model).run(feed, prompt)[0]]
    said = " ".join(["other", *words[1:]])
    (data / "metadata.csv").write_text(f"file_name,transcription\nsilence.wav,{said}\n")
    task = cli_json("compare", model, shutil.copytree(model, tmp_path / "copy"), "--data", data)[
        "task"
    ]
    assert task["word_error_rate"] == 0
    assert task["word_error_rate_float"] == pytest.approx(100 / len(words))


def test_damage_in_the_cached_steps_alone_is_found(tmp_path, prompts):
    model = save_folder(tmp_path / "model", "three")
    broken = seq2seq.copy_with_wrong_steps(model, tmp_path / "broken")
    result = cli_json("compare", model, broken, "--data", prompts[0])
    assert result["task"]["kl"] == pytest.approx(
        judge(Search(model), Search(broken), prompts[1])[0], rel=0.02
    )
    assert result["verdict"]["grade"] == "poor"


def test_a_variant_beside_the_parts_is_no_part_and_can_be_audited(model, prompts, tmp_path):
    before = cli_json("layers", model)["layers"]
    own = cli_json("quantize", model, "-o", tmp_path / "out", "--data", prompts[0], *FOUR_BITS)
    for path in (tmp_path / "out").glob("*.onnx"):
        shutil.copy(path, model / f"{path.stem}_q4.onnx")
    assert cli_json("layers", model)["layers"] == before
    audit = cli_json("compare", model, model / "encoder_model_q4.onnx", "--data", prompts[0])
    assert audit["task"] == own["task"]
    schemes = {
        each["id"]: each["scheme"] for each in cli_json("layers", tmp_path / "out")["layers"]
    }
    assert schemes["decoder/layers.0/up/MatMul"].startswith("uint4:block32")


def test_an_export_replaces_an_earlier_one_and_nothing_else(model, tmp_path):
    out = tmp_path / "out"
    cli("quantize", model, "-o", out, "--form", "storage")
    earlier = files_in(out)
    cli("quantize", model, "-o", out, *FOUR_BITS)
    assert files_in(out).keys() == earlier.keys()
    assert files_in(out) != earlier
    (out / "notes.txt").write_text("mine")
    kept, source = files_in(out), files_in(model)
    assert "'notes.txt' in it would be lost" in refusal("quantize", model, "-o", out)
    assert "holds the input" in refusal("quantize", model, "-o", model)
    assert "is a folder" in refusal("quantize", model, "-o", tmp_path / "out.onnx")
    assert (files_in(out), files_in(model)) == (kept, source)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["model", "out"]


def test_what_cannot_generate_is_named(model, prompts, tmp_path):
    assert "fixed shapes" in refusal(
        "quantize", model, "-o", tmp_path / "out", "--shape", "input_ids=1x8"
    )
    (model / "generation_config.json").unlink()
    assert "decoder_start_token_id" in refusal("harm", model, "--data", prompts[0])
    shutil.copy(model / "encoder_model.onnx", model / "decoder_model_merged.onnx")
    assert "no input 'encoder_hidden_states'" in refusal("layers", model)


def test_a_checkpoint_is_told_the_command_that_exports_it(tmp_path):
    header = json.dumps({"fc.weight": {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]}})
    (tmp_path / "model.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header.encode() + bytes(16)
    )
    (tmp_path / "config.json").write_text('{"architectures": ["T5ForConditionalGeneration"]}')
    assert len(cli_json("layers", tmp_path)["layers"]) == 1
    command = f"optimum-cli export onnx --model '{tmp_path}' --task text2text-generation-with-past"
    assert command in refusal("quantize", tmp_path, "-o", tmp_path / "out.onnx")
