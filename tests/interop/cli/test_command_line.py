"""What scripts rely on: keys, exit codes, messages, and files that appear whole or not at all."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import time

import networks
import numpy as np
import onnx
import pytest
from support import (
    CLI,
    ROOT,
    SAMPLE,
    cli,
    cli_json,
    node,
    normal,
    refusal,
    run,
    save_model,
    sqnr,
    without_timing,
)

MODEL = SAMPLE / "model.onnx"
DATA = SAMPLE / "calibration.npz"


@pytest.mark.parametrize("command", ["layers", "inspect", "quantize", "compare", "devices"])
def test_every_command_has_the_common_flags(command):
    text = cli(command, "--help").stdout
    assert all(flag in text for flag in ("--json", "--threads", "--device"))


def test_layers_gives_each_operator_its_axis(tmp_path):
    found = {}
    for make in networks.ALL:
        for layer in cli_json("layers", make(tmp_path).model)["layers"]:
            found[layer["op"], layer["id"]] = (
                layer["weight"],
                layer["shape"],
                layer["channel_axis"],
            )
    assert found["Conv", "stem"] == ("w1", [24, 3, 3, 3], 0)
    assert found["ConvTranspose", "up"] == ("w1", [6, 8, 2], 1)
    assert found["Gemm", "head"] == ("w5", [11, 40], 0)
    assert found["Gemm", "row_bias"] == ("w6", [20, 24], 1)
    assert found["MatMul", "batched"] == ("w3", [2, 18, 20], 2)
    assert found["MatMul", "from_left"] == ("w4", [10, 10], 0)
    assert found["MatMul", "scores"] == (None, None, None)
    assert found["Gather", "embed"] == ("table", [50, 48], 0)


def test_inspect_answers_in_the_order_asked(cnn):
    asked = ["--weights", "int4:block8", "--weights", "none", "--weights", "INT8:Tensor"]
    asked += ["--activations", "uint4", "--activations", "uint8:channel"]
    (layer,) = cli_json("inspect", *asked, cnn.model, "--layer", "w5", "--data", cnn.data)["layers"]
    assert [entry["scheme"] for entry in layer["weights"]] == ["int4:block8", "none", "int8:tensor"]
    assert [entry["bits_per_element"] for entry in layer["weights"]] == [
        8,
        32,
        pytest.approx(8 + 32 / 440),
    ]
    assert (layer["weights"][1]["sqnr_db"], layer["weights"][1]["status"]) == (None, "exact")
    assert [(entry["scheme"], entry["estimated"]) for entry in layer["activations"]] == [
        ("uint4", False),
        ("uint8:channel", True),
    ]


def test_inspect_plots_without_a_display(tmp_path):
    picture = tmp_path / "plots.png"
    bare = {
        key: value for key, value in os.environ.items() if key not in ("DISPLAY", "QT_QPA_PLATFORM")
    }
    cli("inspect", MODEL, "--weights", "int8", "--weights", "int4", "--plot", picture, env=bare)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert picture.stat().st_size > 30_000


def test_compare_agrees_with_numpy_and_judges_thresholds(out, tmp_path):
    cli("quantize", MODEL, "-o", out, "--weights", "int4")
    test = np.load(SAMPLE / "test.npz")
    feeds = [{"image": test["image"][:200]}]
    expected, actual = run(MODEL, feeds)[0], run(out, feeds)[0]
    top1 = [
        100 * np.mean(x.reshape(-1, 10).argmax(1) == test["labels"][:200])
        for x in (expected, actual)
    ]

    np.savez(tmp_path / "some.npz", **{name: test[name][:200] for name in test})
    command = ["compare", MODEL, out, "--data", tmp_path / "some.npz"]
    report = cli_json(*command)
    (output,) = report["outputs"]
    assert output["sqnr_db"] == pytest.approx(sqnr(expected, actual), abs=0.01)
    assert output["cosine"] == pytest.approx(
        expected @ actual / np.linalg.norm(expected) / np.linalg.norm(actual), abs=1e-5
    )
    assert [report["top1_float"], report["top1_quantized"]] == pytest.approx(top1)
    assert len(report["layers"]) == 14
    assert report["layers"][-1]["sqnr_db"] == pytest.approx(output["sqnr_db"], abs=0.01)

    drop = top1[0] - top1[1]
    cli(*command, "--min-sqnr", output["sqnr_db"] - 0.1, "--max-drop", drop + 0.01)
    assert "below" in cli(*command, "--min-sqnr", output["sqnr_db"] + 0.1, expect=1).stderr
    assert "drops" in cli(*command, "--max-drop", drop - 0.01, expect=1).stderr
    assert "no labels" in refusal("compare", MODEL, out, "--data", DATA, "--max-drop", 1)


def test_flags_rules_and_skips_take_their_turns(cnn, tmp_path, out):
    recipe = tmp_path / "recipe.json"
    rules = [{"match": "op:Conv", "weights": "uint8"}, {"match": "*wise", "weights": "uint4"}]
    recipe.write_text(json.dumps({"version": 1, "weights": "int8", "rules": rules}))
    report = cli_json(
        "quantize", cnn.model, "-o", out, "--recipe", recipe, "--weights", "int4", "--skip", "w3"
    )
    types = {
        t.name: onnx.TensorProto.DataType.Name(t.data_type)
        for t in onnx.load(out).graph.initializer
    }
    assert [types[f"w{i}_quantized"] for i in (1, 2, 4, 5)] == ["UINT8", "UINT4", "UINT8", "INT4"]
    assert types["w3"] == "FLOAT"
    assert report["quantized"] == ["stem", "depthwise", "grouped", "head"]
    assert (report["input_bytes"], report["output_bytes"]) == (
        cnn.model.stat().st_size,
        out.stat().st_size,
    )
    assert "outputs" not in report

    only = cli_json(
        "quantize", cnn.model, "-o", out, "--only", "op:Conv", "--only", "head", "--skip", "*wise"
    )
    assert only["quantized"] == ["stem", "grouped", "head"]


def test_a_version_1_recipe_still_exports(out):
    recipe = ROOT / "tests/fixtures/recipe_v1.json"
    report = cli_json(
        "quantize", MODEL, "-o", out, "--recipe", recipe, "--data", DATA, "--no-verify"
    )
    assert [entry["id"] for entry in report["skipped"]] == ["head.fc"]
    assert "outputs" not in report


@pytest.mark.parametrize(
    "choices", [[], ["--weights", "int4:block16:mse", "--activations", "uint8:channel:p99"]]
)
def test_bytes_do_not_depend_on_threads_or_device(choices, tmp_path):
    results = set()
    for option in (["--threads", 1], ["--threads", 5], ["--device", "reference"]):
        path = tmp_path / "out.onnx"
        report = cli_json("quantize", MODEL, "-o", path, "--data", DATA, *choices, *option)
        results.add((path.read_bytes(), str(without_timing(report))))
    assert len(results) == 1


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        (["--weights", "int7"], "unknown part 'int7'"),
        (["--weights", "int8:tensor:channel"], "given twice"),
        (["--weights", "int8:channel@5"], "axis 5"),
        (["--skip", "blok1.dw"], "'block1.dw'"),
        (["--only", "op:LSTM"], "Conv, Gemm"),
        (["--activations", "uint8"], "needs calibration data"),
        (["--activations", "int8:block32", "--data", DATA], "int8:block32:dynamic"),
        (["--data", "missing.npz"], "missing.npz"),
        (["--data", MODEL], "not a NumPy"),
        (["--data", DATA, "--samples", 0], "--samples"),
        (["--recipe", MODEL], "not UTF-8 text"),
        (["--target", "tflite"], "'tflite'"),
        (["--device", "tpu"], "'tpu'"),
        (["--threads", "-1"], "--threads"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_a_bad_choice_is_named_and_the_old_file_is_kept(choices, cause, out):
    out.write_text("precious")
    assert cause in refusal("quantize", MODEL, "-o", out, *choices)
    assert [path.read_text() for path in out.parent.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"pixels": np.zeros((2, 1, 28, 28), np.float32)}, "'image'"),
        ({"image": np.zeros((2, 28, 28, 1), np.float32)}, "transpose"),
        ({"image": np.zeros((2, 1, 32, 32), np.float32)}, "[2, 1, 32, 32]"),
        ({"image": np.zeros((2, 1, 28, 28), np.uint8)}, "uint8"),
        ({"image": np.zeros((0, 1, 28, 28), np.float32)}, "no samples"),
        ({"image": np.full((2, 1, 28, 28), np.nan, np.float32)}, "NaN"),
        ({"image": np.array([None])}, "objects"),
        ({"image": np.zeros((2, 1, 28, 28), np.float32), "labels": np.zeros(3, int)}, "label"),
    ],
)
def test_data_that_does_not_suit_is_named(arrays, cause, tmp_path, out):
    np.savez(tmp_path / "bad.npz", **arrays)
    assert cause in refusal("quantize", MODEL, "-o", out, "--data", tmp_path / "bad.npz")
    assert cause in refusal(
        "quantize", MODEL, "-o", out, "--data", DATA, "--eval-data", tmp_path / "bad.npz"
    )
    assert not out.exists()


@pytest.mark.parametrize(
    "save",
    [
        lambda path, x: np.save(path / "x.npy", x),
        lambda path, x: np.save(path / "x.npy", x[:, None]),
        lambda path, x: np.save(path / "x.npy", np.asfortranarray(x.astype(">f8"))),
        lambda path, x: np.savez_compressed(path / "x.npz", image=x),
        lambda path, x: [
            np.save(path / f"{i}.npy", part) for i, part in enumerate(np.split(x, [3, 4]))
        ],
    ],
    ids=["npy", "whole feeds", "fortran big-endian float64", "compressed", "folder"],
)
def test_every_layout_of_the_same_samples_gives_the_same_ranges(save, tmp_path, tmp_path_factory):
    images = np.load(DATA)["image"][:12]
    save(tmp_path, images)
    files = list(tmp_path.iterdir())
    plain = tmp_path_factory.mktemp("plain") / "x.npz"
    np.savez(plain, image=images)
    command = ["inspect", MODEL, "--layer", "stem.conv", "--activations", "uint4:p90", "--data"]
    assert cli_json(*command, files[0] if len(files) == 1 else tmp_path) == cli_json(
        *command, plain
    )


def test_a_fixed_batch_is_filled_and_the_filling_is_not_counted(cnn, tmp_path, out):
    samples = np.concatenate([feed["x"] for feed in cnn.feeds])
    np.save(tmp_path / "odd.npy", samples[:5])
    report = cli_json("quantize", cnn.model, "-o", out, "--data", tmp_path / "odd.npy")
    expected, actual = (run(path, cnn.feeds)[0][: 5 * 11] for path in (cnn.model, out))
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(sqnr(expected, actual), abs=0.01)


def test_no_input_is_overwritten_under_any_name(tmp_path):
    model, data, recipe = tmp_path / "model.onnx", tmp_path / "data.npz", tmp_path / "recipe.json"
    onnx.save(onnx.load(MODEL), model, save_as_external_data=True, location="weights.bin")
    shutil.copy(DATA, data)
    recipe.write_text("{}")
    (tmp_path / "soft.onnx").symlink_to(model)
    (tmp_path / "hard.onnx").hardlink_to(model)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for output in [*before, tmp_path / ".." / tmp_path.name / "model.onnx"]:
        assert "same file" in refusal(
            "quantize", model, "-o", output, "--data", data, "--recipe", recipe
        )
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_unwritable_output_is_named(tmp_path):
    assert "does not exist" in refusal("quantize", MODEL, "-o", tmp_path / "nowhere/out.onnx")
    assert "a folder" in refusal("quantize", MODEL, "-o", tmp_path)


def test_names_cannot_steer_a_terminal(tmp_path):
    rng = np.random.default_rng(0)
    name = "\x1b[2Jé<b>"
    model = save_model(
        tmp_path / "m.onnx",
        [node("MatMul", "x w", name)],
        {"x": normal(rng, 1, 4)},
        {"w": normal(rng, 4, 4)},
    )
    assert "\x1b" not in cli("layers", model).stdout
    assert cli_json("layers", model)["layers"][0]["id"] == name


def test_progress_is_drawn_on_a_terminal_only(out):
    command = ["quantize", MODEL, "-o", out, "--data", DATA, "--weights", "uint8"]
    assert cli(*command, "--no-verify").stderr == ""
    leader, follower = pty.openpty()
    subprocess.run([CLI, *command], stdout=subprocess.DEVNULL, stderr=follower, check=True)
    assert b"Calibrating [" in os.read(leader, 4096)
    os.close(leader)
    os.close(follower)


def test_an_interrupt_exits_130_and_leaves_nothing(tmp_path):
    many = tmp_path / "many.npy"
    np.save(many, np.tile(np.load(DATA)["image"], (80, 1, 1, 1)))
    folder = tmp_path / "out"
    folder.mkdir()
    with subprocess.Popen(
        [CLI, "quantize", MODEL, "-o", folder / "q.onnx", "--form=qdq", "--data", many]
    ) as process:
        while process.poll() is None and not any(folder.iterdir()):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert list(folder.iterdir()) == []


def test_devices_says_why_one_cannot_be_used():
    devices = {device["name"]: device for device in cli_json("devices")["devices"]}
    assert devices["cpu"]["available"]
    if devices["cuda"]["available"]:
        pytest.skip("this machine has a GPU")
    assert devices["cuda"]["reason"] in refusal("layers", MODEL, "--device", "cuda")


def test_a_write_that_fails_half_way_loses_nothing(out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    out.write_text("precious")
    assert "Cannot write" in cli("quantize", MODEL, "-o", out, expect=3, preexec_fn=limit).stderr
    assert [path.read_text() for path in out.parent.iterdir()] == ["precious"]


def test_a_kill_before_the_export_is_verified_loses_nothing(out):
    out.write_text("precious")
    data = ["--activations", "none", "--data", "random", "--samples", "1000000"]
    with subprocess.Popen([CLI, "quantize", MODEL, "-o", out, *data]) as process:
        while process.poll() is None and not any(out.parent.glob(".quantscope-*/*")):
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert out.read_text() == "precious"


def test_external_data_is_followed_only_into_the_models_real_folder(tmp_path):
    blobs, snapshot, elsewhere = (tmp_path / name for name in ("blobs", "snapshot", "elsewhere"))
    for folder in (blobs, snapshot, elsewhere):
        folder.mkdir()
    onnx.save(
        onnx.load(MODEL),
        blobs / "1a2b",
        format="protobuf",
        save_as_external_data=True,
        location="w.bin",
    )
    (blobs / "w.bin").rename(blobs / "3c4d")
    (snapshot / "model.onnx").symlink_to("../blobs/1a2b")
    (snapshot / "w.bin").symlink_to("../blobs/3c4d")
    assert len(cli_json("layers", snapshot / "model.onnx")["layers"]) == 14

    (blobs / "3c4d").rename(elsewhere / "3c4d")
    (snapshot / "w.bin").unlink()
    (snapshot / "w.bin").symlink_to("../elsewhere/3c4d")
    assert "outside the model's folder" in refusal("layers", snapshot / "model.onnx")
