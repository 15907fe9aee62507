"""Makes a GGUF model and llama.cpp's presets of it, and has llama.cpp judge any file."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from cases import SHARED

Array = np.ndarray
CONTEXT, CALIB_CHUNKS, EVAL_CHUNKS = 256, 24, 12
PRESETS = ("Q4_0", "IQ4_NL", "Q4_K_M", "Q5_K_M")
ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "gpt2": gguf.MODEL_ARCH.GPT2}


def llama(program: str, *arguments: object) -> str:
    done = subprocess.run(
        [f"llama-{program}", *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise RuntimeError(f"llama-{program} ended with {done.returncode}: {done.stderr[-1500:]}")
    return done.stdout + done.stderr


def over_text(program: str, model: Path, text: Path, chunks: int, *more: object) -> str:
    return llama(
        program,
        "-m",
        model,
        "-f",
        text,
        "-c",
        CONTEXT,
        "-b",
        CONTEXT,
        "--chunks",
        chunks,
        "-t",
        1,
        *more,
    )


def loaded(model_id: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    return AutoModelForCausalLM.from_pretrained(
        model_id, dtype=torch.float32
    ).eval(), AutoTokenizer.from_pretrained(model_id)


def gguf_names(model: Any) -> dict[str, str]:
    """Maps each parameter's name to its name in GGUF. A tied output head is left out, as llama.cpp
    reuses the table.
    """
    names = gguf.get_tensor_name_map(
        ARCHITECTURES[model.config.model_type], model.config.num_hidden_layers
    )
    return {
        key: names.get_name(key, try_suffixes=(".weight", ".bias")) or key
        for key, _ in model.named_parameters()
    }


def row_order(name: str, rows: int, config: Any) -> Array:
    """llama.cpp rotates neighbouring channels of a head, where transformers rotates the head's two
    halves.
    """
    heads = {
        "attn_q": config.num_attention_heads,
        "attn_k": getattr(config, "num_key_value_heads", 0),
    }.get(name.split(".")[-2])
    return (
        np.arange(rows).reshape(heads, 2, -1).swapaxes(1, 2).ravel() if heads else np.arange(rows)
    )


def is_transposed(name: str, config: Any) -> bool:
    """GPT-2 stores a layer's weight with one column an output channel."""
    return config.model_type == "gpt2" and name.startswith("blk.")


def convert(model: Any, tokenizer: Any, out: Path) -> None:
    """Covers Llama without rope scaling and GPT-2, each with a byte-level BPE that splits text as
    SmolLM's or GPT-2's does.
    """
    config, is_llama = model.config, model.config.model_type == "llama"
    writer = gguf.GGUFWriter(out, config.model_type)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_feed_forward_length(
        config.intermediate_size if is_llama else config.n_inner or 4 * config.hidden_size
    )
    if is_llama:
        writer.add_head_count_kv(config.num_key_value_heads)
        writer.add_layer_norm_rms_eps(config.rms_norm_eps)
        writer.add_rope_dimension_count(config.hidden_size // config.num_attention_heads)
        writer.add_rope_freq_base(
            getattr(config, "rope_theta", None) or config.rope_parameters["rope_theta"]
        )
    else:
        writer.add_layer_norm_eps(config.layer_norm_epsilon)

    described = json.loads(tokenizer.backend_tokenizer.to_str())
    special = {token["id"] for token in described["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm" if is_llama else "gpt-2")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(range(config.vocab_size))))
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL
            for i in range(config.vocab_size)
        ]
    )
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in described["model"]["merges"]]
    )
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)

    for key, name in gguf_names(model).items():
        values = model.get_parameter(key).detach().numpy()
        if values.ndim == 2 and name != "position_embd.weight":
            values = values.T if is_transposed(name, config) else values
            values = values[row_order(name, len(values), config)].astype(np.float16)
        writer.add_tensor(name, np.ascontiguousarray(values))
    save(writer)


