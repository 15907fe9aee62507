import inspect
import json
import math
import os
import subprocess

import numpy as np
import onnx
import planted
import pytest
from onnx import helper
from support import (
    CLI,
    SAMPLE,
    cli,
    cli_json,
    node,
    normal,
    refusal,
    run,
    save_feeds,
    save_model,
    session,
    sqnr,
    worst_sqnr,
)
from transformer import tiny_transformer

FAULTS = [
    (planted.channel_ranges, "channel_ranges"),
    (planted.activation_channel_ranges, "channel_ranges"),
    (planted.dead_channel, "dead_channel"),
    (planted.dead_input_channel, "dead_channel"),
    (planted.outliers, "outliers"),
    (planted.clipping, "clipping"),
    (planted.rounded_to_zero, "rounded_to_zero"),
    (planted.few_codes, "few_codes"),
    (planted.bias_overflow, "bias_overflow"),
    (planted.calibration_coverage, "calibration_coverage"),
    (planted.nonfinite, "nonfinite"),
]


def feeds_of(rows):
    return [{"x": row[None]} for row in rows]


@pytest.mark.parametrize(("plant", "cause"), FAULTS, ids=lambda each: getattr(each, "__name__", ""))
def test_a_planted_fault_is_named_first_and_its_fix_gains_what_it_says(plant, cause, tmp_path, out):
    net = planted.Net()
    plant(*[net, tmp_path][: len(inspect.signature(plant).parameters)])
    arguments = net.save(tmp_path)
    report = cli_json("diagnose", *arguments)
    first = report["layers"][0]
    assert first["id"] == "middle"
    finding = first["findings"][0]
    assert finding["cause"] == cause
    assert [layer["findings"] for layer in report["layers"][1:]] == [[], []]

    rule = {
        "match": "middle",
        "weights": finding["fix_weights"],
        "activations": finding["fix_activations"],
    }
    (tmp_path / "recipe.json").write_text(json.dumps({"rules": [rule]}))
    flags = [] if "--recipe" in arguments else ["--recipe", tmp_path / "recipe.json"]
    cli("quantize", *arguments, *flags, "-o", out, "--no-verify")
    feeds = feeds_of(net.evaluation)
    fixed = worst_sqnr(run(arguments[0], feeds), run(out, feeds))
    assert finding["fixed_overall_sqnr_db"] == pytest.approx(fixed, abs=0.3)
    assert fixed > (report["overall_sqnr_db"] or 0) + 6


@pytest.mark.parametrize("weights", ["int8:channel", "int8:tensor", "int4:channel"])
def test_a_healthy_model_has_no_findings(weights, tmp_path):
    report = cli_json("diagnose", *planted.Net().save(tmp_path), "--weights", weights)
    assert [layer["findings"] for layer in report["layers"]] == [[], [], []]


@pytest.mark.parametrize("choices", [[], ["--form", "qoperator"], ["--target", "tensorrt"]])
def test_each_figure_is_what_that_export_gives(cnn, choices, out):
    data = ["--data", cnn.data, *choices]
    layers = cli_json("diagnose", cnn.model, *data, "--all-layers")["layers"]
    noises = [
        sum(10 ** (-(layer[key] or 999) / 10) for key in ("output_sqnr_db", "result_sqnr_db"))
        for layer in layers
    ]
    assert noises == sorted(noises, reverse=True)
    expected = run(cnn.model, cnn.feeds)

    def measured(*flags):
        cli("quantize", cnn.model, *data, *flags, "-o", out, "--no-verify")
        actual = run(out, cnn.feeds, exact="tensorrt" in choices)
        return pytest.approx(worst_sqnr(expected, actual), abs=0.3)

    for layer in layers:
        assert layer["output_sqnr_db"] == measured("--only", layer["id"])
    worst = layers[0]
    assert worst["without_sqnr_db"] == measured("--skip", worst["id"])
    if not choices:
        assert worst["weights_sqnr_db"] == measured("--only", worst["id"], "--activations", "none")
        assert worst["activations_sqnr_db"] == measured("--only", worst["id"], "--weights", "none")


