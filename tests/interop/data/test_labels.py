"""Labels as people save them give ONNX Runtime's own top-1, or a message that names the cause."""

import json
import pprint

import numpy as np
import pytest
from PIL import Image
from support import cli, cli_json, node, open_model, refusal, session

NAMES = ["tee", "trouser", "y", "dress", "Ankle boot"]
CLASSES = len(NAMES)
LABELS = np.random.default_rng(0).permutation(np.arange(40) % CLASSES).tolist()
ROWS = list(enumerate(LABELS))
# A picture is one row, whose brightest pixel is the model's answer. Every eighth answer is wrong.
PIXELS = 255 * np.eye(CLASSES, dtype=np.uint8)[[(c + (i % 8 == 0)) % CLASSES for i, c in ROWS]]
IMAGES = (PIXELS / 255).astype(np.float32).reshape(-1, 1, 1, CLASSES)
TOP1 = 87.5


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [node("Flatten", "image", "row"), node("MatMul", "row w", "logits")]
    inputs = {"image": (1, ["N", 1, 1, CLASSES])}
    open_model("m.onnx", inputs, nodes, {"w": np.eye(CLASSES, dtype=np.float32)})
    np.savez("x.npz", image=IMAGES)
    (tmp_path / "classes.txt").write_text(
        "".join(f"n0900000{9 - c} {name}, alias {c}\n" for c, name in enumerate(NAMES))
    )


def pictures(folder, name_of):
    for i, c in ROWS:
        if name := name_of(i, c):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(PIXELS[i][None]).save(folder / name)
    return folder


def compare(*data):
    return ["compare", "m.onnx", "m.onnx", "--max-drop", 1, "--data", *data]


def top1(*data):
    return cli_json(*compare(*data))["top1_float"]


def lines(row, heading=None, rows=ROWS):
    return "\n".join(([heading] if heading else []) + [row(i, c) for i, c in rows]) + "\n"


def one_hot(c):
    return ",".join(str(int(c == k)) for k in range(CLASSES))


def test_the_expected_top1_is_the_runtimes():
    answers = session("m.onnx").run(None, {"image": IMAGES})[0].argmax(1)
    assert 100 * np.mean(answers == LABELS) == TOP1


AS_TEXT = sorted(ROWS, key=lambda row: str(row[0]))
BY_POSITION = {
    "one-hot": lines(lambda i, c: one_hot(c)),
    "one-hot from pandas": lines(lambda i, c: f"{i},{one_hot(c)}", ",0,1,2,3,4"),
    "one-hot under numbers": lines(lambda i, c: one_hot(c), "0,1,2,3,4"),
    "ids sorted as text": lines(lambda i, c: f"{i},{c}", "id,label", AS_TEXT),
    "ids from 1, reversed": lines(lambda i, c: f"{i + 1} {c}", None, ROWS[::-1]),
    "ids last": lines(lambda i, c: f"{c},{i}", "label,id", AS_TEXT),
    "ids beside an index": ",no,label\n"
    + "".join(f"{k},{i},{c}\n" for k, (i, c) in enumerate(AS_TEXT)),
    "ids with a word": lines(lambda i, c: f"{c},sample_{i}", "label,key", AS_TEXT),
    "one-hot as words": lines(lambda i, c: ",".join(str(c == k) for k in range(CLASSES))),
    "one-hot after ids": lines(lambda i, c: f"{i},{one_hot(c)}", "id,0,1,2,3,4", AS_TEXT),
    "JSON columns": json.dumps({"ids": [i for i, _ in AS_TEXT], "y": [c for _, c in AS_TEXT]}),
    "JSON with the names": json.dumps({"classes": NAMES, "targets": LABELS}),
    "JSON keys in their order": json.dumps({f"{i}.png": c for i, c in ROWS}),
    "synsets": lines(lambda i, c: f"n0144076{c}"),
    "names under an unknown heading": lines(lambda i, c: f"class_{c}", "Tier"),
    "empty cells beside": lines(lambda i, c: f"{c};;"),
    "two files joined": lines(lambda i, c: f"{i},{c}" + "\nid,label" * (i == 19), "id,label"),
    "shuffled ids under unknown headings": lines(
        lambda i, c: f"img{i},class_{c}", "Bild,Tier", AS_TEXT
    ),
    "one line": ",".join(map(str, LABELS)),
    "JSON list": json.dumps(LABELS, indent=1),
    "JSON under a key": json.dumps({"labels": LABELS, "split": "val"}),
    "JSON from pandas": json.dumps(dict(ROWS)),
    "JSON lines": lines(lambda i, c: json.dumps({"label": c, "fold": i % 3})),
}


