"""Verdicts that are easily misled: tests/conformance/misleading_verdicts.py, and other instances.

Each trial proves with ONNX Runtime and NumPy that one twin is sound and the other ruined.
"""

from pathlib import Path

import misleading_verdicts as cases
import numpy as np
import pytest
from misleading_verdicts import INT64, Trial
from support import CLI
from trials import trial_of


@pytest.mark.parametrize("name", cases.CASES)
def test_misleading_case(name, tmp_path):
    assert cases.CASES[name](Path(CLI), tmp_path)


def gate(trial, role, *flags):
    return trial.compare(role, *trial.data, *flags)


@pytest.mark.parametrize("name", ["logits", "probabilities"])
def test_lost_tags_miss_a_threshold_on_the_agreement(name, tmp_path):
    x, present, head = cases.tagged(np.random.default_rng(0), 60, 12, 32)

    def build(net):
        y = net.dense(net.input("x", ["batch", 32]), head, net.pick(-4.0, -11.0))
        net.output(name, y if name == "logits" else net.op("Sigmoid", y), ["batch", 12])

    trial = trial_of(tmp_path, build, lambda got, _: np.mean(got[name][present] > 0.5), x=x)
    trial.expect_caught("it loses two tags of every three")
    statuses = [gate(trial, role, "--min-agreement", "99").status for role in ("sound", "ruined")]
    assert statuses == [0, 1]


def test_a_small_column_among_large_ones_misses_a_threshold_on_the_sqnr(tmp_path):
    rng = np.random.default_rng(1)
    x, weights = rng.normal(size=(60, 16)), rng.normal(size=(16, 40))
    weights[:, 7] /= 1000

    def build(net):
        y = net.dense(net.input("x", ["batch", 16]), weights)
        net.output("y", net.ruin(y, -20, 20), ["batch", 40])

    def share(got, wanted):
        return np.mean(np.sign(got["y"][:, 7]) == np.sign(wanted["y"][:, 7]))

    trial = trial_of(tmp_path, build, share, x=x)
    ruined = gate(trial, "ruined", "--min-sqnr", "30")
    assert ruined.report["figures"]["sqnr_db"] > 30
    assert (ruined.status, ruined.grade) == (1, "poor")
    assert ruined.says("column 7 of the output 'y'")
    sound = gate(trial, "sound", "--min-sqnr", "30")
    assert (sound.status, sound.grade) == (0, "good")


def test_a_rare_value_of_an_integer_output(tmp_path):
    is_fault = np.arange(500) % 50 == 0
    x = np.random.default_rng(2).normal(size=(500, 8)) + 12 * is_fault[:, None]

    def build(net):
        hidden = net.ruin(net.input("x", ["batch", 8]), -4, 4)
        logits = net.dense(hidden, np.outer(np.ones(8), [-1, 1]), [48, -48])
        net.output("label", net.op("ArgMax", logits, axis=1, keepdims=0), ["batch"], INT64)

    trial = trial_of(tmp_path, build, lambda got, _: got["label"][is_fault].mean(), x=x)
    trial.expect_caught("it never gives the rare value")


@pytest.mark.parametrize("damage", ["keypoints", "box"])
def test_a_sorted_list_with_keypoints(damage, tmp_path):
    """Rows hold a score, corners, a class and keypoints. One twin loses those, or one box."""
    images, truth = cases.scenes(
        np.random.default_rng(3), 4 if damage == "keypoints" else 1, 8, 8, 3
    )
    to_corners = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
    is_lost = np.arange(64)[:, None] == np.argmax(truth[0] >= 0)

    def build(net):
        colours = cases.cell_colours(net, "image", 8, 8)
        scores = cases.cell_scores(net, colours, 3)
        points = net.dense(colours, np.arange(12.0).reshape(3, 4) - 5)
        if damage == "keypoints":
            points = net.ruin(points, -2000, 2000)
        else:
            scores = net.op("Mul", scores, net.constant(1 - net.pick(0, 1) * is_lost))
        boxes = cases.cell_boxes(net, colours, 8, 8)
        corners = net.op("Einsum", boxes, net.constant(to_corners), equation="bnc,cd->bnd")
        label = net.op("Cast", net.op("ArgMax", scores, axis=2), to=cases.FLOAT)
        best = net.op("ReduceMax", scores, axes=[2])
        rows = net.op("Concat", best, corners, label, points, axis=2)
        rows = net.op("Gather", rows, cases.surest_cells(net, scores, 30), axis=1)
        net.output("out", rows, [1, 30, 10])

    trial = Trial(Path(CLI), tmp_path, build)
    trial.save_data({"image": images})
    sound, ruined = trial.compare("sound"), trial.compare("ruined")
    assert (sound.grade, sound.report["task"]["boxes_kept"]) == ("good", np.sum(truth >= 0))
    if damage == "keypoints":
        assert ruined.grade == "poor"
    else:
        assert (ruined.grade, ruined.report["task"]["boxes_lost"]) == ("good", 1)
        assert ruined.says("too little evidence")


def test_a_dynamic_scale_is_measured_in_a_batch(tmp_path):
    x, _, head = cases.clusters(np.random.default_rng(4), 32, 8, 64)
    x[0] *= 1000

    def build(net):
        y = net.input("x", ["batch", 64])
        is_float = net.role == "float"
        y = (
            net.dense(y, head)
            if is_float
            else cases.integer_product(net, y, head, 127, signed=False)
        )
        net.output("y", net.op("LpNormalization", y), ["batch", 8])

    trial = Trial(Path(CLI), tmp_path, build)
    trial.save_data({"x": x})
    wanted, got = (trial.outputs(role, {"x": x}, 32)["y"] for role in ("float", "sound"))
    decibels = 10 * np.log10(np.sum(wanted**2) / np.sum((wanted - got) ** 2))
    assert decibels < 10
    assert trial.compare("sound").says(f"{decibels:.1f} dB as one batch")


def test_a_language_model_with_a_second_head(tmp_path):
    words = cases.Vocabulary(np.random.default_rng(5), 4, 64, 16)
    feeds = cases.framed(words.texts(np.arange(12) % 4, 6))

    def build(net):
        hidden = words.embed(net)
        net.output("logits", net.dense(hidden, words.table.T / 4), ["batch", "tokens", 64])
        reward = net.dense(cases.mean_of_tokens(net, hidden), words.head)
        net.output("reward", net.ruin(reward, 0, 1), ["batch", 4])

    def share(got, wanted):
        return np.mean(abs(got["reward"] - wanted["reward"]).max(1) < 0.1)

    trial = trial_of(tmp_path, build, share, **feeds)
    trial.expect_caught("its rewards are clipped")
    assert trial.compare("sound").report["task"]["kind"] == "language"