def test_the_error_builds_up_to_that_of_the_output(tmp_path):
    report = cli_json("diagnose", *planted.Net().save(tmp_path))
    built_up = {layer["id"]: layer["built_up_sqnr_db"] for layer in report["layers"]}
    assert built_up["first"] > built_up["middle"] > built_up["last"]
    assert built_up["last"] == pytest.approx(report["outputs"][0]["sqnr_db"], abs=0.2)


def test_sequences_and_selections_between_layers(tmp_path, out):
    """No gradient passes a sequence, and a changed layer changes the length of a selection."""
    rng = np.random.default_rng(0)
    weights = {name: normal(rng, 32, 32, scale=0.2) for name in ("a", "b", "c")}
    weights |= {"zero": np.float32(0), "at": np.array(0)}
    nodes = [
        node("MatMul", "x a", "first"),
        node("SequenceConstruct", "first", "kept"),
        node("MatMul", "first b", "second"),
        node("SequenceAt", "kept at", "again"),
        node("Greater", "second zero", "mask"),
        node("NonZero", "mask", "places"),
        node("MatMul", "again c", "third"),
        node("Transpose", "places", "pairs"),
        node("GatherND", "third pairs", "picked"),
        node("ReduceSum", "picked", "y"),
    ]
    feeds = [{"x": normal(rng, 64, 32)}]
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], weights)
    data = ["--data", save_feeds(tmp_path / "d.npz", feeds), "--weights", "int4"]
    for layer in cli_json("diagnose", model, *data)["layers"]:
        cli("quantize", model, *data, "--only", layer["id"], "-o", out)
        expected = worst_sqnr(run(model, feeds), run(out, feeds))
        assert layer["output_sqnr_db"] == pytest.approx(expected, abs=0.3)


def test_the_proof_agrees_with_numpy(out):
    data = ["--data", SAMPLE / "calibration.npz", "--eval-data", SAMPLE / "test.npz"]
    report = cli_json("quantize", SAMPLE / "model.onnx", *data, "--weights", "int4", "-o", out)
    test = np.load(SAMPLE / "test.npz")
    labels = test["labels"]
    declared = session(out).get_inputs()[0]
    feeds = [{declared.name: image[None].astype(np.float32)} for image in test[declared.name]]
    before, after = (
        run(m, feeds)[0].reshape(len(labels), -1) for m in (SAMPLE / "model.onnx", out)
    )
    was_right, is_right = before.argmax(1) == labels, after.argmax(1) == labels
    broken, mended = int(np.sum(was_right & ~is_right)), int(np.sum(~was_right & is_right))
    assert (report["broken"], report["mended"]) == (broken, mended)
    tail = sum(math.comb(broken + mended, k) for k in range(min(broken, mended) + 1))
    assert report["p_value"] == pytest.approx(2 * tail / 2 ** (broken + mended))
    assert report["significant"] == (report["p_value"] < 0.05)
    assert report["agreement"] == pytest.approx(100 * np.mean(before.argmax(1) == after.argmax(1)))

    # Wilson's bounds are the shares from which the observed one lies 1.96 deviations away.
    for bound in np.array(report["top1_quantized_interval"]) / 100:
        deviation = math.sqrt(bound * (1 - bound) / len(labels))
        assert abs(is_right.mean() - bound) == pytest.approx(1.959964 * deviation)

    each = [sqnr(x, y) for x, y in zip(before, after, strict=True)]
    worst = report["worst_samples"]
    assert [sample["index"] for sample in worst] == list(np.argsort(each)[:8])
    assert [sample["label"] for sample in worst] == list(labels[np.argsort(each)[:8]])


