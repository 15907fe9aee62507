"""Tokenizers, and a way to see which tokens the command line feeds to a model."""

import csv
import json

import huggingface_hub
import numpy as np
import pytest
from support import cli, node, open_model
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

TEXTS = [
    "The quick brown fox, it's said, didn't jump; they'll see.",
    "Café crème à İstanbul, naïve cafe\u0301 Straße ΟΔΟΣ",
    "東京は晴れ、北京也晴。한국어 문장",
    "emoji 😀👩\u200d👩\u200d👧 and 🫠 flags 🇫🇷",
    "pi is 3.14159, not 1,000,000 or ½ or ٣",
    "a [MASK] b <mask> c<|endoftext|>d </s> <|im_start|>user [SEP]",
    "two  spaces\tand a tab\u00a0and\u200b unseen ones",
    "x" * 120 + " unaffable antidisestablishmentarianism",
    '"Quoted," she said, #1 = a+b',
]
IDS = {"input_ids": (7, ["batch", "length"])}
MARKS = {"token_type_ids": 1_000, "attention_mask": 10_000}
MARKED = IDS | dict.fromkeys(MARKS, IDS["input_ids"])
DECODER = IDS | {"past_key_values.0.key": (1, ["batch", 2, "past", 4])}


def downloaded(name):
    try:
        return huggingface_hub.hf_hub_download(name, "tokenizer.json")
    except Exception as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


def marked(encoding):
    """The ids, token types and mask of one of `tokenizers`' encodings as one row."""
    marks = np.dot(list(MARKS.values()), [encoding.type_ids, encoding.attention_mask])
    return encoding.ids + marks


def compare_ids(folder, rows, inputs, *flags):
    """One model answers yes; the other whether a checksum of its ids is that of one of `rows`.

    Where the inputs have token types and a mask, those are added in as `marked()` adds them.
    """
    sums = np.array([np.cumsum(np.cumsum(np.array(row, np.int64) + 1)).sum() for row in rows])
    weights = {"sums": sums, "one": np.int64(1), "axis": np.int64(1), "zero": np.int64(0)}
    nodes, ids = [], "input_ids"
    for name in inputs.keys() & MARKS.keys():
        weights[f"{name}_mark"] = np.int64(MARKS[name])
        nodes.append(node("Mul", f"{name} {name}_mark", f"{name}_marks"))
        nodes.append(node("Add", f"{ids} {name}_marks", f"with_{name}"))
        ids = f"with_{name}"
    nodes += [
        node("Add", f"{ids} one", "a"),
        node("CumSum", "a axis", "b"),
        node("CumSum", "b axis", "c"),
        node("ReduceSum", "c", "sum", keepdims=0),
    ]
    yes = open_model(folder / "yes.onnx", inputs, [*nodes, node("Less", "zero sum", "y")], weights)
    nodes += [
        node("Equal", "sums sum", "hits"),
        node("Cast", "hits", "counts", to=7),
        node("ReduceSum", "counts", "count", keepdims=0),
        node("Less", "zero count", "y"),
    ]
    other = open_model(folder / "is.onnx", inputs, nodes, weights)
    result = cli("compare", yes, other, *flags, "--json")
    return json.loads(result.stdout) | {"stderr": result.stderr}


def share_with_the_same_ids(folder, rows, inputs, *flags):
    report = compare_ids(folder, rows, inputs, *flags)
    assert report["samples"] == len(rows)
    return report["discrete_outputs"][0]["agreement"]


def trained(folder, kind):
    """A small tokenizer.json of that kind in the folder."""
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
    if kind == "WordPiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        trainer = trainers.WordPieceTrainer(vocab_size=200, special_tokens=special)
    elif kind == "BPE":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
        trainer = trainers.BpeTrainer(vocab_size=200, special_tokens=special)
    elif kind == "Unigram":
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(special_tokens=special, unk_token="[UNK]")
    else:
        tokenizer, trainer = Tokenizer(models.WordLevel()), trainers.WordLevelTrainer()
    tokenizer.train_from_iterator(TEXTS, trainer)
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


def write_table(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows(rows)
