"""Cases for a merged decoder, as Optimum exports it.

    merged_decoder.py CLI            run every case
    merged_decoder.py CLI CASE...    run these cases

A merged decoder is one If. Its else branch reads the prompt, and its then branch reads each later
token with the key-value cache. Both take their weights from the main graph.

When ONNX Runtime 1.24 or 1.26 packs the weight of a MatMulNBits that computes on integers, it
overlooks zero points that lie in an outer graph. The result is right if each branch has its own
copy of the zero points, or if the blocks are symmetric.

A case takes the command-line program and an empty folder. It returns a short figure, or raises an
AssertionError that says what the right result is. A failure that starts with "control" means that
an ordinary job beside the faulty one has stopped working. The cases need numpy, onnx and
onnxruntime.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

Array = NDArray[Any]
Weights = dict[str, Array]

WORDS, WIDTH, BLOCK = 4000, 384, 32
PAST, PRESENT = "past_key_values.0.key", "present.0.key"


def require(condition: object, message: str) -> None:
    """Fails the case unless the condition holds."""
    if not condition:
        raise AssertionError(message)


def run(cli: Path, *words: object, codes: tuple[int, ...] = (0,)) -> dict[str, Any]:
    """Runs a command and returns its JSON, with the exit code under `code`."""
    command = [str(word) for word in (cli, *words, "--json", "--threads", 1)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    require(done.returncode in codes, f"exit code {done.returncode}: {done.stderr[-300:]}")
    return {**json.loads(done.stdout or "{}"), "code": done.returncode}


def made_up_weights() -> Weights:
    """Each matrix has its inputs last. Its blocks are off centre, so their zero points differ."""
    rng = np.random.default_rng(0)

    def matrix(rows: int, length: int) -> Array:
        centres = np.repeat(rng.normal(size=(rows, length // BLOCK)), BLOCK, 1)
        return np.asarray((rng.normal(size=(rows, length)) + centres) / length**0.5, np.float32)

    return {
        "table": 2 * matrix(WORDS, WIDTH),
        "up": matrix(4 * WIDTH, WIDTH),
        "down": matrix(WIDTH, 4 * WIDTH),
    }


def logits_by_hand(weights: Weights, ids: Array) -> Array:
    rows = weights["table"][ids]
    state = rows + np.maximum(rows @ weights["up"].T, 0) @ weights["down"].T
    return np.asarray(state @ weights["table"].T)


def rounded_by_hand(matrix: Array, bits: int) -> Array:
    """Spreads the codes of each block evenly over its range, which includes zero."""
    blocks = matrix.reshape(-1, BLOCK)
    low, high = np.minimum(blocks.min(1), 0)[:, None], np.maximum(blocks.max(1), 0)[:, None]
    step = (high - low) / (2**bits - 1)
    zero = np.round(-low / step)
    codes = np.clip(np.round(blocks / step) + zero, 0, 2**bits - 1)
    return np.asarray((codes - zero) * step).reshape(matrix.shape)


def step_graph(side: str, down: str = "down") -> onnx.GraphProto:
    """One block between a table and its tied head. The cache only collects the states."""
    outer = {"table", "up", down, "axis", "input_ids", PAST}

    def node(op: str, inputs: list[str], output: str, **attributes: Any) -> onnx.NodeProto:
        names = [name if name in outer else side + name for name in inputs]
        return make_node(op, names, [side + output], f"{side}/{output}", **attributes)

    nodes = [
        node("Gather", ["table", "input_ids"], "rows"),
        node("MatMul", ["rows", "up"], "wide"),
        node("Relu", ["wide"], "active"),
        node("MatMul", ["active", down], "narrow"),
        node("Add", ["rows", "narrow"], "state"),
        node("Transpose", ["table"], "head", perm=[1, 0]),
        node("MatMul", ["state", "head"], "logits"),
        node("Unsqueeze", ["state", "axis"], "key"),
        node("Concat", [PAST, "key"], PRESENT, axis=2),
    ]
    outputs = [
        make_tensor_value_info(side + "logits", TensorProto.FLOAT, ["batch", "length", WORDS]),
        make_tensor_value_info(side + PRESENT, TensorProto.FLOAT, ["batch", 1, "total", WIDTH]),
    ]
    return make_graph(nodes, side or "main", [], outputs)


def save_decoder(path: Path, is_merged: bool = True, is_broken: bool = False) -> Path:
    """A broken decoder has one weight with the wrong sign, in the branch that uses the cache."""
    weights, graph = made_up_weights(), step_graph("")
    stored = {"table": weights["table"], "up": weights["up"].T, "down": weights["down"].T}
    stored |= {"axis": np.array([1])} | ({"wrong": -stored["down"]} if is_broken else {})
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in stored.items())
    graph.input.append(make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"]))
    graph.input.append(make_tensor_value_info(PAST, TensorProto.FLOAT, ["batch", 1, "past", WIDTH]))
    if is_merged:
        graph.input.append(make_tensor_value_info("use_cache_branch", TensorProto.BOOL, [1]))
        sides: dict[str, Any] = {
            "then_branch": step_graph("later.", "wrong" if is_broken else "down"),
            "else_branch": step_graph("first."),
        }
        del graph.node[:]
        graph.node.append(make_node("If", ["use_cache_branch"], ["logits", PRESENT], "if", **sides))
    onnx.save(make_model(graph, opset_imports=[make_opsetid("", 18)], ir_version=9), path)
    return path


def feed_of(ids: Array, earlier: int) -> dict[str, Array]:
    past = np.zeros((1, 1, earlier, WIDTH), np.float32)
    return {"input_ids": ids, PAST: past, "use_cache_branch": np.array([earlier > 0])}


def decibels(expected: Array, got: Array) -> float:
    noise = float(np.square(expected - got, dtype=np.float64).sum())
    return float(10 * np.log10(np.square(expected, dtype=np.float64).sum() / max(noise, 1e-30)))


IDS = np.random.default_rng(1).integers(0, WORDS, (1, 32))


def sqnr_of(path: Path) -> float:
    """Returns the SQNR of the logits in the worse branch, in ONNX Runtime at its defaults."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        names = [value.name for value in session.get_inputs()]

        def logits(ids: Array, earlier: int) -> Array:
            feed = feed_of(ids, earlier)
            return np.asarray(session.run(["logits"], {name: feed[name] for name in names})[0])

        steps = [logits(IDS[:, [index]], index + 1) for index in range(IDS.size)]
        branches = [logits(IDS, 0), np.concatenate(steps, 1)]
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise AssertionError(f"{path.name} must run: {error}") from error
    return float(np.min([decibels(logits_by_hand(made_up_weights(), IDS), x) for x in branches]))


