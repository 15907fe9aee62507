"""A figure is one that new data bears out: see "Samples" in docs/data.md."""

import json

import numpy as np
import onnx
import pytest
from chains import declare_outputs, noise, save_arrays, save_chain
from onnx import TensorProto
from PIL import Image
from support import cli, cli_json, constants, node, open_model, refusal, run, session, sqnr

FLOAT = TensorProto.FLOAT


def true_sqnr(model, export, x):
    return sqnr(*(run(path, [{"x": x}])[0] for path in (model, export)))


def input_scale(export):
    return constants(onnx.load(export).graph)["x_scale"]


@pytest.fixture
def model(tmp_path):
    return save_chain(tmp_path / "m.onnx", noise(0, 256, 64))


def test_a_calibration_that_fits_only_its_samples_is_found_out(model, tmp_path, out):
    x = noise(1, 12, 256)
    x[3] *= 20
    said = cli_json("quantize", model, "-o", out, "--data", save_arrays(tmp_path / "x.npz", x=x))
    assert (said["sampling"], said["samples"]) == ("held_out", 4)
    assert said["worst_samples"][0]["index"] == 3
    assert true_sqnr(model, out, x) > 25
    # The other samples' range clips the loud one at about a fifth of its deviation.
    assert said["outputs"][0]["sqnr_db"] < 3
    assert said["verdict"]["grade"] == "poor"
    assert input_scale(out) == pytest.approx((x.max() - x.min()) / 255)


def test_held_out_figures_are_those_of_an_export_that_has_not_seen_them(model, tmp_path, out):
    x, is_held = noise(1, 24, 256), np.arange(24) // 2 % 3 == 1  # Every third run of two.
    x[2] *= 3
    said = cli_json("quantize", model, "-o", out, "--data", save_arrays(tmp_path / "x.npz", x=x))
    rest = save_arrays(tmp_path / "rest.npz", x=x[~is_held])
    cli("quantize", model, "-o", out, "--data", rest)
    assert said["outputs"][0]["sqnr_db"] == pytest.approx(
        true_sqnr(model, out, x[is_held]), abs=0.01
    )


def test_figures_that_held_out_samples_bear_out_are_of_all_samples(model, tmp_path, out):
    x = np.random.default_rng(1).uniform(-1, 1, (24, 256)).astype(np.float32)
    said = cli_json("quantize", model, "-o", out, "--data", save_arrays(tmp_path / "x.npz", x=x))
    assert (said["sampling"], said["samples"]) == ("confirmed", 24)
    assert said["outputs"][0]["sqnr_db"] == pytest.approx(true_sqnr(model, out, x), abs=0.01)


@pytest.mark.parametrize("command", ["report", "diagnose"])
def test_every_command_gives_the_same_held_out_figures(model, tmp_path, out, command):
    x = noise(1, 24, 256)
    x[2] *= 3
    data = ("--data", save_arrays(tmp_path / "x.npz", x=x))
    output = ("-o", tmp_path / "report.html") if command == "report" else ()
    said, exported = (
        cli_json(command, model, *output, *data),
        cli_json("quantize", model, "-o", out, *data),
    )
    assert (said["sampling"], said["outputs"]) == ("held_out", exported["outputs"])


def test_an_export_that_needs_no_data_is_measured_on_all_of_it(model, tmp_path, out):
    data = save_arrays(tmp_path / "x.npz", x=noise(1, 24, 256))
    said = cli_json("quantize", model, "-o", out, "--data", data, "--form", "storage")
    assert (said["sampling"], said["samples"]) == ("independent", 24)


@pytest.mark.parametrize("case", ["few", "same file", "copy"])
def test_figures_of_the_calibration_samples_are_called_that(model, tmp_path, out, case):
    x = noise(1, 7 if case == "few" else 24, 256)
    data = save_arrays(tmp_path / "x.npz", x=x)
    other = {"few": None, "same file": data, "copy": save_arrays(tmp_path / "y.npz", x=x[::-1])}[
        case
    ]
    words = (
        "quantize",
        model,
        "-o",
        out,
        "--data",
        data,
        *(("--eval-data", other) if other else ()),
    )
    said = cli_json(*words)
    assert said["sampling"] == "calibration"
    assert said["verdict"]["grade"] != "good"
    assert f"{len(x)} calibration samples" in cli(*words).stdout


