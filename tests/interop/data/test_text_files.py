"""Pairs, chats, stray quotes, long lines and the draw of samples, against `tokenizers`."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import CLI, cli_json, node, open_model, refusal
from texts import (
    DECODER,
    IDS,
    MARKED,
    TEXTS,
    compare_ids,
    marked,
    share_with_the_same_ids,
    trained,
    write_table,
)
from tokenizers import processors

PAIRS = [*zip(TEXTS, reversed(TEXTS), strict=True), ("fox", TEXTS[0]), (TEXTS[0], "fox")]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def warnings_if_fed(folder, texts, data):
    """Checks that the file gives just these texts, and returns the warnings as one text."""
    rows = [each.ids for each in trained(folder, "WordPiece").encode_batch(texts)]
    report = compare_ids(folder, rows, IDS, "--data", data)
    assert (report["samples"], report["discrete_outputs"][0]["agreement"]) == (len(texts), 100)
    return report["stderr"]


TEMPLATE = processors.TemplateProcessing(
    "$A:2 [SEP]:1", "$B:2 [CLS]:3 $A:1", [("[CLS]", 2), ("[SEP]", 3)]
)


@pytest.mark.parametrize(
    ("name", "headings", "processor", "truncation"),
    [
        ("t.tsv", ("query", "passage"), processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)), {}),
        ("t.csv", ("sentence1", "sentence2"), processors.RobertaProcessing(("b", 3), ("a", 2)), {}),
        ("t.jsonl", ("premise", "hypothesis"), TEMPLATE, {"direction": "left"}),
        ("t.csv", ("Question", "Context"), None, {}),
        ("t.jsonl", ("text", "text_pair"), None, {"strategy": "only_second", "max_length": 120}),
    ],
)
def test_pairs_get_their_template_types_and_truncation(
    name, headings, processor, truncation, tmp_path
):
    tokenizer = trained(tmp_path, "WordPiece")
    tokenizer.post_processor = processor
    tokenizer.enable_truncation(**{"max_length": 25} | truncation)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    pairs = [("a " * 70, "b " * 80)] if "strategy" in truncation else PAIRS
    data = tmp_path / name
    if name.endswith("jsonl"):
        write_lines(data, [dict(zip(headings, pair, strict=True)) for pair in pairs])
    else:
        write_table(data, [headings, *pairs], delimiter="\t" if name == "t.tsv" else ",")
    rows = [marked(each) for each in tokenizer.encode_batch(pairs)]
    assert share_with_the_same_ids(tmp_path, rows, MARKED, "--data", data) == 100


def test_chats_of_every_form_give_the_text_of_their_turns(tmp_path):
    a, b, c = TEXTS[:3]
    parts = [{"type": "image_url", "image_url": {"url": "a b"}}, {"type": "text", "text": a}]
    chats = [
        {"messages": [{"role": "user", "content": a}, {"content": b, "role": "assistant"}]},
        {"conversations": [{"from": "human", "value": b}, {"from": "gpt", "value": c}]},
        {"messages": [{"role": "user", "content": parts}, {"role": "tool", "content": None}]},
        {"completion": a, "prompt": c},
        {"instruction": a, "input": b, "output": c},
        {"instruction": c, "input": "", "output": b},
    ]
    data = write_lines(tmp_path / "t.jsonl", [{"id": "chat-a"} | chat for chat in chats])
    texts = ["\n".join(turns) for turns in [(a, b), (b, c), (a,), (c, a), (a, b, c), (c, b)]]
    said = warnings_if_fed(tmp_path, texts, data)
    assert "chat template" in said
    assert "not used" not in said


@pytest.mark.parametrize(
    "record",
    [{"id": "first"}, {"name": "chat-7", "n": 1}, {"source": "web", "input_ids": [1, 2]}],
)
def test_ids_and_tags_are_never_the_text(record, tmp_path):
    trained(tmp_path, "WordPiece")
    model = open_model(tmp_path / "m.onnx", IDS, [node("Cast", "input_ids", "y", to=1)], {})
    data = write_lines(tmp_path / "t.jsonl", [record])
    assert "holds text" in refusal("compare", model, model, "--data", data)


def test_words_that_are_not_used_are_named(tmp_path):
    record = {"uid": "a", "text": "fox", "title": "a dog", "meta": {"note": "brown"}}
    said = warnings_if_fed(tmp_path, ["fox"], write_lines(tmp_path / "t.jsonl", [record]))
    assert "'title', 'meta.note' in 't.jsonl' are not used" in said


@pytest.mark.parametrize(
    ("name", "heading", "row", "last"),
    [
        ("t.tsv", "sentence\tlabel", "{}\t1", 9),
        ("t.tsv", "label\tsentence", "good\t{}", 3),
        ("t.csv", "id,text,label", "7,{},0", 9),
        ("t.csv", "text,label", "{},0", 3),
    ],
)
def test_stray_quotes_swallow_no_rows(name, heading, row, last, tmp_path):
    texts = ["fox " * count + "said" for count in range(12)]
    texts[2], texts[last] = '"' + texts[2], texts[last] + '"'
    (tmp_path / name).write_text("\n".join([heading, *map(row.format, texts)]))
    warnings_if_fed(tmp_path, texts, tmp_path / name)


@pytest.mark.parametrize("separator", ",\t")
def test_quoted_cells_keep_their_lines(separator, tmp_path):
    texts = ["fox", "quick, brown\nfox, said\nshe, too\nand, he", "a\n\nb", "it is 1,000\nor so"]
    data = tmp_path / ("t.csv" if separator == "," else "t.tsv")
    write_table(data, [("label", "text"), *(("a", text) for text in texts)], delimiter=separator)
    warnings_if_fed(tmp_path, texts, data)


def test_quotes_that_may_be_stray_or_not_are_refused(tmp_path):
    trained(tmp_path, "WordPiece")
    model = open_model(tmp_path / "m.onnx", IDS, [node("Cast", "input_ids", "y", to=1)], {})
    (tmp_path / "t.tsv").write_text('text\n"a\n' + "fox\n" * 9 + 'b"\n')
    assert "line 2 opens a quote" in refusal("compare", model, model, "--data", tmp_path / "t.tsv")


def parity_model(folder):
    """Its answer is 1 for a text that starts with "b", and 0 for any other."""
    table = np.tile(np.float32([1, 0]), (400, 1))
    table[trained(folder, "WordPiece").token_to_id("b")] = [0, 1]
    nodes = [node("Gather", "input_ids one", "first", axis=1), node("Gather", "t first", "logits")]
    return open_model(folder / "m.onnx", IDS, nodes, {"t": table, "one": np.int64(1)})


@pytest.mark.parametrize("row", ["{}, fox, said\t{}", "{} fox,{}"])
def test_samples_are_drawn_from_the_whole_table_with_their_labels(row, tmp_path):
    """The last quarter of the rows has a wrong label."""
    model = parity_model(tmp_path)
    heading = "sentence\tlabel" if "\t" in row else "sentence,label"
    rows = [row.format(*cells) for cells in [("a", 0), ("b", 1), ("b", 1), ("a", 1)]]
    (tmp_path / "t.tsv").write_text("\n".join([heading, *np.repeat(rows, 50)]))
    report = cli_json("compare", model, model, "--data", tmp_path / "t.tsv", "--samples", 16)
    assert (report["samples"], report["top1_float"]) == (16, 75)


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ('"sep=|"\nsentence|Class ID\n', "{text}|{number}\n"),
        ("Reviews of 2020\nSatz;Label\n", "{text};{number},0\n"),
        ("text,label_name,label_id\n", "{text},{name},{number}\n"),
        ("", "{text} 1\t{number}\n"),
        ("0,1\n", "{text},{number}\n"),
    ],
)
def test_labels_beside_texts_follow_the_rules_of_label_files(top, row, tmp_path):
    """The last of the four rows has a wrong label."""
    model = parity_model(tmp_path)
    rows = [("a", 0), ("b", 1), ("b", 1), ("a", 1)]
    names = ["answer", "question"]
    body = "".join(row.format(text=f"{t} fox", number=c, name=names[c]) for t, c in rows)
    (tmp_path / "t.csv").write_text(top + body)
    report = cli_json("compare", model, model, "--data", tmp_path / "t.csv")
    assert (report["samples"], report["top1_float"]) == (4, 75)


def test_a_text_such_as_review_is_no_heading(tmp_path):
    (tmp_path / "t.csv").write_text("1,fox\n0,review\n1,dog\n1,review\n")
    warnings_if_fed(tmp_path, ["fox", "review", "dog", "review"], tmp_path / "t.csv")


def test_rival_columns_of_labels_beside_texts_are_named(tmp_path):
    (tmp_path / "t.csv").write_text("text,class,category\nfox,0,0\ndog,1,0\n")
    assert "'class', 'category'" in warnings_if_fed(tmp_path, ["fox", "dog"], tmp_path / "t.csv")


@pytest.mark.parametrize("words", [4_000, 2_400_000])
def test_windows_are_drawn_from_the_whole_text(words, tmp_path):
    tokenizer = trained(tmp_path, "WordPiece")
    (tmp_path / "t.txt").write_text("a " * (words // 4 * 3) + "b " * (words // 4))
    flags = ["--data", tmp_path / "t.txt", "--context", 12, "--samples", 8]
    report = compare_ids(tmp_path, [tokenizer.encode("b " * 10).ids], DECODER, *flags)
    assert (report["samples"], report["discrete_outputs"][0]["agreement"]) == (8, 25)


# A process inherits the peak of the one that starts it, so a small one does that.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""
TURN = '{"role":"user","content":"a"},'


@pytest.mark.parametrize(
    ("name", "kind", "inputs", "form", "unit"),
    [
        ("t.txt", "WordPiece", IDS, "{}", "the fox "),
        ("t.tsv", "WordPiece", IDS, "query\tpassage\nfox\t{}", "한국어"),
        ("t.csv", "BPE", IDS, 'text,label\n"{}",1', "東京"),
        ("t.jsonl", "BPE", IDS, '{{"messages":[{}{{}}]}}', TURN),
        ("t.txt", "BPE", DECODER, "{}", "fox"),
        ("t.txt", "Unigram", DECODER, "{}", "quick"),
    ],
)
def test_a_long_line_costs_at_most_eight_times_its_size(name, kind, inputs, form, unit, tmp_path):
    trained(tmp_path, kind)
    model = open_model(tmp_path / "m.onnx", inputs, [node("Cast", "input_ids", "y", to=1)], {})

    def peak(size):
        (tmp_path / name).write_text(form.format(unit * (size // len(unit.encode()))))
        command = [CLI, "compare", model, model, "--data", tmp_path / name, "--samples", "1"]
        return int(subprocess.check_output([sys.executable, "-S", "-c", PEAK, *command]))

    assert peak(2_000_000) - peak(5_000) <= 8 * 2_000_000
