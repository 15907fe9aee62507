"""`harm`, against hand calculations and against each quantizer tried alone in ONNX Runtime."""

import json

import networks
import numpy as np
import onnx
import pytest
from onnx import helper
from support import (
    SAMPLE,
    cli,
    cli_json,
    node,
    normal,
    operators,
    refusal,
    run,
    save_feeds,
    save_model,
    session,
    sqnr,
    worst_sqnr,
)
from transformer import tiny_transformer

INT4 = ["--weights", "int4:channel", "--activations", "none"]


def rounded(weight, top=7):
    """With a scale for each column."""
    scale = np.abs(weight).max(0) / top
    return (np.rint(weight / scale) * scale).astype(np.float32)


def by_tensor(report):
    return {each["tensor"]: each for each in report["quantizers"]}


def alone(model, data, quantizer, out):
    """Exports that quantizer and no other."""
    if quantizer["kind"] == "weights":
        rule = {"match": quantizer["layer"], "weights": quantizer["scheme"]}
    else:
        rule = {"match": "tensor:" + quantizer["tensor"], "activations": quantizer["scheme"]}
    recipe = out.with_suffix(".json")
    recipe.write_text(json.dumps({"weights": "none", "activations": "none", "rules": [rule]}))
    cli("quantize", model, "--data", data, "--recipe", recipe, "-o", out, "--no-verify")
    return out


@pytest.fixture
def chain(tmp_path):
    """x -> first -> the given nodes, from "first" to "h" -> last"""

    def make(*between, after=(), weights=None):
        rng = np.random.default_rng(0)
        values = {name: normal(rng, 48, 48, scale=0.15) for name in "ab"} | (weights or {})
        nodes = [node("MatMul", "x a", "first"), *between, node("MatMul", "h b", "last"), *after]
        feeds = [{"x": normal(rng, 8, 48)} for _ in range(16)]
        model = save_model(tmp_path / "m.onnx", nodes, feeds[0], values)
        return model, save_feeds(tmp_path / "d.npz", feeds), feeds, values

    return make


def test_a_linear_model_has_the_noise_that_algebra_gives(chain):
    model, data, feeds, weights = chain(node("Identity", "first", "h"))
    report = cli_json("harm", model, "--data", data, *INT4, "--task", "none")
    x, a, b = np.concatenate([feed["x"] for feed in feeds]), weights["a"], weights["b"]
    expected = {"a": sqnr(x @ a @ b, x @ rounded(a) @ b), "b": sqnr(x @ a @ b, x @ a @ rounded(b))}
    for name, each in by_tensor(report).items():
        assert (each["kind"], each["scheme"]) == ("weights", "int4:channel")
        assert each["predicted_sqnr_db"] == pytest.approx(expected[name], abs=0.5)
    whole = sqnr(x @ a @ b, x @ rounded(a) @ rounded(b))
    assert report["predicted_sqnr_db"] == pytest.approx(whole, abs=0.5)
    assert sum(each["share"] for each in report["quantizers"]) == pytest.approx(100)
    assert report["not_predicted"] == []


@pytest.mark.parametrize("make", [networks.residual_cnn, networks.attention])
def test_each_quantizer_is_predicted_as_it_measures_alone(make, tmp_path, out):
    net = make(tmp_path)
    report = cli_json("harm", net.model, "--data", net.data, "--form", "qdq", "--task", "none")
    expected = run(net.model, net.feeds)
    misses = [
        each["predicted_sqnr_db"]
        - worst_sqnr(expected, run(alone(net.model, net.data, each, out), net.feeds))
        for each in report["quantizers"]
    ]
    assert np.median(np.abs(misses)) < 1.5
    shares = [each["share"] for each in report["quantizers"]]
    assert shares == sorted(shares, reverse=True)
    cli("quantize", net.model, "--data", net.data, "-o", out)
    whole = worst_sqnr(expected, run(out, net.feeds))
    assert report["predicted_sqnr_db"] == pytest.approx(whole, abs=3)


