"""Pictures against Pillow, labels as people save them, the model zoo's layout, and noise."""

import shutil

import networks
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image, ImageOps
from support import SAMPLE, cli, cli_json, node, refusal, save_model, without_timing

MODEL = SAMPLE / "model.onnx"


def photograph(width=61, height=45):
    """Smooth colours with some grain."""
    rng = np.random.default_rng(0)
    coarse = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8))
    pixels = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC)) * 0.8
    return Image.fromarray((pixels + rng.integers(0, 50, pixels.shape)).astype(np.uint8))


def sqnr_against(expected, folder, *flags):
    """Of the tensor that the pictures become: one model passes it on, the other says `expected`."""
    inputs = {"x": np.zeros_like(expected)}
    nodes = [node("Mul", "x zero", "nothing"), node("Add", "nothing k", "y")]
    constant = save_model(folder / "a.onnx", nodes, inputs, {"zero": np.float32(0), "k": expected})
    passing = save_model(folder / "b.onnx", [node("Identity", "x", "y")], inputs, {})
    report = cli_json("compare", constant, passing, "--data", folder / "pictures", *flags)
    assert report["samples"] == 1
    return report["outputs"][0]["sqnr_db"] or np.inf


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures/notes.txt").write_text("a stray file")
    return tmp_path / "pictures"


def nchw(image):
    return np.ascontiguousarray(np.asarray(image, np.float32).transpose(2, 0, 1)[None])


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "RGB"),
        ("a.PNG", "RGBA"),
        ("a.png", "L"),
        ("a.png", "P"),
        ("a.JPG", "RGB"),
        ("a.jpeg", "L"),
        ("a.bmp", "RGB"),
        ("a.webp", "RGB"),
    ],
)
@pytest.mark.parametrize("size", [(24, 20), (90, 45)])
def test_a_picture_is_read_and_resized_as_pillow_does(name, mode, size, pictures):
    image = photograph().convert(mode)
    if mode == "RGBA":
        image.putalpha(100)
    image.save(pictures / name)
    expected = Image.open(pictures / name).convert("RGB").resize(size, Image.Resampling.BILINEAR)
    assert sqnr_against(nchw(expected) / 255, pictures.parent) > 55


@pytest.mark.parametrize(
    ("name", "orientation"),
    [("a.jpg", 6), ("a.webp", 8), *(("a.png", each) for each in range(2, 9))],
)
def test_a_photograph_is_turned_upright(name, orientation, pictures):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photograph().save(pictures / name, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(pictures / name))
    assert upright.size == ((45, 61) if orientation > 4 else (61, 45))
    assert sqnr_against(nchw(upright), pictures.parent, "--preprocess", "raw") > 55


def test_cropping_and_padding(pictures):
    image = photograph(80, 40)
    image.save(pictures / "a.png")
    cropped = image.resize((40, 20), Image.Resampling.BILINEAR).crop((10, 0, 30, 20))
    padded = ImageOps.pad(image, (20, 20), Image.Resampling.BILINEAR)
    assert sqnr_against(nchw(cropped) / 255, pictures.parent, "--fit", "crop") > 55
    assert sqnr_against(nchw(padded) / 255, pictures.parent, "--fit", "pad") > 55


def test_normalization_and_layout(pictures):
    photograph().save(pictures / "a.png")
    pixels = np.asarray(photograph(), np.float32)[None]
    mean, deviation = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
    normalized = (pixels / 255 - mean) / deviation
    assert sqnr_against(normalized, pictures.parent, "--preprocess", "imagenet") > 120
    flags = ["--preprocess", "raw", "--bgr", "--mean", "1,2,3", "--std", "128"]
    assert (
        sqnr_against((pixels[0, ..., ::-1] - np.float32([1, 2, 3])) / 128, pictures.parent, *flags)
        > 120
    )
    grey = np.asarray(photograph().convert("L"), np.float32)[None, None]
    assert sqnr_against(grey / 255, pictures.parent) > 60


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Sixty test images, as an array and in a folder per class, and an int4 model's figures."""
    folder = tmp_path_factory.mktemp("labelled")
    test = np.load(SAMPLE / "test.npz")
    images, labels = test["image"][:60], test["labels"][:60]
    np.save(folder / "images.npy", images)
    np.save(folder / "labels.npy", labels)
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        path = folder / f"by_class/{'abcdefghij'[label]}/{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.rint(image[0] * 255).astype(np.uint8)).save(path)
    (folder / "by_class/a/broken.png").write_bytes(path.read_bytes()[:100])
    cli("quantize", MODEL, "-o", folder / "q.onnx", "--weights", "int4")

    def top1(*data):
        report = cli_json("compare", MODEL, folder / "q.onnx", "--data", *data)
        return report["top1_float"], report["top1_quantized"]

    return folder, labels, top1, top1(folder / "images.npy", "--labels", folder / "labels.npy")