def least_sqnr(bits: int) -> float:
    """Allows 9 dB less than the rounded weights give, because the inputs are rounded too."""
    weights = made_up_weights()
    rounded = {name: rounded_by_hand(matrix, bits) for name, matrix in weights.items()}
    return decibels(logits_by_hand(weights, IDS), logits_by_hand(rounded, IDS)) - 9


def asymmetric_blocks(cli: Path, tmp: Path, bits: int) -> str:
    """The manual's scheme for language models is as accurate in an If as it is outside one."""
    flags = ["--form", "nbits", "--weights", f"uint{bits}:block{BLOCK}", "--activations", "dynamic"]
    least, out = least_sqnr(bits), tmp / "out.onnx"
    for is_merged, name in ((False, "control: the plain decoder"), (True, "the merged decoder")):
        model = save_decoder(tmp / "model.onnx", is_merged)
        kernels = run(cli, "quantize", model, "-o", out, *flags)["kernels"]
        sqnr, share = sqnr_of(out), out.stat().st_size / model.stat().st_size
        require(sqnr >= least, f"{name} must have {least:.1f} dB, and has {sqnr:.1f}")
        integer = sum(bool(layer["integer"]) for layer in kernels)
        require(integer >= 3 * (1 + is_merged), f"{name} must run all its products on integers")
        most = (bits + 2) / 32  # A scale and a zero point add at most 40 bits to 32 weights.
        require(share <= most, f"{name} must store each weight once, and has {share:.0%} the size")
    return f"{sqnr:.1f} dB at {share:.0%} of the size"


