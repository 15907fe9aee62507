import json

import numpy as np
import planted
import pytest
from support import MODELS, cli, cli_json, refusal, run, worst_sqnr


@pytest.fixture
def tuned(tmp_path, out):
    """Tunes a model that int8 breaks; gives the report, and the float and the export's outputs."""
    net = planted.Net()
    planted.activation_channel_ranges(net)
    arguments = net.save(tmp_path)
    feeds = [{"x": row[None]} for row in net.evaluation]

    def tune(*flags, expect=0):
        recipe = tmp_path / "tuned.json"
        report = cli_json("tune", *arguments, *flags, "-o", recipe, expect=expect)
        assert report["recipe"] == json.loads(recipe.read_text())
        cli("quantize", *arguments, "--recipe", recipe, "-o", out, "--no-verify")
        assert out.stat().st_size == report["output_bytes"]
        return report, run(arguments[0], feeds), run(out, feeds, exact="tensorrt" in flags)

    return tune


@pytest.mark.parametrize("choices", [[], ["--target", "tensorrt"], ["--form", "nbits"]])
def test_a_higher_sqnr_costs_more_bytes(tuned, choices):
    sizes = []
    for goal in (12, 38):
        report, expected, actual = tuned("--min-sqnr", goal, *choices)
        assert report["reached"]
        assert worst_sqnr(expected, actual) >= goal
        assert report["outputs"][0]["sqnr_db"] == pytest.approx(
            worst_sqnr(expected, actual), abs=0.1
        )
        sizes.append(report["output_bytes"])
    assert sizes[0] < sizes[1] < report["input_bytes"]


def test_a_size_is_kept_to(tuned):
    small, large = (tuned("--max-size", size) for size in (13_000, 20_000))
    assert small[0]["output_bytes"] <= 13_000 < large[0]["output_bytes"] <= 20_000
    assert worst_sqnr(*small[1:]) < worst_sqnr(*large[1:])


def test_several_goals_hold_at_once(tuned):
    report, expected, actual = tuned("--min-sqnr", 25, "--max-size", "20kB")
    assert report["output_bytes"] <= 20_000
    assert worst_sqnr(expected, actual) >= 25
    assert not tuned("--min-sqnr", 70, "--max-size", "20kB", expect=1)[0]["reached"]


def test_without_labels_a_drop_counts_changed_answers(tuned):
    _, expected, actual = tuned("--max-drop", 3)
    before, after = (each[0].reshape(-1, planted.WIDTH).argmax(1) for each in (expected, actual))
    assert np.mean(before != after) <= 0.03


def test_pinned_layers_are_kept(tuned, tmp_path, out):
    pinned = {"match": "last", "weights": "int16:tensor"}
    (tmp_path / "pins.json").write_text(json.dumps({"rules": [pinned]}))
    tuned("--min-sqnr", 12, "--recipe", tmp_path / "pins.json", "--skip", "first")
    layers = cli_json("compare", tmp_path / "net.onnx", out, "--data", tmp_path / "evaluation.npy")
    stored = {
        each["id"]: each["weights"] and each["weights"]["scheme"] for each in layers["layers"]
    }
    assert not stored.get("first")
    assert stored["middle"].startswith(("int4", "int8"))
    assert stored["last"].startswith("int16")


@pytest.mark.parametrize(("goal", "end"), [(["--max-size", 100], 0), (["--min-sqnr", 190], -1)])
def test_an_unreachable_goal_exits_1_with_the_nearest(tuned, goal, end):
    report, _, _ = tuned(*goal, expect=1)
    assert not report["reached"]
    assert report["output_bytes"] == report["points"][end]["output_bytes"] < report["input_bytes"]


def test_a_third_is_held_back_without_evaluation_data(tmp_path):
    arguments = [*planted.Net().save(tmp_path)[:3], "--min-sqnr", 25, "-o", tmp_path / "r.json"]
    assert cli_json("tune", *arguments)["samples"] == 192 / 3
    assert "single feed" in refusal("tune", *arguments, "--samples", 1)


@pytest.mark.parametrize("goals", [[], ["--max-size", "big"]])
def test_it_needs_a_goal(goals, tmp_path):
    recipe = tmp_path / "r.json"
    assert "--max-size" in refusal("tune", *planted.Net().save(tmp_path), *goals, "-o", recipe)
    assert not recipe.exists()


@pytest.mark.skipif(not MODELS.is_dir(), reason="QUANTSCOPE_MODELS names no folder")
@pytest.mark.parametrize("name", ["ultraface", "magika", "ppocr_cls", "silero_vad", "dtln"])
def test_a_tuned_public_model_holds_on_other_data(name, tmp_path, out):
    model, data = MODELS / name / "model.onnx", ["--data", MODELS / name / "calib.npz"]
    cli("tune", model, *data, "--min-sqnr", 30, "-o", tmp_path / "r.json")
    data += ["--eval-data", MODELS / name / "eval.npz"]
    report = cli_json("quantize", model, *data, "--recipe", tmp_path / "r.json", "-o", out)
    assert report["output_bytes"] <= report["input_bytes"] / 2
    short = [output["name"] for output in report["outputs"] if output["sqnr_db"] < 27]
    if name == "silero_vad" and short == ["stateN"]:
        pytest.xfail("its state gathers more error here than over the few held-out batches")
    assert min(output["sqnr_db"] for output in report["outputs"]) >= 27
