"""Harm, Auto and the audit of GGUF files, against llama.cpp's own programs."""

import os
import resource

import numpy as np
import pytest
from llama import CONTEXT, judge, llama, save_gguf, save_text, tensors_of, values_of
from support import cli, cli_json, refusal, sqnr


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_gguf(tmp_path_factory.mktemp("gguf") / "model.gguf")


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return save_text(tmp_path_factory.mktemp("text") / "text.txt")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.gguf"


def on(text):
    return ["--data", text, "--context", CONTEXT]


def test_the_audit_has_the_figures_of_llama_perplexity(model, text, out):
    llama("quantize", model, out, "Q4_K_M")
    result, expected = cli_json("compare", model, out, *on(text)), judge(model, out, text)
    assert result["task"]["kl"] == pytest.approx(expected["kl"], rel=0.03)
    assert result["task"]["perplexity_quantized"] == pytest.approx(
        expected["perplexity_quantized"], rel=0.005
    )
    assert result["task"]["top_token_agreement"] == pytest.approx(
        expected["top_token_agreement"], abs=1.5
    )
    before, after = tensors_of(model), tensors_of(out)
    for layer in result["layers"]:
        tensor = after[layer["id"]]
        assert layer["weights"]["scheme"] == tensor.tensor_type.name.lower()
        assert layer["weights"]["sqnr_db"] == pytest.approx(
            sqnr(values_of(before[layer["id"]]), values_of(tensor)), abs=0.01
        )
    assert sum(x["predicted_kl"] for x in result["layers"]) == pytest.approx(
        expected["kl"], rel=0.3
    )


def test_a_file_of_another_model_is_refused(model, text, out):
    assert "architecture" in refusal("compare", model, save_gguf(out, "qwen2"), *on(text))
    assert "[320, 256]" in refusal("compare", model, save_gguf(out, inner=320), *on(text))


def with_long_rope(writer, tensors):
    tensors["rope_freqs.weight"] = np.float32(np.linspace(1, 8, 32))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("llama", {}),
        ("llama", {"tied": True, "edit": with_long_rope}),
        ("qwen2", {}),
        ("qwen3", {"tied": True}),
        ("gpt2", {"tied": True}),
    ],
)
def test_each_architecture_has_gradients_that_predict_llama_cpp(kind, options, text, tmp_path, out):
    model = save_gguf(tmp_path / "m.gguf", kind, **options)
    harm = cli_json("harm", model, *on(text), "--weights", "q5_0")
    assert harm["not_predicted"] == []
    cli("quantize", model, "-o", out, *on(text), "--weights", "q5_0", "--no-verify")
    # The prediction covers a window's first half too, whose tokens average over less noise.
    assert 0.75 < harm["task"]["kl"] / judge(model, out, text)["kl"] < 1.6


def with_yarn(writer, tensors):
    writer.add_string("llama.rope.scaling.type", "yarn")
    writer.add_rope_scaling_factor(4)
    writer.add_rope_scaling_orig_ctx_len(64)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"experts": 4}, "experts"), ({"edit": with_yarn}, "llama.cpp's logits")],
)
def test_without_a_graph_trials_take_over_and_say_so(options, reason, text, tmp_path, out):
    model = save_gguf(tmp_path / "m.gguf", **options)
    harm = cli_json("harm", model, *on(text), "--weights", "q4_0")
    assert reason in harm["not_predicted"][0]["reason"]
    cli("quantize", model, "-o", out, *on(text), "--weights", "q4_0", "--no-verify")
    assert 0.5 < harm["task"]["kl"] / judge(model, out, text)["kl"] < 2
    size = out.stat().st_size * 11 // 10
    search = cli_json("quantize", model, "-o", out, *on(text), "--auto", "--max-size", size)["auto"]
    assert "trials" in search["explanation"]
    assert out.stat().st_size <= size
    assert "GPTQ" in refusal(
        "quantize", model, "-o", out, *on(text), "--weights", "q4_0", "--recover", "gptq"
    )


@pytest.mark.parametrize(
    "name",
    ["q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_xs"],
)
def test_gptq_lowers_the_divergence_in_every_type_with_codes(model, name, text, tmp_path, out):
    plain = tmp_path / "plain.gguf"
    cli("quantize", model, "-o", plain, *on(text), "--weights", name, "--no-verify")
    cli(
        "quantize",
        model,
        "-o",
        out,
        *on(text),
        "--weights",
        name,
        "--recover",
        "gptq",
        "--no-verify",
    )
    assert out.stat().st_size == plain.stat().st_size
    other = save_text(tmp_path / "other.txt", seed=1)
    assert judge(model, out, other)["kl"] < 0.9 * judge(model, plain, other)["kl"]


