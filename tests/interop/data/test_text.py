"""Text as data, with Hugging Face's `tokenizers` as the oracle."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support import cli, cli_json, node, normal, open_model, refusal
from texts import DECODER, IDS, TEXTS, downloaded, share_with_the_same_ids, trained, write_table
from tokenizers import Tokenizer


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-uncased",
        "google-bert/bert-base-cased",
        "FacebookAI/roberta-base",
        "openai-community/gpt2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
    ],
)
def test_published_tokenizers_give_exactly_their_ids(name, tmp_path):
    path, data = downloaded(name), tmp_path / "texts.jsonl"
    texts = [*TEXTS, " leading and trailing  ", "line\n\nbreaks\r\n end", "\ufeffmark"]
    data.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    rows = [each.ids for each in Tokenizer.from_file(path).encode_batch(texts)]
    flags = ["--data", data, "--tokenizer", path]
    assert share_with_the_same_ids(tmp_path, rows, IDS, *flags) == 100
    assert share_with_the_same_ids(tmp_path, [[*row, 0] for row in rows], IDS, *flags) == 0


NUMBERED = [(text, i % 2) for i, text in enumerate(TEXTS)]
WAYS = {
    "plain.txt": lambda path: path.write_text("\n".join(TEXTS)),
    "windows.txt": lambda path: path.write_bytes(("\r\n\r\n".join(TEXTS)).encode("utf-8-sig")),
    "notepad.txt": lambda path: path.write_bytes("\r\n".join(TEXTS).encode("utf-16")),
    "headed.csv": lambda path: write_table(path, [("Text", "Label"), *NUMBERED]),
    "german.csv": lambda path: write_table(path, [("Satz", "Wert"), *NUMBERED], delimiter=";"),
    "indexed.csv": lambda path: write_table(path, [("", "sentence"), *enumerate(TEXTS)]),
    "bare.tsv": lambda path: write_table(path, NUMBERED, delimiter="\t"),
    "unquoted.tsv": lambda path: path.write_text(
        "".join(f"{label}\t{text.expandtabs(1)}\n" for text, label in NUMBERED)
    ),
    "strings.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, TEXTS))),
}


@pytest.mark.parametrize("way", WAYS)
def test_text_as_people_save_it(way, tmp_path):
    rows = [each.ids for each in trained(tmp_path, "WordPiece").encode_batch(TEXTS)]
    WAYS[way](tmp_path / way)
    assert share_with_the_same_ids(tmp_path, rows, IDS, "--data", tmp_path / way) == 100


def test_a_fixed_length_is_padded_and_cut(tmp_path):
    tokenizer = trained(tmp_path, "WordPiece")
    tokenizer.enable_padding(length=20)
    tokenizer.enable_truncation(20)
    rows = [each.ids for each in tokenizer.encode_batch([*TEXTS, "fox"])]
    (tmp_path / "t.txt").write_text("\n".join([*TEXTS, "fox"]))
    inputs = {"input_ids": (7, [1, 20])}
    assert share_with_the_same_ids(tmp_path, rows, inputs, "--data", tmp_path / "t.txt") == 100


def test_running_text_is_cut_into_windows(tmp_path):
    text = "\n".join(TEXTS * 200)
    ids = trained(tmp_path, "BPE").encode(text).ids
    rows = np.reshape(ids[: len(ids) // 700 * 700], (-1, 700))
    (tmp_path / "t.txt").write_bytes(text.replace("\n", "\r\n").encode())
    flags = ["--data", tmp_path / "t.txt", "--context", 700]
    assert share_with_the_same_ids(tmp_path, rows, DECODER, *flags) == 100


def encoder(path):
    rng = np.random.default_rng(0)
    names = ["input_ids", "attention_mask", "token_type_ids", "position_ids"]
    weights = {f"{name}_table": normal(rng, 400, 16) for name in names} | {"w": normal(rng, 16, 2)}
    nodes = [node("Gather", f"{name}_table {name}", f"{name}_rows") for name in names]
    nodes += [
        node("Sum", " ".join(f"{name}_rows" for name in names), "sum"),
        node("ReduceMean", "sum", "mean", axes=[1], keepdims=0),
        node("MatMul", "mean w", "logits"),
    ]
    path.parent.mkdir(exist_ok=True)
    return open_model(path, dict.fromkeys(names, IDS["input_ids"]), nodes, weights)


def test_a_folder_and_a_text_file_give_the_export_that_arrays_do(tmp_path):
    tokenizer = trained(tmp_path, "WordPiece")
    model = encoder(tmp_path / "onnx/model.onnx")
    shutil.copy(model, tmp_path / "onnx/model_fp16.onnx")
    (tmp_path / "config.json").write_text('{"id2label": {"0": "sad", "1": "glad"}}')
    (tmp_path / "feeds").mkdir()
    for i, text in enumerate(tokenizer.encode_batch(TEXTS)):
        arrays = {"input_ids": text.ids, "attention_mask": text.attention_mask}
        arrays |= {"token_type_ids": text.type_ids, "position_ids": range(len(text.ids))}
        np.savez(tmp_path / f"feeds/{i}.npz", **{key: [list(row)] for key, row in arrays.items()})
    WAYS["headed.csv"](tmp_path / "t.csv")
    outs = [tmp_path / "feeds/from_arrays.bin", tmp_path / "feeds/from_text.bin"]
    cli("quantize", model, "-o", outs[0], "--data", tmp_path / "feeds")
    report = cli_json("quantize", tmp_path, "-o", outs[1], "--data", tmp_path / "t.csv")
    assert outs[0].read_bytes() == outs[1].read_bytes()
    assert "top1_float" in report
    named = {each["index"]: each["label_name"] for each in report["worst_samples"]}
    assert named
    assert named == {index: ["sad", "glad"][NUMBERED[index][1]] for index in named}


def test_what_cannot_be_read_as_text_is_refused_by_its_cause(tmp_path):
    model = encoder(tmp_path / "onnx/model.onnx")

    def message(name, content):
        (tmp_path / name).write_bytes(content)
        return refusal("diagnose", model, "--data", tmp_path / name)

    assert "tokenizer.json" in message("t.txt", b"fox")
    trained(tmp_path, "WordLevel")
    assert "'WordLevel'" in message("t.txt", b"fox")
    assert ".npz" in message("t.txt", b"fox")
    trained(tmp_path, "WordPiece")
    assert "no text" in message("t.txt", b" \n\n")
    assert "UTF-8" in message("t.txt", "café".encode("latin-1"))
    assert "line 2" in message("t.jsonl", b'{"text": "a"}\n{"text": \n')
    assert "Name the one" in message("t.csv", b"first,second,label\nhere,there,1\n")
    assert "line 3" in message("t.csv", b"text\nfine\nnot, quoted\n")


def test_pictures_are_prepared_as_the_folder_says(tmp_path):
    nodes = [node("MatMul", "pixel_values w", "y")]
    inputs = {"pixel_values": (1, ["n", "c", "h", "w"])}
    open_model(tmp_path / "model.onnx", inputs, nodes, {"w": np.eye(12, dtype=np.float32)})
    config = {"image_mean": [0.5, 0.4, 0.3], "image_std": 0.25, "size": {"shortest_edge": 16}}
    config |= {"do_center_crop": True, "crop_size": {"height": 12, "width": 12}}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    pixels = np.random.default_rng(0).integers(0, 256, (16, 20, 3), np.uint8)
    (tmp_path / "pictures").mkdir()
    Image.fromarray(pixels).save(tmp_path / "pictures/a.png")
    unit = pixels[2:14, 4:16] / 255

    def error(*flags):
        arguments = [tmp_path, "--activations", "uint8", "--data", *flags]
        return cli_json("inspect", *arguments)["layers"][0]["activations"][0]["mse"]

    for flags, values in ([], (unit - [0.5, 0.4, 0.3]) / 0.25), (["--preprocess", "unit"], unit):
        np.save(tmp_path / "x.npy", values.transpose(2, 0, 1)[None].astype(np.float32))
        expected = error(tmp_path / "x.npy")
        assert error(tmp_path / "pictures", *flags) == pytest.approx(expected, rel=1e-3, abs=1e-12)