@pytest.fixture
def stream(tmp_path):
    """A leaky integrator, in which an error of the state is long remembered."""
    rng = np.random.default_rng(3)
    turn = 0.99 * np.linalg.qr(normal(rng, 32, 32))[0]
    nodes = [
        node("MatMul", "state turn", "turned"),
        helper.make_node("Add", ["turned", "x"], ["next=state"]),
    ]
    inputs = normal(rng, 120, 1, 32)
    zeros = np.zeros((1, 32), np.float32)
    model = save_model(tmp_path / "m.onnx", nodes, {"x": zeros, "state": zeros}, {"turn": turn})

    def play(path):
        loaded, states = session(path), [zeros]
        for x in inputs:
            states.append(loaded.run(None, {"x": x, "state": states[-1]})[0])
        return np.stack(states)

    np.savez(tmp_path / "recorded.npz", x=inputs, state=play(model)[:-1])
    np.savez(tmp_path / "bare.npz", x=inputs)
    return model, play


@pytest.mark.parametrize("data", ["recorded.npz", "bare.npz"])
def test_a_model_runs_on_its_own_state(stream, data, tmp_path, out):
    model, play = stream
    recorded = cli_json("quantize", model, "--data", tmp_path / "recorded.npz", "-o", out)
    own = sqnr(play(model), play(out))
    assert recorded["own_state"]
    assert recorded["outputs"][0]["sqnr_db"] < own + 0.1
    flags = ["--data", tmp_path / data, "--state", "state=next=state"]
    assert cli_json("compare", model, out, *flags)["outputs"][0]["sqnr_db"] == pytest.approx(
        own, abs=0.1
    )
    report = cli_json("diagnose", model, *flags)
    assert report["own_state"]
    assert report["layers"][0]["output_sqnr_db"] == pytest.approx(own, abs=0.1)


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (["state"], "INPUT=OUTPUT"),
        (["memory=next=state"], "'memory', which is no input"),
        (["state=y"], "Its outputs are 'next=state'"),
        (["state=next=state"] * 2, "twice"),
    ],
)
def test_a_bad_state_is_refused(stream, links, message, tmp_path):
    flags = [part for link in links for part in ("--state", link)]
    assert message in refusal("diagnose", stream[0], "--data", tmp_path / "recorded.npz", *flags)


def test_the_first_remedy_gains_most_and_what_it_says(tmp_path, out):
    net = tiny_transformer(tmp_path)
    arguments = [net.model, "--data", net.data]
    report = cli_json("diagnose", *arguments, "--task", "none")
    expected = run(net.model, net.feeds)
    gains = []
    for remedy in report["remedies"]:
        (tmp_path / "r.json").write_text(json.dumps(remedy["recipe"]))
        cli("quantize", *arguments, "--recipe", tmp_path / "r.json", "-o", out, "--no-verify")
        gains.append(worst_sqnr(expected, run(out, net.feeds)))
        assert remedy["sqnr_db"] == pytest.approx(gains[-1], abs=0.5)
        assert remedy["speed"] > 0
    assert gains[0] > max(max(gains) - 0.5, report["overall_sqnr_db"] + 6)
    assert any(
        "dynamic" in each["name"] and "smooth" in each["name"] for each in report["remedies"]
    )
    assert report["remedies"][0]["name"] in report["summary"]


def test_a_range_that_is_a_little_short_gets_a_wider_one_and_not_more_bits(tmp_path):
    """The answer hangs on the few values that lie above the greatest in calibration."""
    rng = np.random.default_rng(0)
    nodes = [
        node("MatMul", "x w", "head"),
        node("Sub", "head bar", "over"),
        node("Relu", "over", "y"),
    ]
    weights = {"w": np.eye(32, dtype=np.float32), "bar": np.float32(1)}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": normal(rng, 1, 32)}, weights)
    for name, greatest in (("calibration", 1.46), ("evaluation", 1.91)):
        np.save(tmp_path / name, rng.uniform(-4.5, greatest, (64, 32)).astype(np.float32))
    data = ["--data", tmp_path / "calibration.npy", "--eval-data", tmp_path / "evaluation.npy"]
    report = cli_json("diagnose", model, *data, "--task", "none")
    finding = report["layers"][0]["findings"][0]
    assert finding["cause"] == "calibration_coverage"
    assert finding["fix_activations"].startswith("uint8")
    assert finding["fixed_overall_sqnr_db"] > report["overall_sqnr_db"] + 15
    assert finding["fixed_speed"] > 0
    assert "more bits" not in report["summary"]