@pytest.mark.parametrize("text", BY_POSITION.values(), ids=BY_POSITION)
def test_a_table_for_arrays(text, tmp_path):
    (tmp_path / "t").write_text(text)
    assert top1("x.npz", "--labels", "t") == TOP1


BY_NAME = {
    "names": lines(lambda i, c: f"{i}.png,class_{c}", "file,label", ROWS[::-1]),
    "label first": lines(lambda i, c: f"{c} {i}.png", None, AS_TEXT),
    "folds": lines(lambda i, c: f"{i},{c},{i % 5}", "id,label,fold", AS_TEXT),
    "sep": "sep=|\n" + lines(lambda i, c: f"{i}.png|{c}", "Datei|Klasse"),
    "name and number": lines(lambda i, c: f"val/{i}.png,{NAMES[c]},{c}"),
    "label among others": lines(lambda i, c: f"{i}.png,{i % 2},{c // 2},{c}", "file,y,class,label"),
    "confidence": lines(lambda i, c: f"{i}.png,{c},{0.5 + i / 100}"),
    "index and id": ",id,label\n" + "".join(f"{k},{i},{c}\n" for k, (i, c) in enumerate(AS_TEXT)),
    "by position, with names": lines(lambda i, c: f"{c},{NAMES[c]}", "label,name"),
    "JSON columns from pandas": json.dumps(
        {"file": {i: f"{i}.png" for i, _ in AS_TEXT}, "label": dict(AS_TEXT)}
    ),
    "JSON objects under a key": json.dumps(
        {"annotations": [{"file": f"{i}.png", "label": c} for i, c in AS_TEXT]}
    ),
    "JSON object": json.dumps({f"{i}.png": c for i, c in ROWS}),
}


@pytest.mark.parametrize("text", BY_NAME.values(), ids=BY_NAME)
def test_a_table_for_pictures(text, tmp_path):
    (tmp_path / "t").write_text(text, encoding="utf-16" if "sep=" in text else "utf-8")
    assert top1(pictures(tmp_path / "p", lambda i, c: f"{i}.png"), "--labels", "t") == TOP1


@pytest.mark.parametrize(
    "text",
    [
        lines(lambda i, c: NAMES[c]),
        lines(lambda i, c: f"{i} {NAMES[c].upper()}"),
        lines(lambda i, c: f"n0900000{9 - c}"),
        lines(lambda i, c: f"alias_{c}"),
        lines(lambda i, c: one_hot(4 - c), "alias 4,alias 3,alias 2,alias 1,alias 0"),
        lines(lambda i, c: f"{i + 1},{one_hot(4 - c)}", ",".join(NAMES[::-1])),
    ],
    ids=["names", "ids and names", "synsets", "aliases", "one-hot", "one-hot from R"],
)
def test_names_are_looked_up_in_the_models_list(text, tmp_path):
    (tmp_path / "t").write_text(text)
    assert top1("x.npz", "--labels", "t", "--classes", "classes.txt") == TOP1


NUMBERED = list(enumerate(NAMES))[::-1]
LISTS = {
    "heading and comment": "# From the training\nname\n" + "\n".join(NAMES),
    "double spacing": "\r\r\n".join(NAMES),
    "from a spreadsheet": "sep=;\n" + "".join(f'"{name}";;\n' for name in NAMES),
    "table": lines(lambda c, name: f"{c},{name}", "id,name", NUMBERED),
    "table under a title": "Classes\n" + lines(lambda c, n: f'"{c}";"{n}"', "no;name", NUMBERED),
    "from 1": lines(lambda c, name: f"{c + 1} {name}", None, NUMBERED),
    "number last": lines(lambda c, name: f"{name}\t{c}", None, NUMBERED),
    "number after a space": lines(lambda c, name: f"{name} {c}", None, NUMBERED),
    "number after a colon": lines(lambda c, name: f"{name}: {c}", None, NUMBERED),
    "aliases and a number from 1": lines(lambda c, n: f"x{c}, {n} {c + 1}", "name id", NUMBERED),
    "Python": pprint.pformat(dict(NUMBERED), width=20),
    "JSON list": json.dumps(NAMES, indent=1),
    "JSON from Keras": json.dumps({c: [f"n0900000{c}", name] for c, name in NUMBERED}),
    "JSON from torchvision": json.dumps({name: c for c, name in NUMBERED}),
}