@pytest.mark.parametrize("layout", ["npy", "npz", "compressed", "fortran", "folder", "batches"])
def test_samples_are_drawn_from_the_whole_set_with_their_labels(tmp_path, layout):
    """Sample i has the label i // 16, and is told from the others by the error that it causes."""
    labels = np.arange(64) // 16
    x = np.eye(4, dtype=np.float32)[labels] * (np.arange(64, dtype=np.float32) + 1)[:, None]
    inputs = {"x": (FLOAT, [4 if layout == "batches" else "N", 4])}
    files = [
        declare_outputs(open_model(tmp_path / name, inputs, [node("Add", "x b", "y")], {"b": bias}))
        for name, bias in (("m.onnx", np.zeros(4, np.float32)), ("q.onnx", np.ones(4, np.float32)))
    ]
    data = tmp_path / {"npy": "x.npy", "folder": "feeds"}.get(layout, "x.npz")
    if layout == "npy":
        np.save(data, x)
    elif layout == "folder":
        data.mkdir()
        for i, row in enumerate(x):
            np.savez(data / f"{i:02}.npz", x=row[None])
    else:
        save = np.savez_compressed if layout == "compressed" else np.savez
        save(data, x=np.asfortranarray(x) if layout == "fortran" else x)
    np.save(tmp_path / "labels.npy", labels)
    said = cli_json(
        "compare", *files, "--data", data, "--labels", tmp_path / "labels.npy", "--samples", 8
    )
    assert said["top1_float"] == 100
    assert sorted(sample["index"] // 8 for sample in said["worst_samples"]) == list(range(8))
    for sample in said["worst_samples"]:
        assert sample["sqnr_db"] == pytest.approx(20 * np.log10((sample["index"] + 1) / 2))


class Recurrence:
    """A model that forgets slowly, so that its errors build up."""

    def __init__(self, folder):
        nodes = [node("MatMul", "state w", "turned"), node("Add", "turned x", "next")]
        nodes.append(node("Neg", "next", "y"))
        weight = (0.999 * np.linalg.qr(noise(0, 32, 32))[0]).astype(np.float32)
        inputs = dict.fromkeys(("x", "state"), (FLOAT, [1, 32]))
        path = open_model(folder / "m.onnx", inputs, nodes, {"w": weight}, ["y", "next"])
        self.path = declare_outputs(path)

    @staticmethod
    def stream(path, recordings):
        """Returns the outputs, and the state that each frame was given."""
        loaded, outputs, states = session(path), [], []
        for frames in recordings:
            state = np.zeros((1, 32), np.float32)
            for frame in frames:
                states.append(state[0])
                y, state = loaded.run(None, {"x": frame[None], "state": state})
                outputs.append(y)
        return np.array(outputs), np.array(states)


@pytest.mark.parametrize("recordings", [1, 3])
@pytest.mark.parametrize("silence", [0, 40])
def test_state_that_was_recorded_is_run_as_a_stream(tmp_path, out, recordings, silence):
    model, frames = Recurrence(tmp_path).path, noise(1, recordings, 100, 32)
    frames[0, :silence] = 0
    expected, states = Recurrence.stream(model, frames)
    data = save_arrays(tmp_path / "x.npz", x=frames.reshape(-1, 32), state=states)
    said = cli_json("quantize", model, "-o", out, "--data", data, "--form", "storage")
    true = sqnr(expected, Recurrence.stream(out, frames)[0])
    assert said["own_state"]
    assert said["outputs"][0]["sqnr_db"] == pytest.approx(true, abs=0.05)


def test_frames_that_are_shuffled_are_no_stream(tmp_path, out):
    model, frames = Recurrence(tmp_path).path, noise(1, 100, 32)
    states, order = Recurrence.stream(model, [frames])[1], np.random.default_rng(0).permutation(100)
    data = save_arrays(tmp_path / "x.npz", x=frames[order], state=states[order])
    assert not cli_json("quantize", model, "-o", out, "--data", data)["own_state"]


def save_colour_classifier(path):
    nodes = [node("ReduceMean", "pixels", "colour", axes=[2, 3], keepdims=0)]
    nodes.append(node("MatMul", "colour w", "logits"))
    inputs, weights = {"pixels": (FLOAT, ["N", 3, 8, 8])}, {"w": np.eye(3, dtype=np.float32)}
    return declare_outputs(open_model(path, inputs, nodes, weights))


def save_colours(folder, names, count):
    for name, colour in zip(names, ("red", "lime", "blue"), strict=True):
        (folder / name).mkdir(parents=True)
        for i in range(count):
            Image.new("RGB", (8, 8), colour).save(folder / name / f"{i}.png")
    return folder


def test_names_that_the_models_list_lacks_give_no_top1(tmp_path):
    model = save_colour_classifier(tmp_path / "m.onnx")
    (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate("RGB"))}))
    words = (
        "compare",
        model,
        model,
        "--data",
        save_colours(tmp_path / "de", ("rot", "gruen", "blau"), 4),
    )
    said = cli_json(*words)
    assert "top1_float" not in said
    assert "'blau'" in said["label_warning"]
    assert "'blau'" in refusal(*words, "--max-drop", 1)
    (tmp_path / "hot.csv").write_text("blau,gruen,rot\n" + "1,0,0\n0,1,0\n0,0,1\n" * 4)
    assert "'blau'" in refusal(*words, "--labels", tmp_path / "hot.csv")