def test_a_range_that_clips_new_data_is_named_though_the_output_is_still_sound(tmp_path):
    """A large offset keeps the SQNR high, as a detector's anchors do."""
    rng = np.random.default_rng(0)
    nodes = [node("MatMul", "x w", "head"), node("Add", "head anchors", "y")]
    weights = {"w": normal(rng, 32, 32, scale=0.2), "anchors": np.float32(100)}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": normal(rng, 1, 32)}, weights)
    for name, greatest in (("calibration", 1), ("evaluation", 1.6)):
        np.save(tmp_path / name, rng.uniform(0, greatest, (64, 32)).astype(np.float32))
    data = ["--data", tmp_path / "calibration.npy", "--eval-data", tmp_path / "evaluation.npy"]
    layer = cli_json("diagnose", model, *data, "--task", "none")["layers"][0]
    assert layer["output_sqnr_db"] > 40
    assert layer["predicted_sqnr_db"] == pytest.approx(layer["output_sqnr_db"], abs=3)
    assert layer["findings"][0]["cause"] == "calibration_coverage"


def test_the_worst_layer_of_a_deep_model_is_found_without_trying_each(tmp_path):
    rng = np.random.default_rng(0)
    nodes, weights = [], {}
    for i in range(80):
        nodes += [node("MatMul", f"x{i} w{i}", f"m{i}"), node("Add", f"x{i} m{i}", f"x{i + 1}")]
        weights[f"w{i}"] = normal(rng, 32, 32, scale=0.3 if i == 53 else 0.01)
    feeds = [{"x0": normal(rng, 4, 32)} for _ in range(4)]
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], weights)
    arguments = [model, "--data", save_feeds(tmp_path / "d.npz", feeds), "--form", "storage"]
    for flags, count in (([], 5), (["--all-layers"], 80)):
        layers = cli_json("diagnose", *arguments, "--task", "none", *flags)["layers"]
        assert layers[0]["id"] == "m53"
        assert sum(layer["output_sqnr_db"] is not None for layer in layers) == count


def test_a_spent_budget_leaves_the_proof(cnn):
    report = cli_json("diagnose", cnn.model, "--data", cnn.data, "--budget", 1e-6)
    assert report["cut_short"]
    assert report["outputs"][0]["sqnr_db"] > 20


def test_diagnose_needs_data():
    assert "--data" in refusal("diagnose", SAMPLE / "model.onnx")


def peak_megabytes(*arguments):
    # Left to itself, glibc keeps a varying number of freed blocks, which can hide what is held.
    env = os.environ | {"MALLOC_MMAP_THRESHOLD_": str(2**20)}
    with subprocess.Popen([CLI, *arguments], stdout=subprocess.DEVNULL, env=env) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def test_a_short_first_text_does_not_make_it_hold_every_sample(tmp_path):
    """The logits of each long text take 10 MB, and those of all take 480 MB."""
    rng = np.random.default_rng(0)
    nodes = [node("Gather", "table ids", "e"), node("MatMul", "e w", "logits")]
    weights = {"table": normal(rng, 100, 8), "w": normal(rng, 8, 20000)}
    path = save_model(tmp_path / "lm.onnx", nodes, {"ids": np.zeros((1, 2), np.int64)}, weights)
    model = onnx.load(path)
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[1].dim_param = "tokens"
    onnx.save(model, path)
    peaks = []
    for first in (128, 2):
        folder = tmp_path / str(first)
        folder.mkdir()
        for i in range(48):
            np.savez(folder / f"{i:02}.npz", ids=rng.integers(0, 100, (1, 128 if i else first)))
        peaks.append(peak_megabytes("diagnose", path, "--data", folder, "--threads", "1"))
    assert peaks[1] < peaks[0] + 150