@pytest.mark.parametrize(
    "flags",
    [
        ["--form", "qoperator", "--activations", "dynamic"],
        ["--form", "qoperator", "--activations", "int8:token"],
        ["--form", "qoperator", "--activations", "dynamic", "--recover", "smooth,rotate"],
        ["--form", "nbits", "--weights", "uint4:block32", "--activations", "dynamic"],
        ["--weights", "none", "--activations", "int8:channel"],
        ["--weights", "fp8e4m3", "--activations", "fp8e4m3", "--target", "onnx"],
    ],
    ids=" ".join,
)
def test_the_whole_model_is_predicted_under_any_scheme(flags, tmp_path, out):
    net = tiny_transformer(tmp_path)
    arguments = [net.model, "--data", net.data, "--task", "none", *flags]
    cli("quantize", *arguments, "-o", out, "--no-verify")
    actual = run(out, net.feeds, exact="onnx" in flags)
    measured = worst_sqnr(run(net.model, net.feeds), actual)
    assert cli_json("harm", *arguments)["predicted_sqnr_db"] == pytest.approx(measured, abs=2)


@pytest.mark.parametrize("size", [32, 128])
def test_an_outlier_spoils_the_whole_of_its_block(size, tmp_path, out):
    rng = np.random.default_rng(0)
    weight = normal(rng, 128, 64)
    weight[0] = 0
    feeds = [{"x": normal(rng, 8, 128) * np.float32([200] + [1] * 127)} for _ in range(16)]
    model = save_model(tmp_path / "m.onnx", [node("MatMul", "x w", "y")], feeds[0], {"w": weight})
    arguments = [model, "--data", save_feeds(tmp_path / "d.npz", feeds), "--task", "none"]
    arguments += ["--form", "nbits", "--weights", f"int8:block{size}", "--activations", "dynamic"]
    cli("quantize", *arguments, "-o", out, "--no-verify")
    measured = worst_sqnr(run(model, feeds), run(out, feeds))
    assert cli_json("harm", *arguments)["predicted_sqnr_db"] == pytest.approx(measured, abs=2)


@pytest.fixture
def wide_stem(tmp_path):
    """Half of the stem's channels are huge and negative, and a HardSwish then drops them."""
    rng = np.random.default_rng(0)
    weights = {
        "w1": normal(rng, 8, 3, 3, 3, scale=0.2),
        "b1": np.float32([0, -300] * 4),
        "w2": normal(rng, 8, 8, 3, 3, scale=0.2),
    }
    nodes = [node("Conv", "x w1 b1", "stem"), node("HardSwish", "stem", "h")]
    nodes.append(node("Conv", "h w2", "head"))
    feeds = [{"x": normal(rng, 1, 3, 12, 12)} for _ in range(16)]
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], weights)
    arguments = [model, "--data", save_feeds(tmp_path / "d.npz", feeds), "--task", "none"]
    return arguments, lambda path: worst_sqnr(run(model, feeds), run(path, feeds))


def test_a_result_that_ruins_the_model_is_found_and_mended(wide_stem, tmp_path, out):
    arguments, sqnr_of = wide_stem
    worst = cli_json("harm", *arguments, "--form", "qdq")["quantizers"][0]
    assert (worst["layer"], worst["kind"], worst["tensor"]) == ("stem", "result", "stem")
    assert worst["share"] > 95
    cli("quantize", *arguments, "-o", out)
    assert sqnr_of(out) < 12

    layer = cli_json("diagnose", *arguments)["layers"][0]
    assert layer["result_sqnr_db"] == pytest.approx(sqnr_of(out), abs=0.5)
    finding = layer["findings"][0]
    assert (finding["cause"], finding["result"]) == ("channel_ranges", "stem")
    rule = {"match": "tensor:stem", "activations": finding["fix_result"]}
    (tmp_path / "r.json").write_text(json.dumps({"rules": [rule]}))
    cli("quantize", *arguments, "--recipe", tmp_path / "r.json", "-o", out)
    assert finding["fixed_overall_sqnr_db"] == pytest.approx(sqnr_of(out), abs=0.3)
    assert sqnr_of(out) > 30