@pytest.mark.parametrize(("damaged", "is_judged"), [(3, True), (4, False)])
def test_no_threshold_is_judged_if_over_a_twentieth_is_unreadable(
    tmp_path, out, damaged, is_judged
):
    model, data = (
        save_colour_classifier(tmp_path / "m.onnx"),
        save_colours(tmp_path / "p", "012", 20),
    )
    for i in range(damaged):
        (data / "2" / f"{i}.png").write_text("version 1 of a pointer to a large file")
    for words in (("compare", model, model), ("quantize", model, "-o", out, "--auto")):
        result = cli(*words, "--data", data, "--min-sqnr", 20, expect=0 if is_judged else 2)
        assert is_judged or f"{damaged} of 60 samples could not be read" in result.stderr


@pytest.mark.parametrize(("goal", "code"), [(("--min-agreement", 80), 0), (("--min-sqnr", 200), 1)])
def test_a_search_without_time_still_judges_its_first_recipe(tmp_path, out, goal, code):
    model = save_chain(tmp_path / "m.onnx", noise(0, 48, 10), output="logits")
    data = ("--data", save_arrays(tmp_path / "x.npz", x=noise(1, 300, 48)))
    said = cli_json(
        "quantize", model, "-o", out, *data, "--auto", *goal, "--budget", 0.001, expect=code
    )
    assert said["auto"]["cut_short"]
    assert said["auto"]["reached"] == (code == 0)
    assert said["task"]["kind"] == "classification"


@pytest.mark.parametrize("command", [("diagnose",), ("quantize", "--auto", "-o", "q.onnx")])
def test_a_budget_uses_only_as_many_samples_as_it_has_time_for(tmp_path, command):
    model = save_chain(
        tmp_path / "m.onnx", noise(0, 16, 1024), noise(1, 1024, 1024), noise(2, 1024, 4)
    )
    data = save_arrays(tmp_path / "x.npz", x=noise(3, 200_000, 16))
    words = (command[0], model, *command[1:], "--data", data, "--budget", 0.5, "--json")
    said = json.loads(cli(*words, cwd=tmp_path).stdout)
    assert 0 < said["samples"] < 50_000
    assert any("of the 200000 samples" in warning for warning in said["data_warnings"])
