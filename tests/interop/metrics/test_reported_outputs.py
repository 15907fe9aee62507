"""Outputs and inputs that are not plain floats, from tests/conformance/reported_models.py."""

import numpy as np
import pytest
import reported_models
from support import cli, cli_json, refusal, session, sqnr


@pytest.fixture
def case(request, tmp_path):
    """The case that the test is named after, exported, with each model's outputs for each feed."""
    built = reported_models.CASES[request.node.name.removeprefix("test_")]()
    reported_models.write(tmp_path, built)
    built.path, built.export = tmp_path / "model.onnx", tmp_path / "out.onnx"
    built.data = ["--data", tmp_path / "data", "--eval-data", tmp_path / "data"]
    built.report = cli_json("quantize", built.path, "-o", built.export, *built.data, *built.args)
    built.before, built.after = (
        [loaded.run(None, feed) for feed in built.feeds]
        for loaded in (session(built.path), session(built.export))
    )
    return built


def test_integer_answer(case):
    agreement = 100 * np.mean([a[0] == b[0] for a, b in zip(case.before, case.after, strict=True)])
    (action,) = case.report["discrete_outputs"]
    assert (action["name"], action["agreement"]) == ("action", pytest.approx(agreement))
    assert agreement < 95
    assert case.report["verdict"]["grade"] != "good"
    compared = ["compare", case.path, case.export, *case.data]
    assert "constants" in cli(*compared, "--min-sqnr", 60, expect=1).stderr
    cli("compare", case.path, case.path, *case.data, "--min-sqnr", 60, expect=1)
    cli(*compared, "--min-agreement", 95, expect=1)
    cli(*compared, "--min-agreement", agreement - 1)
    tuned = ["tune", case.path, *case.data, "-o", case.export.with_suffix(".json")]
    assert "no SQNR" in refusal(*tuned, "--min-sqnr", 60)
    assert cli_json(*tuned, "--min-agreement", 97)["discrete_outputs"][0]["agreement"] >= 97


def test_zip_map(case):
    a, b = (
        np.array([list(row.values()) for _, maps in each for row in maps])
        for each in (case.before, case.after)
    )
    assert case.report["outputs"][0]["sqnr_db"] == pytest.approx(sqnr(a, b), abs=0.3)
    assert sqnr(a, b) > 30
    assert cli_json("diagnose", case.path, *case.data)["layers"][0]["output_sqnr_db"] > 30


def test_sequence_output(case):
    a, b = (
        np.concatenate([x.ravel() for (maps,) in each for x in maps])
        for each in (case.before, case.after)
    )
    assert case.report["outputs"][0]["sqnr_db"] == pytest.approx(sqnr(a, b), abs=0.3)


def test_random_latent(case):
    decibels = case.report["outputs"][0]["sqnr_db"]
    assert decibels > 28
    compared = cli_json("compare", case.path, case.export, *case.data, "--threads", 1)
    assert compared["outputs"][0]["sqnr_db"] == decibels
    loaded = session(case.export)
    assert sqnr(loaded.run(None, case.feeds[0])[0], loaded.run(None, case.feeds[0])[0]) < 20


def test_suppressed_boxes(case):
    pairs = [(a[1], b[1]) for a, b in zip(case.before, case.after, strict=True)]
    alike = [pair for pair in pairs if pair[0].shape == pair[1].shape]
    scores = case.report["outputs"][1]
    assert scores["unmatched_samples"] == len(pairs) - len(alike) > 0
    expected = sqnr(*(np.concatenate(each, 2) for each in zip(*alike, strict=True)))
    assert scores["sqnr_db"] == pytest.approx(expected, abs=1)
    assert all(each["status"] == "ok" for each in case.report["outputs"])
    assert case.report["task"]["boxes_float"] == sum(a.size for a, _ in pairs)


def test_string_input(case):
    expected = sqnr(np.concatenate(case.before), np.concatenate(case.after))
    assert case.report["outputs"][0]["sqnr_db"] == pytest.approx(expected, abs=0.3)
    assert expected > 25
    assert cli_json("diagnose", case.path, *case.data)["layers"][0]["output_sqnr_db"] > 25