@pytest.mark.parametrize("form", ["qdq", "qoperator"])
@pytest.mark.parametrize("scheme", ["none", "uint16", "uint8:amax=4"])
def test_a_rule_sets_or_removes_a_result(wide_stem, form, scheme, tmp_path, out):
    arguments, sqnr_of = wide_stem
    rule = {"match": "tensor:stem", "activations": scheme}
    (tmp_path / "r.json").write_text(json.dumps({"form": form, "rules": [rule]}))
    flags = [*arguments, "--recipe", tmp_path / "r.json"]
    listed = by_tensor(cli_json("harm", *flags))
    assert {"x", "h", "w1", "w2"} < set(listed) | {"stem"}
    assert listed.get("stem", {"scheme": "none"})["scheme"] == scheme
    cli("quantize", *flags, "--save-recipe", tmp_path / "saved.json", "-o", out)
    assert sqnr_of(out) > 28
    assert json.loads((tmp_path / "saved.json").read_text())["version"] == 3


def test_a_rule_removes_one_of_two_inputs(tmp_path, out):
    rng = np.random.default_rng(0)
    feeds = [{"p": normal(rng, 8, 8), "q": normal(rng, 8, 8)} for _ in range(4)]
    nodes = [node("Neg", "p", "left"), node("MatMul", "left q", "y")]
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], {})
    (tmp_path / "r.json").write_text('{"rules": [{"match": "tensor:q", "activations": "none"}]}')
    flags = ["--data", save_feeds(tmp_path / "d.npz", feeds), "--recipe", tmp_path / "r.json"]
    assert list(by_tensor(cli_json("harm", model, *flags))) == ["left"]
    cli("quantize", model, *flags, "-o", out)
    assert operators(onnx.load(out).graph)["QuantizeLinear"] == 1


def test_a_result_takes_no_scale_per_channel(wide_stem, tmp_path, out):
    rule = {"match": "tensor:stem", "activations": "uint8:channel"}
    (tmp_path / "r.json").write_text(json.dumps({"rules": [rule]}))
    flags = ["--recipe", tmp_path / "r.json", "-o", out]
    assert "one fixed scale" in refusal("quantize", *wide_stem[0], *flags)


@pytest.mark.parametrize(
    ("between", "name"),
    [
        ([node("Asinh", "first", "h")], "h"),
        (
            [node("SequenceConstruct", "first", "s"), node("ConcatFromSequence", "s", "h", axis=0)],
            "h",
        ),
    ],
    ids=["no rule", "a sequence"],
)
def test_a_node_without_a_gradient_is_named_and_tried(chain, between, name, out):
    model, data, feeds, _ = chain(*between)
    report = cli_json("harm", model, "--data", data, *INT4, "--task", "none")
    assert [each["id"] for each in report["not_predicted"]] == [name]
    for each in report["quantizers"]:
        measured = worst_sqnr(run(model, feeds), run(alone(model, data, each, out), feeds))
        assert each["predicted_sqnr_db"] == pytest.approx(measured, abs=1)
    assert "by trials" in cli("harm", model, "--data", data, *INT4).stdout


def test_an_integer_output_is_judged_by_the_floats_that_decide_it(chain):
    between = node("Relu", "first", "h")
    flags = [*INT4, "--task", "none"]
    model, data, _, _ = chain(between)
    scores = cli_json("harm", model, "--data", data, *flags)["predicted_sqnr_db"]
    model, data, _, _ = chain(between, after=[node("ArgMax", "last", "y", axis=1)])
    assert cli_json("harm", model, "--data", data, *flags)["predicted_sqnr_db"] == scores


@pytest.mark.parametrize("make", [networks.recurrent, networks.subgraphs, networks.upsampling])
def test_recurrence_branches_and_resizing_are_covered(make, tmp_path, out):
    net = make(tmp_path)
    arguments = [net.model, "--data", net.data, "--weights", "int8:channel", "--form", "storage"]
    cli("quantize", *arguments, "-o", out, "--no-verify")
    measured = worst_sqnr(run(net.model, net.feeds), run(out, net.feeds))
    assert cli_json("harm", *arguments)["predicted_sqnr_db"] == pytest.approx(measured, abs=3)


