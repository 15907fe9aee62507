"""`quantize --auto`. Which recipe is fastest depends on the machine, so no test here asks that."""

import json
import signal
import subprocess

import numpy as np
import planted
import pytest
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
    worst_sqnr,
)
from transformer import tiny_transformer

MODEL = SAMPLE / "model.onnx"


def case_of(net, folder):
    """The arguments for a model, and a function that says how well a file does on unseen data."""
    arguments = [*net.save(folder)[:3], "--task", "none"]
    feeds = [{"x": row[None]} for row in net.evaluation]
    return arguments, lambda path: worst_sqnr(run(arguments[0], feeds), run(path, feeds))


@pytest.fixture
def healthy(tmp_path):
    return case_of(planted.Net(), tmp_path)


@pytest.fixture
def broken(tmp_path):
    net = planted.Net()
    planted.activation_channel_ranges(net)
    return case_of(net, tmp_path)


@pytest.mark.parametrize(("cpu", "is_tried"), [("any", True), ("vnni", False)])
def test_seven_bits_are_tried_where_eight_would_saturate(cpu, is_tried, tmp_path, out):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(48, 96, 12, 12)).astype(np.float32)
    weights = {"w": rng.normal(size=(96, 96, 3, 3)).astype(np.float32)}
    weights["head"] = rng.normal(size=(4, 96, 1, 1)).astype(np.float32)
    nodes = [node("Conv", "x w", "conv"), node("Relu", "conv", "h"), node("Conv", "h head", "y")]
    model = save_model(tmp_path / "conv.onnx", nodes, {"x": x[:1]}, weights)
    np.save(tmp_path / "x.npy", x)
    flags = ["--data", tmp_path / "x.npy", "--task", "none", "--target-cpu", cpu, "--form", "qdq"]
    flags += ["--min-sqnr", 25, "--recover", "none"]
    points = cli_json("quantize", model, *flags, "--auto", "-o", out)["auto"]["points"]
    assert any("reduced" in json.dumps(point["recipe"]) for point in points) == is_tried


def test_it_mends_what_the_defaults_break(broken, out):
    arguments, sqnr_of = broken
    plain = cli_json("quantize", *arguments, "-o", out)
    assert sqnr_of(out) < 20
    assert "--auto" in plain["advice"]
    assert "--auto" in cli("quantize", *arguments, "-o", out).stdout

    report = cli_json("quantize", *arguments, "--auto", "-o", out)
    assert sqnr_of(out) >= 30
    assert out.stat().st_size == report["auto"]["output_bytes"] < report["input_bytes"] / 2
    assert report["auto"]["reached"]
    assert "advice" not in report
    chosen = [p for p in report["auto"]["points"] if p["recipe"] == report["auto"]["recipe"]]
    assert chosen[0]["name"] in report["auto"]["explanation"]
    assert len(report["auto"]["points"]) > 1


@pytest.mark.parametrize("pins", [[], ["--form", "qoperator", "--activations", "dynamic"]])
def test_the_saved_recipe_gives_the_same_bytes(pins, tmp_path, out):
    net = tiny_transformer(tmp_path)
    arguments = [net.model, "--data", net.data, "--no-verify"]
    cli("quantize", *arguments, *pins, "--auto", "--save-recipe", tmp_path / "r.json", "-o", out)
    cli("quantize", *arguments, "--recipe", tmp_path / "r.json", "-o", tmp_path / "again.onnx")
    assert out.read_bytes() == (tmp_path / "again.onnx").read_bytes()


def test_it_finds_the_recovery_that_outlying_channels_need(tmp_path, out):
    net = tiny_transformer(tmp_path)
    arguments = [net.model, "--data", net.data, "--form", "qoperator", "--activations", "dynamic"]
    expected = run(net.model, net.feeds)
    cli("quantize", *arguments, "-o", out)
    plain = worst_sqnr(expected, run(out, net.feeds))
    cli("quantize", *arguments, "--auto", "--min-sqnr", round(plain + 8), "-o", out)
    assert worst_sqnr(expected, run(out, net.feeds)) > plain + 7


def test_other_choices_are_pinned(broken, out):
    pins = ["--weights", "int8:tensor", "--skip", "last", "--recover", "none"]
    search = cli_json("quantize", *broken[0], *pins, "--auto", "-o", out)["auto"]
    assert not any(point["recipe"].get("recover") for point in search["points"])
    layers = cli_json("compare", broken[0][0], out, *broken[0][1:3])["layers"]
    stored = {each["id"]: each["weights"]["scheme"] for each in layers if each["weights"]}
    assert stored == {"first": "int8:tensor", "middle": "int8:tensor"}


