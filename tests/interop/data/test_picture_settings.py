"""Pictures against transformers' image processors, and against timm's rules done with Pillow."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support import cli, cli_json, node, open_model, refusal

HALVES = {"image_mean": 0.5, "image_std": 0.5}
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
OPEN = ["n", 3, "h", "w"]


def sides(height, width):
    return {"height": height, "width": width}


def grain(width, height, channels=3):
    """Every pixel differs from its neighbours, so a shift or another filter shows."""
    shape = (height, width, channels)
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


def nchw(image):
    return np.asarray(image, np.float32).transpose(2, 0, 1)[None]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    (tmp_path / "pictures").mkdir()
    return tmp_path / "model"


def comparison(images, expected, shape=OPEN, mask=None):
    """One model passes on its last input, and the other always says `expected`."""
    for i, image in enumerate(images):
        image.save(f"pictures/{i}.png")
    inputs = {"pixel_values": (1, shape)} | ({"pixel_mask": (7, mask)} if mask else {})
    cast = node("Cast", list(inputs)[-1], "x", to=onnx.TensorProto.FLOAT)
    open_model("model/model.onnx", inputs, [cast, node("Identity", "x", "y")], {})
    nodes = [cast, node("ReduceMin", "x", "least", keepdims=0), node("Sub", "least least", "zero")]
    open_model(
        "other.onnx", inputs, [*nodes, node("Add", "zero k", "y")], {"k": np.float32(expected)}
    )
    return ["compare", "model", "other.onnx", "--data", "pictures", "--task", "none"]


def assert_fed(images, expected, *flags, **shapes):
    """Returns the warnings about the data."""
    report = cli_json(*comparison(images, expected, **shapes), *flags)
    (output,) = report["outputs"]
    # Being one level off in a tenth of the pixels gives about 50 dB.
    assert output["status"] == "exact" or output["sqnr_db"] > 50
    return report["data_warnings"]


def processed(folder, kind, images):
    transformers = pytest.importorskip("transformers")
    processor = getattr(transformers, f"{kind}ImageProcessorPil").from_pretrained(folder)
    return processor(images=images, return_tensors="np")


PROCESSORS = [
    *(("ViT", {"size": [37, 90], "resample": number}) for number in range(6)),
    ("ViT", {"size": {"max_height": 50, "max_width": 40}, "do_rescale": False}),
    ("ViT", {"size": 30, "default_to_square": False}),
    ("DeiT", {}),
    ("Beit", {"size": 30, "do_normalize": None}),
    ("Pvt", {"size": 30}),
    ("CLIP", {"size": 33, "crop_size": 30}),
    ("Bit", {"size": {"shortest_edge": 30}, "crop_size": sides(35, 35), **IMAGENET}),
    ("Llava", {"size": 32, "crop_size": 32, "do_pad": True}),
    ("Siglip", {}),
    ("Blip", {"size": 30}),
    ("ConvNext", {"size": 40, "crop_pct": 0.9}),
    ("ConvNext", {}),
    ("MobileNetV1", {}),
    ("MobileNetV2", {"size": 40, "crop_size": 33}),
    ("MobileViT", {"size": 40, "crop_size": 32, "do_normalize": True}),
    ("EfficientNet", {"size": 32, "rescale_factor": 1 / 127.5, "rescale_offset": True}),
    ("Levit", {"size": 35, "crop_size": 35}),
    ("PoolFormer", {"size": 35, "crop_size": 35}),
    ("Segformer", {"size": 30, "do_center_crop": True, "crop_size": 20}),
    ("Detr", {"size": 40, "max_size": 55}),
    ("Yolos", {"size": {"shortest_edge": 50, "longest_edge": 100}}),
    ("RTDetr", {"size": sides(30, 40)}),
    ("DPT", {"size": 42, "keep_aspect_ratio": True, "ensure_multiple_of": 14}),
    ("DPT", {"do_resize": False, "do_pad": True, "size_divisor": 32}),
    ("GLPN", {"size_divisor": 8}),
    ("Donut", {"size": [48, 64], "do_align_long_axis": True}),
    ("OwlViT", {"size": 30}),
    ("Sam", {"size": {"longest_edge": 64}, "pad_size": sides(64, 64)}),
    ("Swin2SR", {"pad_size": 16}),
]


@pytest.mark.parametrize("size", [(75, 46), (48, 83)], ids=["wide", "tall"])
@pytest.mark.parametrize(("kind", "settings"), PROCESSORS)
def test_a_picture_is_fed_as_its_processor_feeds_it(kind, settings, size, folder):
    saved = {"image_processor_type": f"{kind}ImageProcessor", **settings}
    write(folder / "preprocessor_config.json", saved)
    image = grain(*size)
    assert assert_fed([image], processed(folder, kind, image)["pixel_values"]) == []


@pytest.mark.parametrize(
    "files",
    [
        {"preprocessor_config": {"feature_extractor_type": "CLIPFeatureExtractor"}},
        {"preprocessor_config": {"image_processor_type": "CLIPImageProcessorFast"}},
        {"preprocessor_config": {"size": 224}, "config": {"model_type": "clip"}},
        {
            "processor_config": {"image_processor": {"image_processor_type": "CLIPImageProcessor"}},
            "preprocessor_config": {"image_processor_type": "ViTImageProcessor"},
        },
    ],
)
def test_the_class_is_found_wherever_it_is_named(files, folder):
    for name, content in files.items():
        write(folder / f"{name}.json", content)
    image = grain(75, 46, channels=4)  # CLIP lays it over white.
    assert_fed([image], processed(folder, "CLIP", image)["pixel_values"], shape=[1, 3, 224, 224])


def test_owlv2_pads_to_a_square_and_blurs(folder):
    saved = {"image_processor_type": "Owlv2ImageProcessor", "size": 8, **HALVES}
    write(folder / "preprocessor_config.json", saved)
    # Halving blurs with a deviation of half a pixel, and then averages pairs of pixels.
    bell = np.exp(-2.0 * np.arange(-2, 3) ** 2)
    mirrored = np.pad(np.eye(16), ((2, 2), (0, 0)), "reflect")
    blur = sum(weight * mirrored[i : i + 16] for i, weight in enumerate(bell / bell.sum()))
    halve = blur.reshape(8, 2, 16).mean(1)
    square = np.pad(nchw(grain(16, 9)), ((0, 0), (0, 0), (0, 7), (0, 0)))
    assert_fed([grain(16, 9)], halve @ square @ halve.T / 127.5 - 1)


@pytest.mark.parametrize(
    ("mode", "resized", "corner"),
    [("center", (67, 40), (18, 4)), ("squash", (40, 40), (4, 4)), ("border", (40, 24), (4, -4))],
)
def test_timms_crop_modes(mode, resized, corner, folder):
    """A share of 0.8 makes 40 of 32. torchvision rounds the margin of 17.5 to 18."""
    saved = {"input_size": [3, 32, 32], "crop_pct": 0.8, "crop_mode": mode}
    write(folder / "config.json", {"pretrained_cfg": saved})
    image, expected = grain(78, 46), Image.new("RGB", (32, 32), (124, 116, 104))
    expected.paste(image.resize(resized, Image.Resampling.BICUBIC), (-corner[0], -corner[1]))
    mean, deviation = (np.reshape(values, (3, 1, 1)) for values in IMAGENET.values())
    assert_fed([image], (nchw(expected) / 255 - mean) / deviation)


@pytest.mark.parametrize("padding", [{}, {"pad_size": sides(64, 64)}])
def test_a_batch_is_padded_and_its_mask_marks_that(padding, folder):
    saved = {"image_processor_type": "DetrImageProcessor", "size": 32, "max_size": 60, **padding}
    write(folder / "preprocessor_config.json", saved)
    images = [grain(75, 46), grain(48, 83)]
    expected = processed(folder, "Detr", images)
    for key in ("pixel_values", "pixel_mask"):
        command = comparison(images, expected[key], [2, 3, "h", "w"], [2, "h", "w"])
        for path in ("model/model.onnx", "other.onnx"):
            model = onnx.load(path)
            model.graph.node[0].input[0] = key
            onnx.save(model, path)
        (output,) = cli_json(*command)["outputs"]
        assert output["status"] == "exact" or output["sqnr_db"] > 50


def test_a_mask_of_another_size_marks_the_padding_too():
    expected = np.zeros((1, 4, 4))
    expected[:, 1:3] = 1
    assert_fed([grain(32, 16)], expected, "--fit", "pad", shape=[1, 3, 16, 16], mask=[1, 4, 4])


def test_the_models_fixed_size_wins_and_the_result_says_so(folder):
    saved = {"image_processor_type": "ViTImageProcessor", "size": 32, "resample": 3}
    write(folder / "preprocessor_config.json", saved)
    image = grain(75, 46)
    expected = nchw(image.resize((20, 20), Image.Resampling.BICUBIC)) / 127.5 - 1
    (warning,) = assert_fed([image], expected, shape=[1, 3, 20, 20])
    assert "another size to 1 picture" in warning


def test_flags_override_the_folder(folder):
    write(folder / "preprocessor_config.json", {"image_processor_type": "CLIPImageProcessor"})
    image = grain(75, 46)
    flags = ["--preprocess", "raw", "--size", "30x20", "--fit", "stretch", "--resample", "box"]
    assert_fed([image], nchw(image.resize((30, 20), Image.Resampling.BOX)), *flags)


VIT = {"image_processor_type": "ViTImageProcessor"}


@pytest.mark.parametrize(
    ("name", "saved", "cause"),
    [
        ("preprocessor_config", {"image_processor_type": "NougatImageProcessor"}, "Nougat"),
        ("preprocessor_config", {**VIT, "do_crop_margin": True}, "'do_crop_margin'"),
        ("preprocessor_config", {**VIT, "resample": 9}, "'resample' is 9"),
        ("preprocessor_config", {**VIT, "size": {"max_pixels": 9}}, "max_pixels"),
        ("preprocessor_config", {**VIT, "size": 10**9}, "'size'"),
        ("preprocessor_config", {**VIT, "image_std": [1, 0, 1]}, "'image_std'"),
        ("preprocessor_config", {**HALVES, "size_divisor": 32}, "'size_divisor'"),
        ("preprocessor_config", {"auto_map": {"AutoImageProcessor": "own.Own"}}, "own.Own"),
        ("config", {"pretrained_cfg": {"crop_mode": "corner"}}, "corner"),
    ],
)
def test_what_is_not_implemented_stops_only_pictures(name, saved, cause, folder):
    write(folder / f"{name}.json", saved)
    image = grain(8, 8)
    message = refusal(*comparison([image], nchw(image)))
    assert f"{name}.json" in message
    assert cause in message
    assert assert_fed([image], nchw(image), "--preprocess", "raw") == []
    (folder / "arrays").mkdir()
    np.save(folder / "arrays/0.npy", nchw(image))
    cli("compare", "model", "other.onnx", "--data", folder / "arrays")


def test_a_model_type_whose_processor_is_not_implemented(folder):
    write(folder / "config.json", {"model_type": "zoedepth"})
    write(folder / "preprocessor_config.json", HALVES)
    assert "'zoedepth'" in refusal(*comparison([grain(8, 8)], 0))


def test_an_assumed_scale_is_named():
    image = grain(8, 8)
    (warning,) = assert_fed([image], nchw(image) / 255)
    assert "0 to 1 was assumed" in warning
    assert assert_fed([image], nchw(image) / 255, "--preprocess", "unit") == []


@pytest.mark.parametrize("name", ["0.png", "0.tif", "0.pgm"])
def test_sixteen_bits_are_kept(name):
    """All the levels lie within one step of 8 bits."""
    levels = np.random.default_rng(0).integers(29_990, 30_150, (8, 8), np.uint16)
    Image.fromarray(levels).save(f"pictures/{name}")
    expected = (levels / 257 - 117)[None, None]
    flags = ["--preprocess", "raw", "--mean", 117]
    (warning,) = assert_fed([], expected, *flags, shape=[1, 1, 8, 8])
    assert "16-bit" in warning


def test_twelve_bits_in_a_ppm_file_are_stretched_to_white():
    levels = np.random.default_rng(0).integers(0, 4096, (8, 8, 3))
    content = b"P6\n# A camera's raw levels\n8 8 4095\n" + levels.astype(">u2").tobytes()
    Path("pictures/0.ppm").write_bytes(content)
    Path("pictures/1.ppm").write_bytes(content[:-1])
    expected = np.round(levels / 4095 * 65535).transpose(2, 0, 1)[None] / 65535
    warnings = assert_fed([], expected, "--preprocess", "unit", shape=[1, 3, 8, 8])
    assert any("1.ppm' (it is cut short" in warning for warning in warnings)


@pytest.mark.parametrize("sizes", [[40], [20, 20], [32, 6, 2]])
def test_samples_are_drawn_from_all_of_each_class(sizes, folder):
    """The model answers a picture's class in the second half of that class, and else another."""
    for label, size in enumerate(sizes):
        (folder.parent / f"pictures/{label}").mkdir()
        for i in range(size):
            row = 255 * np.eye(4, dtype=np.uint8)[[label if i >= size / 2 else 3]]
            Image.fromarray(row).save(f"pictures/{label}/{i}.png")
    open_model("m.onnx", {"x": (1, ["n", 1, 1, 4])}, [node("Flatten", "x", "logits")], {})
    report = cli_json("compare", "m.onnx", "m.onnx", "--data", "pictures", "--samples", 12)
    assert report["samples"] == 12
    assert report["top1_float"] == pytest.approx(50, abs=17)