@pytest.mark.parametrize("text", LISTS.values(), ids=LISTS)
def test_a_list_of_class_names(text, tmp_path):
    (tmp_path / "c").write_text(text)
    np.savez("x.npz", image=IMAGES, labels=[NAMES[c] for c in LABELS])
    assert top1("x.npz", "--classes", "c") == TOP1


def test_a_list_that_is_too_long_is_named(tmp_path):
    """The blank line shifts only the last class, which no sample has."""
    (tmp_path / "c").write_text("\n".join([*NAMES[:-1], "", NAMES[-1]]))
    np.savez("x.npz", image=IMAGES, labels=[NAMES[min(c, 3)] for c in LABELS])
    assert "has 6 names" in refusal(*compare("x.npz", "--classes", "c"))
    np.savez("x.npz", image=IMAGES, labels=LABELS)
    assert "6 names for 5 classes" in cli_json(*compare("x.npz", "--classes", "c"))["task"]["note"]


def test_numbers_can_be_names(tmp_path):
    names = ["1", "10", "2", "3", "4"]
    (tmp_path / "c").write_text("\n".join(names))
    folder = pictures(tmp_path / "p", lambda i, c: f"{names[c]}/{i}.png")
    assert top1(folder, "--classes", "c") == TOP1


@pytest.mark.parametrize(
    "names",
    [
        [f"grade {4 - c}" for c in range(CLASSES)],
        [f"{name} {c}" for c, name in enumerate(NAMES)],
        [f"{name} {c + 1}" for c, name in enumerate(NAMES)],
    ],
    ids=["grades", "its class", "its class from 1"],
)
def test_a_name_can_end_in_a_number(names, tmp_path):
    (tmp_path / "c").write_text("\n".join(names))
    np.savez("x.npz", image=IMAGES, labels=[names[c] for c in LABELS])
    assert top1("x.npz", "--classes", "c") == TOP1


def test_an_unknown_heading_is_no_class(tmp_path):
    (tmp_path / "t").write_text(lines(lambda i, c: f"img{i},{NAMES[c]}", "id,breed", AS_TEXT))
    folder = pictures(tmp_path / "p", lambda i, c: f"img{i}.png")
    assert top1(folder, "--labels", "t", "--classes", "classes.txt") == TOP1


