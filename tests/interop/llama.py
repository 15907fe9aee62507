"""Small GGUF models with random weights, and llama.cpp's own programs as the peers."""

import subprocess

import gguf
import numpy as np
import pytest
from support import ROOT

PROGRAMS = ROOT / "build/llama/bin"
CONTEXT = 64
WORDS = [a + b for a in "bdfgklmnprst" for b in "aeiou"]
TEMPLATE = "{% for turn in messages %}{{ turn.content }}{% endfor %}"


def llama(program, *arguments):
    if not PROGRAMS.exists():
        pytest.skip("llama.cpp's programs are absent; see packaging/llama-packages.txt")
    command = [PROGRAMS / f"llama-{program}", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout + done.stderr


def log_odds(model, text, path):
    """Returns the scored tokens, and the log probabilities that llama-perplexity saves for them."""
    flags = ["-f", text, "-c", CONTEXT, "-b", CONTEXT, "-t", 1, "--kl-divergence-base", path]
    llama("perplexity", "-m", model, *flags)
    length, words, windows = np.fromfile(path, np.int32, 3, offset=8)
    tokens = np.fromfile(path, np.int32, windows * length, offset=20).reshape(windows, length)
    row = [("step", "f4"), ("least", "f4"), ("codes", "u2", (words + words % 2,))]
    rows = np.fromfile(path, row, offset=20 + tokens.nbytes)
    odds = rows["least"][:, None] + rows["step"][:, None] * np.float64(rows["codes"][:, :words])
    return tokens[:, length // 2 + 1 :].ravel(), odds - np.log(np.exp(odds).sum(1, keepdims=True))


def judge(original, other, text):
    """llama-perplexity often ends before its log has printed these figures for so small a model."""
    (tokens, before), (_, after) = (
        log_odds(model, text, other.with_suffix(".logits")) for model in (original, other)
    )
    return {
        "kl": (np.exp(before) * (before - after)).sum(1).mean(),
        "top_token_agreement": 100 * (before.argmax(1) == after.argmax(1)).mean(),
        "perplexity_quantized": np.exp(-after[np.arange(len(tokens)), tokens].mean()),
    }


def save_text(path, words=1500, seed=0):
    path.write_text(" ".join(np.random.default_rng(seed).choice(WORDS, words)))
    return path


def add_tokenizer(writer):
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    kinds = [gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256]
    pieces = ["▁", *sorted({f"▁{word[0]}" for word in WORDS}), *(f"▁{word}" for word in WORDS)]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens + pieces)
    writer.add_token_types(kinds + [gguf.TokenType.NORMAL] * len(pieces))
    writer.add_token_scores([0.0] * len(tokens + pieces))
    writer.add_chat_template(TEMPLATE)
    return len(tokens + pieces)


def made_up_tensors(kind, words, width, inner, experts, tied):
    rng, tensors = np.random.default_rng(0), {}
    is_gpt2, head = kind == "gpt2", width // 4

    def matrix(name, *shape, size=1.0, bias=False):
        values = rng.normal(size=shape) * size / shape[-1] ** 0.5
        tensors[f"{name}.weight"] = values.astype(np.float16)
        if bias or (is_gpt2 and name.startswith("blk")):
            tensors[f"{name}.bias"] = np.float32(rng.normal(size=shape[0]) / 4)

    def norm(name, length=width):
        # Uneven channels give the importance and GPTQ something to work with.
        tensors[f"{name}.weight"] = np.float32(rng.lognormal(-0.4, 0.6, length))
        if is_gpt2:
            tensors[f"{name}.bias"] = np.float32(rng.normal(size=length) / 4)

    matrix("token_embd", words, width, size=2)
    if is_gpt2:
        tensors["position_embd.weight"] = np.float32(rng.normal(size=(256, width)) / 8)
    for block in ("blk.0", "blk.1"):
        norm(f"{block}.attn_norm")
        widths = {"qkv": 3 * width} if is_gpt2 else {"q": width, "k": 2 * head, "v": 2 * head}
        for name, rows in widths.items():
            matrix(f"{block}.attn_{name}", rows, width, bias=kind == "qwen2")
        for name in ("q", "k") if kind == "qwen3" else ():
            norm(f"{block}.attn_{name}_norm", head)
        matrix(f"{block}.attn_output", width, width, size=0.3)
        norm(f"{block}.ffn_norm")
        ending, several = ("_exps", [experts]) if experts else ("", [])
        if experts:
            tensors[f"{block}.ffn_gate_inp.weight"] = np.float32(
                rng.normal(size=(experts, width)) / 16
            )
        for name in ("up",) if is_gpt2 else ("gate", "up"):
            matrix(f"{block}.ffn_{name}{ending}", *several, inner, width)
        matrix(f"{block}.ffn_down{ending}", *several, width, inner, size=0.3)
    norm("output_norm")
    if not tied:
        matrix("output", words, width, size=2)
    return tensors


def save_gguf(path, kind="llama", *, width=256, inner=288, experts=0, tied=False, edit=None):
    """The rows of ffn_down are no multiple of 256. `edit` gets the writer and the tensors."""
    writer = gguf.GGUFWriter(path, kind)
    writer.add_block_count(2)
    writer.add_context_length(256)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(inner)
    writer.add_head_count(4)
    if kind == "gpt2":
        writer.add_layer_norm_eps(1e-5)
    else:
        writer.add_head_count_kv(2)
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_rope_freq_base(500)
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(2)
    tensors = made_up_tensors(kind, add_tokenizer(writer), width, inner, experts, tied)
    if edit:
        edit(writer, tensors)
    for name, values in tensors.items():
        writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def tensors_of(path):
    return {each.name: each for each in gguf.GGUFReader(path).tensors}


def values_of(tensor):
    return gguf.dequantize(tensor.data, tensor.tensor_type)