def test_a_size_is_kept_to_or_missed_aloud(broken, out):
    arguments = [*broken[0], "--auto", "-o", out]
    cli("quantize", *arguments, "--max-size", "13kB")
    assert out.stat().st_size <= 13_000
    assert "a size of at most" in cli("quantize", *arguments, "--max-size", 100, expect=1).stderr


def test_room_that_a_large_layer_cannot_use_goes_to_the_small_ones(tmp_path, out):
    rng = np.random.default_rng(0)
    weights = {"large": normal(rng, 2048, 64, scale=30)}
    weights |= {name: normal(rng, 256, 64) for name in ("a", "b")}
    nodes = [node("MatMul", "x large", "p"), node("MatMul", "z a", "q"), node("MatMul", "z b", "r")]
    feeds = [{"x": normal(rng, 4, 2048), "z": normal(rng, 4, 256)} for _ in range(16)]
    model = save_model(tmp_path / "m.onnx", [*nodes, node("Sum", "p q r", "y")], feeds[0], weights)
    # At 8 bits the large weight alone has 131,072 bytes. At 4 bits it leaves about 56,000.
    flags = ["--auto", "--prefer", "size", "--max-size", 138_000, "--recover", "none"]
    cli("quantize", model, "--data", save_feeds(tmp_path / "d.npz", feeds), "-o", out, *flags)
    schemes = {each["id"]: each["scheme"] for each in cli_json("layers", out)["layers"]}
    assert [schemes[name].split(":")[0].lstrip("u") for name in "pqr"] == ["int4", "int8", "int8"]


def test_without_data_it_is_safe_and_says_that_quality_is_unmeasured(healthy, out):
    arguments, sqnr_of = healthy
    assert "quality is unmeasured" in cli("quantize", arguments[0], "--auto", "-o", out).stdout
    assert sqnr_of(out) >= 30
    assert "needs data" in refusal("quantize", arguments[0], "--auto", "--min-sqnr", 30, "-o", out)


def test_it_says_when_there_is_too_little_data(broken, out):
    report = cli_json("quantize", *broken[0], "--samples", 6, "--auto", "-o", out)
    assert "too little data" in report["auto"]["cautions"][0]


def test_an_answer_holds_on_a_louder_recording(tmp_path, out):
    """Ranges that are checked on other pieces of the same recordings would pass, and then clip."""
    rng = np.random.default_rng(0)
    nodes = [node("MatMul", "x a", "up"), node("Relu", "up", "h"), node("MatMul", "h b", "y")]
    weights = {name: normal(rng, 64, 64, scale=0.17) for name in "ab"}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": normal(rng, 32, 64)}, weights)
    (tmp_path / "takes").mkdir()
    for name, loudness in {"alto": 1.0, "bass": 3.0, "cello": 1.0}.items():
        for i in range(8):
            np.savez(tmp_path / f"takes/{name}_{i}.npz", x=normal(rng, 32, 64, scale=loudness))
    cli("quantize", model, "--data", tmp_path / "takes", "--auto", "--min-sqnr", 30, "-o", out)
    louder = [{"x": normal(rng, 32, 64, scale=9)} for _ in range(8)]
    assert worst_sqnr(run(model, louder), run(out, louder)) >= 30


def test_a_budget_that_is_spent_at_once_still_gives_a_safe_model(healthy, out):
    arguments, sqnr_of = healthy
    report = cli_json("quantize", *arguments, "--auto", "--budget", 1e-6, "-o", out)
    assert report["auto"]["cut_short"]
    assert sqnr_of(out) >= 30


def test_a_log_has_the_time_left_and_an_interrupt_keeps_the_best(out):
    command = [CLI, "quantize", MODEL, "--data", SAMPLE / "test.npz", "--auto", "--json"]
    command += ["--prefer", "size", "--recover", "gptq,learned", "--threads", "1", "-o", out]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        first_trial = ("Reading", "Trying stored int8 weights,")
        assert next(x for x in process.stderr if not x.startswith(first_trial)).endswith(" left.\n")
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate()
    assert process.returncode == 130
    assert json.loads(printed)["auto"]["cut_short"]
    assert out.stat().st_size < MODEL.stat().st_size / 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-sqnr", 30], "--auto"),
        (["--auto", "--prefer", "looks"], "speed or size"),
        (["--auto", "--budget", 0], "above 0"),
        (["--auto", "--max-size", "2 megs"], "is not a size"),
        (["--auto", "--target", "tensorrt", "--min-speedup", 2], "cannot be timed"),
    ],
)
def test_refusals(flags, message, out):
    assert message in refusal("quantize", MODEL, *flags, "-o", out)
    assert not out.exists()