def save(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def chunks_of(tokenizer: Any, text: Path, count: int) -> Any:
    return (
        tokenizer(text.read_text(), return_tensors="pt", verbose=False)
        .input_ids[0, : count * CONTEXT]
        .reshape(count, 1, CONTEXT)
    )


def prepare(model_id: str, folder: Path) -> dict[str, float]:
    """Writes model-f16.gguf, calib.txt, eval.txt and the reference logits. Fails unless llama.cpp's
    perplexity is PyTorch's.
    """
    import torch

    folder.mkdir(parents=True, exist_ok=True)
    text = (SHARED / "data/wikitext2.txt").read_text()
    (folder / "calib.txt").write_text(text[:32000])
    (folder / "eval.txt").write_text(text[120000:140000])
    model, tokenizer = loaded(model_id)
    convert(model, tokenizer, folder / "model-f16.gguf")
    log = over_text(
        "perplexity",
        folder / "model-f16.gguf",
        folder / "eval.txt",
        EVAL_CHUNKS,
        "--kl-divergence-base",
        folder / "logits.part",
    )
    half, compared = (
        CONTEXT // 2,
        2,
    )  # llama-perplexity scores the second half of each chunk, and prints a running figure.
    with torch.no_grad():
        losses = [
            torch.nn.functional.cross_entropy(model(ids).logits[0, half:-1], ids[0, half + 1 :])
            for ids in chunks_of(tokenizer, folder / "eval.txt", compared)
        ]
    found = {
        "pytorch": float(torch.stack(losses).mean().exp()),
        "llama.cpp": float(re.findall(rf"\[{compared}\]([\d.]+)", log)[0]),
    }
    if abs(found["llama.cpp"] / found["pytorch"] - 1) > 0.005:
        raise RuntimeError(f"The converted model's perplexity differs from the original's: {found}")
    (folder / "logits.part").rename(folder / "logits.bin")
    return found


def presets(folder: Path, names: Sequence[str] = PRESETS) -> dict[str, Path]:
    """Makes llama-quantize's presets with an importance matrix from calib.txt. Files that exist are
    kept.
    """
    source, imatrix, files = (
        folder / "model-f16.gguf",
        folder / "imatrix.gguf",
        {name: folder / f"{name}.gguf" for name in names},
    )
    if not imatrix.exists():
        over_text(
            "imatrix",
            source,
            folder / "calib.txt",
            CALIB_CHUNKS,
            "--no-ppl",
            "--output-frequency",
            CALIB_CHUNKS,
            "-o",
            imatrix,
        )
    for name, file in files.items():
        if not file.exists():
            llama("quantize", "--imatrix", imatrix, source, folder / "preset.part", name, 1)
            (folder / "preset.part").rename(file)
    return files


def judge(folder: Path, file: Path, integer_kernels: bool = False) -> dict[str, Any]:
    """Gives the file's size, and its mean KL divergence from model-f16.gguf on eval.txt with the
    standard error.

    This build sends batches of 32 tokens or more to BLAS, so only the weights' error counts. With
    `integer_kernels` the batches are smaller, and the activations are rounded to 8 bits as they are
    when a CPU generates text. That is slower.
    """
    flags = [
        "--kl-divergence-base",
        folder / "logits.bin",
        "--kl-divergence",
        "-ub",
        16 if integer_kernels else CONTEXT,
    ]
    log = over_text("perplexity", file, folder / "eval.txt", EVAL_CHUNKS, *flags)
    kl, same = (
        re.search(r"Mean\s+KLD:\s+(\S+) ±\s+(\S+)", log),
        re.search(r"Same top p:\s+(\S+)", log),
    )
    if not kl or not same:
        raise RuntimeError(f"llama-perplexity gave no KL divergence: {log[-1500:]}")
    return {
        "bytes": file.stat().st_size,
        "kl": float(kl[1]),
        "kl_error": float(kl[2]),
        "same_top_percent": float(same[1]),
    }