def auto_without_data(cli: Path, tmp: Path) -> str:
    """A recipe that Auto calls safe without data has the accuracy of 8-bit weights.

    The search goes by measured speed, so the second run pins the form that it usually chooses.
    """
    model, out, figures = save_decoder(tmp / "model.onnx"), tmp / "out.onnx", []
    least = least_sqnr(8) - 6  # One symmetric scale for each channel is that much coarser.
    for pins in ([], ["--form", "nbits"]):
        recipe = run(cli, "quantize", model, "-o", out, "--auto", *pins)["auto"]["recipe"]
        sqnr = sqnr_of(out)
        figures.append(f"{recipe['form']} with {recipe['weights']} has {sqnr:.1f} dB")
        require(sqnr >= least, f"Auto's choice must have {least:.1f} dB, and {figures[-1]}")
    return "; ".join(figures)


def auto_with_data(cli: Path, tmp: Path) -> str:
    """The search does not lose its fast 8-bit form, and fall back to weights that run in float."""
    least, data, rng = least_sqnr(8) - 6, tmp / "data", np.random.default_rng(2)
    data.mkdir()
    for is_merged, name in ((False, "control: the plain decoder"), (True, "the merged decoder")):
        model = save_decoder(tmp / "model.onnx", is_merged)
        names = [value.name for value in onnx.load(model).graph.input]
        for index in range(12):
            feed: dict[str, Any] = feed_of(rng.integers(0, WORDS, (1, 16)), 0)
            np.savez(data / f"{index}.npz", **{key: feed[key] for key in names})
        search = run(cli, "quantize", model, "-o", tmp / "out.onnx", "--auto", "--data", data)[
            "auto"
        ]
        fast = [
            each for each in search["points"] if each["recipe"]["form"] in ("nbits", "qoperator")
        ]
        best = max((each["sqnr_db"] for each in fast), default=-np.inf)
        require(best >= least, f"{name} must reach {least:.1f} dB on integers, and has {best:.1f}")
    return f"the best form on integers has {best:.1f} dB"


def save_tokenizer(folder: Path) -> None:
    """Its words are w0, w1 and so on, after three special tokens."""
    words = ["[UNK]", "[CLS]", "[SEP]", *(f"w{index}" for index in range(WORDS - 3))]
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {word: index for index, word in enumerate(words)},
    }
    parts = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "BertPreTokenizer"}}
    (folder / "tokenizer.json").write_text(json.dumps({**parts, "model": model}))


def words_of(numbers: Array) -> str:
    return " ".join(f"w{number}" for number in numbers)


def cached_branch_is_judged(cli: Path, tmp: Path) -> str:
    """Text measures the branch that uses the cache too, because it generates all later tokens."""
    model = save_decoder(tmp / "model.onnx")
    broken = save_decoder(tmp / "broken.onnx", is_broken=True)
    require(sqnr_of(broken) < 3, "control: the broken decoder must be broken")
    save_tokenizer(tmp)
    (tmp / "text.txt").write_text(words_of(np.random.default_rng(3).integers(0, WORDS - 3, 600)))
    flags = ["--data", tmp / "text.txt", "--max-kl", 0.01]
    same = run(cli, "compare", model, save_decoder(tmp / "copy.onnx"), *flags, codes=(0, 1))
    require(same["code"] == 0, "control: a copy of the model must meet the limit")
    result = run(cli, "compare", model, broken, *flags, codes=(0, 1))
    figure = f"KL {result['task']['kl']:.3g} and exit code {result['code']}"
    require(
        result["code"] == 1, f"a decoder with a ruined cached branch must fail, and has {figure}"
    )
    return figure


CASES: dict[str, Callable[[Path, Path], str]] = {
    "asymmetric_8_bit_blocks": partial(asymmetric_blocks, bits=8),
    "asymmetric_4_bit_blocks": partial(asymmetric_blocks, bits=4),
    "auto_without_data": auto_without_data,
    "auto_with_data": auto_with_data,
    "cached_branch_is_judged": cached_branch_is_judged,
}


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(CASES):
        sys.exit(f"usage: merged_decoder.py CLI [CASE...]\ncases: {', '.join(CASES)}")
    failures = 0
    for chosen in sys.argv[2:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                print(f"ok   {chosen}: {CASES[chosen](Path(sys.argv[1]), Path(scratch))}")
            except AssertionError as failure:
                failures += 1
                print(f"FAIL {chosen}: {failure}")
    sys.exit(int(failures > 0))