REFUSED = {
    "columns 'category', 'class'": lines(lambda i, c: f"{c // 2},{c}", "category,class"),
    "any of the columns 1, 3": lines(lambda i, c: f"{NAMES[c]},{i}.png,1"),
    "any of the columns 2, 3": lines(lambda i, c: f"img{i}.png,{c},{i % 3}"),
    "any of the columns 1, 2": lines(lambda i, c: f"{NAMES[c]},{i % 3}"),
    "out of order": lines(lambda i, c: f"{3 * i},{c}", "id,label", AS_TEXT),
    "lack 'sandal'": lines(lambda i, c: NAMES[c] if i else "sandal"),
    "lack 'dress 2'": lines(lambda i, c: NAMES[c] if i else "dress 2"),
    "a label is 5": lines(lambda i, c: f"{c + 1}"),
    "lack 'c0', 'c1'": lines(lambda i, c: f"c{c}"),
    "line 4 has 3 cells": lines(lambda i, c: f"{i},{c}" + ",4" * (i == 2), "id,label"),
    "same key more than once": json.dumps(dict(ROWS))[:-1] + ', "0": 4}',
    "near chance": lines(lambda i, c: f"{(c + 2) % CLASSES}"),
    "line 8 is not a single 1": lines(lambda i, c: one_hot(c if i != 7 else -1)),
    "read as the heading": lines(lambda i, c: f"{c}" if i else "n/a"),
    "not valid JSON": "[1, 2,]",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_table_that_cannot_be_right_is_named(cause, tmp_path):
    (tmp_path / "t").write_text(REFUSED[cause])
    assert cause in refusal(*compare("x.npz", "--labels", "t", "--classes", "classes.txt"))


def test_sorted_names_must_be_as_many_as_the_classes(tmp_path):
    (tmp_path / "t").write_text(lines(lambda i, c: f"c{min(c, 3)}"))
    assert "the data has 4 classes" in refusal(*compare("x.npz", "--labels", "t"))


def test_labels_and_class_names_are_decoded_alike(tmp_path):
    names = [f"{name} é" for name in NAMES]
    (tmp_path / "config.json").write_text(
        json.dumps({"id2label": dict(enumerate(names))}, ensure_ascii=False), encoding="utf-16"
    )
    text = lines(lambda i, c: names[c], "label")
    (tmp_path / "t").write_text(text, encoding="utf-8-sig")
    assert top1("x.npz", "--labels", "t") == TOP1
    (tmp_path / "t").write_text(text, encoding="cp1252")
    assert "not UTF-8" in refusal(*compare("x.npz", "--labels", "t"))


@pytest.mark.parametrize(
    "arrays",
    [
        {"label": LABELS},
        {"y": np.float32(LABELS)},
        {"y": np.eye(CLASSES)[LABELS]},
        {"labels": [f"class_{c}" for c in LABELS]},
        {"labels": [str(c).encode() for c in LABELS]},
    ],
)
def test_labels_in_the_archive(arrays):
    np.savez("x.npz", image=IMAGES, **arrays)
    assert top1("x.npz") == TOP1


def test_other_targets_in_the_archive_are_passed_over():
    np.savez("x.npz", image=IMAGES, y=np.full(40, 0.5))
    (warning,) = cli_json("inspect", "m.onnx", "--data", "x.npz")["data_warnings"]
    assert "'y' is not used as labels" in warning


def test_an_array_that_may_be_meant_as_labels_is_named():
    np.savez("x.npz", image=IMAGES, y_test=LABELS)
    (warning,) = cli_json("inspect", "m.onnx", "--data", "x.npz")["data_warnings"]
    assert "No labels are read from 'y_test'" in warning


def test_labels_of_whole_batches():
    np.savez("x.npz", image=IMAGES.reshape(4, 10, 1, 1, -1), y=np.reshape(LABELS, (4, 10)))
    assert top1("x.npz") == TOP1


def test_names_in_a_folder_of_batches_need_the_list(tmp_path):
    (tmp_path / "feeds").mkdir()
    for i, c in ROWS:
        np.savez(f"feeds/{i}.npz", image=IMAGES[i : i + 1], label=[NAMES[c]])
    assert top1("feeds", "--classes", "classes.txt") == TOP1
    assert "no list of those names" in refusal(*compare("feeds"))


@pytest.mark.parametrize(
    "name_of",
    [
        lambda i, c: f"c{c}/{i}." + ["png", "tif", "TIFF", "gif", "pgm"][c],
        lambda i, c: f"{'train' if i < 30 else 'val'}/c{c}/{i}.png",
        lambda i, c: f"download/Validation/{c}/{i}.png",
        lambda i, c: f"{'TrainSet' if i < 30 else 'holdout'}/c{c}/{i}.png",
        lambda i, c: f"n0144076{c}/images/{i}.png",
    ],
)
def test_folders_of_classes(name_of, tmp_path):
    assert top1(pictures(tmp_path / "p", name_of)) == TOP1


def test_pictures_without_an_extension(tmp_path):
    folder = pictures(tmp_path / "p", lambda i, c: f"{c}/{i}.png")
    for path in folder.glob("1/*"):
        path.rename(path.with_suffix(""))
    (folder / "1/README").write_text("These are trousers.")
    assert top1(folder) == TOP1


def test_a_class_that_cannot_be_read_is_counted_and_shifts_no_other(tmp_path):
    folder = pictures(tmp_path / "p", lambda i, c: c != 1 and f"c{c}/{i}.png")
    (folder / "c1").mkdir()
    (folder / "c1/a.heic").write_bytes(b"unknown")
    report = cli_json(*compare(folder, "--preprocess", "unit"))
    assert report["top1_float"] == 100 * np.mean([i % 8 != 0 for i, c in ROWS if c != 1])
    assert "a.heic" in report["data_warnings"][0]


def test_a_missing_class_folder(tmp_path):
    folder = pictures(tmp_path / "p", lambda i, c: c != 3 and f"alias_{c}/{i}.png")
    assert "the data has 4 classes" in refusal(*compare(folder))
    assert "4 classes" in refusal("tune", "m.onnx", "-o", "r.json", *compare(folder)[3:])
    assert "No top-1" in cli("quantize", "m.onnx", "-o", "q.onnx", "--data", folder).stdout
    expected = 100 * np.mean([i % 8 != 0 for i, c in ROWS if c != 3])
    assert top1(folder, "--classes", "classes.txt") == expected


def test_a_float_model_near_chance_judges_no_drop():
    np.savez("x.npz", image=IMAGES, labels=sorted(LABELS))
    for command in (["tune"], ["quantize", "--auto"]):
        assert "near chance" in refusal(*command, "m.onnx", "-o", "out", *compare("x.npz")[3:])
    report = cli_json("compare", "m.onnx", "m.onnx", "--data", "x.npz")
    assert "labels or the preprocessing are probably wrong" in report["label_warning"]
    assert report["label_warning"] in report["verdict"]["reason"]


def test_shuffled_labels_of_a_few_classes_are_near_chance():
    """Half of the labels are right, which is far above one in five."""
    answers = np.arange(200) % 2
    images = np.eye(CLASSES, dtype=np.float32)[answers].reshape(-1, 1, 1, CLASSES)
    np.savez("x.npz", image=images, labels=sorted(answers))
    assert "50.00% with the labels shuffled" in refusal(*compare("x.npz"))
    np.savez("x.npz", image=images, labels=answers)
    assert top1("x.npz") == 100


@pytest.mark.parametrize("answer", [0, CLASSES - 1])
def test_few_samples_of_ordered_arrays_hold_the_first_and_the_last_class(answer):
    """The model always gives one answer, so its top-1 is the share of that class."""
    images = np.eye(CLASSES, dtype=np.float32)[[answer] * 40].reshape(IMAGES.shape)
    np.savez("x.npz", image=images, labels=sorted(LABELS))
    report = cli_json("compare", "m.onnx", "m.onnx", "--data", "x.npz", "--samples", 10)
    assert report["top1_float"] == pytest.approx(100 / CLASSES, abs=10)


@pytest.mark.parametrize("folder_of", [lambda i, c: f"{c}", lambda i, c: f"{c}/{0 if c else i}"])
def test_few_samples_are_spread_over_the_classes(folder_of, tmp_path):
    """The model always answers 0, so its top-1 is the share of that class."""
    for c in range(CLASSES):
        for i in range(10):
            (folder := tmp_path / "p" / folder_of(i, c)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.uint8([[255, 0, 0, 0, 0]])).save(folder / f"{i}.png")
    for samples in (5, 10):
        report = cli_json("compare", "m.onnx", "m.onnx", "--data", "p", "--samples", samples)
        assert (report["samples"], report["top1_float"]) == (samples, 100 / CLASSES)


@pytest.mark.parametrize(
    ("goal", "last"),
    [("--max-drop", "Identity"), ("--max-kl", "Identity"), ("--min-sqnr", "ArgMax")],
)
def test_a_goal_that_cannot_be_judged_is_refused_before_the_samples_run(goal, last):
    nodes = [node("MatMul", "row w", "logits"), node(last, "logits", "answer")]
    weights = {"w": np.eye(CLASSES, dtype=np.float32)}
    open_model("m.onnx", {"row": (1, ["N", CLASSES])}, nodes, weights)
    data = ["--data", "random", "--samples", 10**9, goal, 1]
    assert "to judge" in cli("compare", "m.onnx", "m.onnx", *data, expect=2, timeout=60).stderr


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        ("--mean 0.5 --bgr --fit crop", "--mean, --fit, --bgr have no effect"),
        ("--context 8", "--context has no effect"),
        ("--samples 41", "only 40 samples"),
        ("--target onnx --target-cpu any", "--target-cpu has no effect"),
        ("--activations none --target-cpu any", "no activation is quantized"),
        ("--activations int16 --target-cpu any", "--target-cpu has no effect"),
        ("--form storage", "--data has no effect"),
        ("--constant-b-only", "the second input of every MatMul is constant"),
        ("--eval-data x.npz", "--eval-data has no effect"),
        ("--target-cpu any --samples 40", None),
    ],
)
def test_a_flag_without_effect_says_so(flags, note):
    command = ["quantize", "m.onnx", "-o", "q.onnx", "--no-verify", "--data", "x.npz"]
    said = cli(*command, *flags.split()).stderr
    assert note in said if note else "no effect" not in said


def test_flags_that_do_not_suit_the_model_say_so(tmp_path):
    itself = ["compare", "m.onnx", "m.onnx", "--data"]
    grey = pictures(tmp_path / "grey", lambda i, c: f"{i}.png")
    assert "--bgr has no effect" in cli(*itself, grey, "--bgr").stderr
    inputs = {"image": (2, ["N", 1, "H", "W"])}
    open_model("any.onnx", inputs, [node("Cast", "image", "y", to=1)], {})
    flags = ["--data", grey, "--fit", "pad", "--preprocess", "unit"]
    said = cli("compare", "any.onnx", "any.onnx", *flags).stderr
    assert "--fit has no effect" in said
    assert "--preprocess has no effect" in said
    assert "--device has no effect" in cli("layers", "m.onnx", "--device", "cpu").stderr
    named = [*itself, "x.npz", "--classes", "classes.txt", "--task"]
    assert "--classes has no effect" in cli(*named, "embedding").stderr
    assert "no effect" not in cli(*named, "classification").stderr