def test_subfolders_give_labels_and_unreadable_files_are_named(labelled):
    folder, _, top1, expected = labelled
    assert expected[0] > 80
    assert top1(folder / "by_class") == expected
    assumed, warning = cli_json("inspect", MODEL, "--data", folder / "by_class")["data_warnings"]
    assert "0 to 1 was assumed" in assumed
    assert warning.startswith("1 sample could not be read")
    assert "broken.png" in warning


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("", "{label}\n"),
        ("", "{label:.18e}\n"),
        ("\ufeffid;Label\r\n", "{index};{label}\r\n"),
        ("Results,\n,\nlabel,note\n", '{label},"a, ""b""\nc"\n\n'),
        (",0\n", "{index},{label}\n"),
        ("class,label_id,fold\n", "shirt,{label},1\n"),
        ("n\tanswer\n", "{index}\t{label}\r"),
    ],
)
def test_labels_as_text(labelled, heading, row, tmp_path):
    folder, labels, top1, expected = labelled
    text = heading + "".join(row.format(index=i, label=label) for i, label in enumerate(labels))
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert top1(folder / "images.npy", "--labels", tmp_path / "labels.csv") == expected


def test_labels_are_matched_to_pictures_by_name(labelled, tmp_path):
    folder, labels, top1, expected = labelled
    rows = [f"{index}.png {label}" for index, label in enumerate(labels)][::-1]
    table = tmp_path / "val.txt"
    table.write_text("\n".join([*rows, "broken.png 0"]))
    assert top1(folder / "by_class", "--labels", table) == expected
    command = ["inspect", MODEL, "--data", folder / "by_class", "--labels", table]
    table.write_text("\n".join([*rows[1:], "broken.png 0"]))
    assert "59.png" in refusal(*command)
    table.write_text("\n".join([*rows, "broken.png shirt"]))
    assert "line 61 has 'shirt'" in refusal(*command)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--size", "32x32"], "does not suit"),
        (["--size", "big"], "WIDTHxHEIGHT"),
        (["--preprocess", "imagenet"], "grey"),
        (["--std", "0"], "above 0"),
        (["--mean", "1,2"], "three"),
    ],
)
def test_preprocessing_that_does_not_suit_is_named(labelled, flags, cause):
    assert cause in refusal("inspect", MODEL, "--data", labelled[0] / "by_class", *flags)


def test_the_model_zoos_layout(cnn, tmp_path):
    for index, feed in enumerate(cnn.feeds):
        (tmp_path / f"test_data_set_{index}").mkdir()
        onnx.save_tensor(
            numpy_helper.from_array(feed["x"]), tmp_path / f"test_data_set_{index}/input_0.pb"
        )
    assert cli_json("inspect", cnn.model, "--data", tmp_path) == cli_json(
        "inspect", cnn.model, "--data", cnn.data
    )
    assert "takes float32 [?, 1, 28, 28]" in refusal("inspect", MODEL, "--data", tmp_path)


def test_noise_is_seeded_and_says_what_it_is(tmp_path, out):
    for model in (MODEL, networks.attention(tmp_path).model):
        command = ["quantize", model, "-o", out, "--data", "random", "--samples", 4]
        assert "random noise" in cli(*command).stderr
        assert cli_json(*command)["random_data"]
        assert without_timing(cli_json(*command)) == without_timing(cli_json(*command))


def test_what_else_lies_in_a_folder_of_pictures(labelled, tmp_path):
    folder, _, top1, expected = labelled
    copy = shutil.copytree(folder / "by_class", tmp_path / "copy")
    shutil.copy(folder / "labels.npy", copy)
    photograph().save(copy / "b/whole.jpg")
    (copy / "b/cut.jpg").write_bytes((copy / "b/whole.jpg").read_bytes()[:-200])
    (copy / "b/whole.jpg").unlink()
    (copy / "k").mkdir()
    assert top1(copy) == expected
    report = cli_json("inspect", MODEL, "--data", copy, "--preprocess", "unit")
    empty, unreadable = report["data_warnings"]
    assert "'k' is empty" in empty
    assert "cut.jpg' (it is cut short)" in unreadable
    photograph().save(copy / "cover.png")
    assert "cover.png" in cli_json("inspect", MODEL, "--data", copy)["data_warnings"][0]


def test_a_class_column_that_is_in_doubt(labelled, tmp_path):
    (tmp_path / "t.csv").write_text("file,answer,fold\na.png,1,2\n")
    command = ["inspect", MODEL, "--data", labelled[0] / "by_class", "--labels", tmp_path / "t.csv"]
    assert "'answer', 'fold'" in refusal(*command)


def test_a_damaged_feed_is_named_and_left_out(cnn, tmp_path, out):
    (tmp_path / "feeds").mkdir()
    for index, feed in enumerate(cnn.feeds):
        np.savez(tmp_path / f"feeds/{index}.npz", **feed)
    (tmp_path / "feeds/0.npz").write_bytes((tmp_path / "feeds/0.npz").read_bytes()[:100])
    report = cli_json("quantize", cnn.model, "-o", out, "--data", tmp_path / "feeds")
    assert report["samples"] == 7
    assert "0.npz" in report["data_warnings"][0]
    np.save(tmp_path / "huge.npy", 1e300 * cnn.feeds[0]["x"].astype(np.float64))
    assert "too large for float32" in refusal("inspect", cnn.model, "--data", tmp_path / "huge.npy")