def test_auto_beats_the_preset_at_its_size(model, text, tmp_path, out):
    preset, matrix, other = (
        tmp_path / "preset.gguf",
        tmp_path / "imatrix.gguf",
        tmp_path / "other.txt",
    )
    llama("imatrix", "-m", model, "-f", text, "-c", CONTEXT, "-b", CONTEXT, "-t", 1, "-o", matrix)
    llama("quantize", "--imatrix", matrix, model, preset, "Q4_K_M")
    size, recipe = preset.stat().st_size, tmp_path / "recipe.json"
    result = cli_json(
        "quantize",
        model,
        "-o",
        out,
        *on(text),
        "--auto",
        "--max-size",
        size,
        "--save-recipe",
        recipe,
    )
    assert 0.98 * size < result["output_bytes"] == out.stat().st_size <= size
    assert result["sampling"] == "held_out"
    kl = judge(model, out, save_text(other, seed=1))["kl"]
    assert kl < 0.8 * judge(model, preset, other)["kl"]
    assert result["task"]["kl"] == pytest.approx(kl, rel=0.25)
    cli("quantize", model, "-o", preset, *on(text), "--recipe", recipe)
    assert preset.read_bytes() == out.read_bytes()


def test_llama_quantize_makes_the_same_tensors_from_the_matrix_and_the_types(
    model, text, tmp_path, out
):
    matrix, types, peer = (tmp_path / name for name in ("imatrix.gguf", "types.txt", "peer.gguf"))
    flags = ["--auto", "--max-size", "750kB", "--recover", "none"]
    cli(
        "quantize",
        model,
        "-o",
        out,
        *on(text),
        *flags,
        "--save-imatrix",
        matrix,
        "--save-tensor-types",
        types,
    )
    llama("quantize", "--imatrix", matrix, "--tensor-type-file", types, model, peer, "Q8_0")
    ours = tensors_of(out)
    assert len({each.tensor_type for each in ours.values()}) > 3
    for name, tensor in tensors_of(peer).items():
        assert tensor.tensor_type == ours[name].tensor_type, name
        assert tensor.data.tobytes() == ours[name].data.tobytes(), name


def test_the_sensitivity_is_measured_once_for_a_model_and_a_text(model, text, tmp_path):
    def harm(data):
        return cli_json(
            "harm", model, *on(data), env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        )

    first = harm(text)
    (kept,) = (tmp_path / "quantscope").iterdir()
    written = kept.stat().st_mtime_ns
    assert harm(text) == first
    assert kept.stat().st_mtime_ns == written
    kept.write_bytes(kept.read_bytes()[:-8] + bytes(7) + b"\x40")
    assert harm(text) == first
    assert harm(save_text(tmp_path / "other.txt", seed=1))["task"] != first["task"]


def test_a_model_that_the_memory_cannot_hold_is_refused_with_the_figure(text, tmp_path, out):
    def widen(writer, tensors):
        for name in ("blk.0.ffn_up", "blk.0.ffn_gate", "blk.1.ffn_up", "blk.1.ffn_gate"):
            tensors[f"{name}.weight"] = np.zeros((40_000, 256), np.float16)
        for name in ("blk.0.ffn_down", "blk.1.ffn_down"):
            tensors[f"{name}.weight"] = np.zeros((256, 40_000), np.float16)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000,) * 2)

    model = save_gguf(tmp_path / "m.gguf", edit=widen)
    flags = ["--auto", "--max-size", "40MB"]
    message = cli("quantize", model, "-o", out, *on(text), *flags, expect=2, preexec_fn=cap).stderr
    assert "about 620" in message  # 62 million weights at 10 bytes each


def test_what_needs_activations_or_arrays_is_refused(model, text, tmp_path, out):
    assert "harm" in refusal("diagnose", model, *on(text))
    assert "reads text" in refusal("harm", model, "--data", "random")
    assert "only gptq" in refusal(
        "quantize", model, "-o", out, *on(text), "--weights", "q4_0", "--recover", "bias"
    )
    cli("report", model, "-o", tmp_path / "report.html", *on(text), "--weights", "q4_k")
    assert "blk.1.ffn_down.weight" in (tmp_path / "report.html").read_text()