def test_errors_build_up_in_a_state(tmp_path, out):
    rng = np.random.default_rng(3)
    turn = (0.95 * np.linalg.qr(normal(rng, 32, 32))[0]).astype(np.float32)
    nodes = [
        node("MatMul", "state turn", "turned"),
        helper.make_node("Add", ["turned", "x"], ["y"]),
    ]
    zeros, inputs = np.zeros((1, 32), np.float32), normal(rng, 200, 1, 32)
    model = save_model(tmp_path / "m.onnx", nodes, {"x": zeros, "state": zeros}, {"turn": turn})
    np.savez(tmp_path / "d.npz", x=inputs)

    def play(weight):
        states = [zeros]
        for x in inputs:
            states.append(states[-1] @ weight + x)
        return np.stack(states)

    flags = ["--data", tmp_path / "d.npz", "--state", "state=y", "--form", "storage"]
    predicted = cli_json("harm", model, *flags)["predicted_sqnr_db"]
    # A single step has 45 dB.
    assert predicted == pytest.approx(sqnr(play(turn), play(rounded(turn, 127))), abs=2)
    assert predicted < 39


def test_clipping_before_a_maximum_is_not_taken_for_harmless(tmp_path, out):
    """One value in a thousand is clipped, and those are the only ones that reach the output."""
    rng = np.random.default_rng(0)
    nodes = [node("Conv", "x w", "conv"), node("GlobalMaxPool", "conv", "y")]
    feeds = [{"x": normal(rng, 1, 4, 1000)} for _ in range(16)]
    weights = {"w": np.eye(4, dtype=np.float32)[:, :, None]}
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], weights)
    arguments = [model, "--data", save_feeds(tmp_path / "d.npz", feeds), "--task", "none"]
    arguments += ["--weights", "none", "--activations", "uint8:amax=3"]
    cli("quantize", *arguments, "-o", out)
    measured = worst_sqnr(run(model, feeds), run(out, feeds))
    # With the mean gain of all elements it would be 25 dB too high.
    assert cli_json("harm", *arguments)["predicted_sqnr_db"] == pytest.approx(measured, abs=10)


def test_a_language_model_gets_its_kl_divergence(tmp_path):
    rng = np.random.default_rng(0)
    weights = {"table": normal(rng, 200, 32), "head": normal(rng, 32, 200, scale=0.3)}
    nodes = [node("Gather", "table input_ids", "e"), node("MatMul", "e head", "logits")]
    feeds = [{"input_ids": rng.integers(0, 200, (1, 64))} for _ in range(8)]
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], weights)
    flags = ["--data", save_feeds(tmp_path / "d.npz", feeds), *INT4, "--task", "language"]
    rows = weights["table"][np.concatenate([feed["input_ids"][0] for feed in feeds])]

    def log_chances(head):
        logits = (rows @ head).astype(np.float64)
        return logits - np.log(np.exp(logits).sum(1, keepdims=True))

    p, q = log_chances(weights["head"]), log_chances(rounded(weights["head"]))
    task = by_tensor(cli_json("harm", model, *flags))["head"]["task"]
    assert task["kl"] == pytest.approx(np.mean(np.sum(np.exp(p) * (p - q), 1)), rel=0.2)


def test_an_embedding_gets_its_cosine(tmp_path, out):
    net = tiny_transformer(tmp_path)
    arguments = [net.model, "--data", net.data, *INT4, "--task", "embedding"]
    cli("quantize", *arguments, "-o", out, "--no-verify")
    a, b = (
        np.concatenate([session(path).run(None, feed)[0].mean(1) for feed in net.feeds])
        for path in (net.model, out)
    )
    cosines = np.sum(a * b, 1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    predicted = cli_json("harm", *arguments)["task"]["cosine_mean"]
    assert 10 * np.log10((1 - predicted) / (1 - cosines.mean())) == pytest.approx(0, abs=3)


def test_the_figures_do_not_depend_on_the_threads():
    arguments = ["harm", SAMPLE / "model.onnx", "--data", SAMPLE / "calibration.npz"]
    assert cli_json(*arguments, "--threads", 1) == cli_json(*arguments, "--threads", 3)


def test_it_needs_data():
    assert "--data" in refusal("harm", SAMPLE / "model.onnx")
