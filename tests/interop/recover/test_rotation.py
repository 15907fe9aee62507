"""`--recover rotate`: the float result stays, and outliers are spread."""

import numpy as np
import onnx
import pytest
from support import (
    cli_json,
    constants,
    node,
    normal,
    operators,
    optimized,
    run,
    save_feeds,
    save_model,
    worst_sqnr,
)
from transformer import tiny_transformer

DYNAMIC = ["--form", "qoperator", "--activations", "dynamic", "--weights", "int8:channel:reduced"]
SMOOTHED = ["--recover", "smooth,rotate"]


def applied(report, step):
    return {e["id"]: e["detail"] for e in report["recovery"] if e["step"] == step and e["applied"]}


def decibels(net, path):
    return worst_sqnr(run(net.model, net.feeds), run(path, net.feeds))


@pytest.mark.parametrize("width", [20, 64, 72, 101])
@pytest.mark.parametrize("has_data", [False, True])
def test_the_float_result_stays_at_any_width(width, has_data, out):
    net = tiny_transformer(out.parent, width, offset=3)
    choices = ["--weights", "none", "--activations", "none", "--recover", "rotate"]
    choices += ["--data", net.data, "--recover", "smooth"] if has_data else []
    report = cli_json("quantize", net.model, "-o", out, *choices)
    assert {"left", "right", "down"} <= set(applied(report, "rotate"))
    assert decibels(net, out) > 95


def test_the_matrix_is_hadamards_and_is_applied_once_for_all_readers(out):
    net = tiny_transformer(out.parent)
    cli_json("quantize", net.model, "-o", out, *DYNAMIC, "--recover", "rotate")
    graph = onnx.load(out).graph
    matrix = constants(graph)["rotation_32"]
    np.testing.assert_allclose(np.abs(matrix), 32**-0.5, rtol=1e-6)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(32), atol=1e-6)
    assert sum(each.input[0] == "norm" and each.op_type == "Reshape" for each in graph.node) == 1


@pytest.mark.parametrize("width", [64, 101])
def test_it_spreads_an_outlier_without_data(width, out):
    net = tiny_transformer(out.parent, width, outlier=60)
    choices = [*DYNAMIC, "--only", "left", "--only", "right"]
    cli_json("quantize", net.model, "-o", out, *choices)
    plain = decibels(net, out)
    cli_json("quantize", net.model, "-o", out, *choices, "--recover", "rotate")
    assert decibels(net, out) > plain + 1
    cli_json("quantize", net.model, "-o", out, *choices, "--data", net.data, *SMOOTHED)
    assert decibels(net, out) > plain + 10


def test_means_go_into_the_bias(out):
    net = tiny_transformer(out.parent, outlier=1, offset=20)
    choices = [*DYNAMIC, "--only", "left", "--only", "right", "--recover", "rotate"]
    cli_json("quantize", net.model, "-o", out, *choices)
    plain = decibels(net, out)
    report = cli_json("quantize", net.model, "-o", out, *choices, "--data", net.data)
    assert "means" in applied(report, "rotate")["left"]
    assert "Sub" not in operators(onnx.load(out).graph)  # The normalization's own bias takes them.
    assert decibels(net, out) > plain + 15


def test_smoothing_leaves_a_gelu_that_the_runtime_still_fuses(out):
    rng = np.random.default_rng(0)
    widths = np.logspace(-1, 1.5, 32, dtype=np.float32)
    weights = {"w1": normal(rng, 32, 32) * widths, "w2": normal(rng, 32, 32) / widths[:, None]}
    weights |= {"root": np.float32(2**0.5), "one": np.float32(1), "half": np.float32(0.5)}
    nodes = [
        node("MatMul", "x w1", "up"),
        node("Div", "up root", "scaled"),
        node("Erf", "scaled", "erf"),
        node("Add", "erf one", "raised"),
        node("Mul", "up raised", "doubled"),
        node("Mul", "doubled half", "gelu"),
        node("MatMul", "gelu w2", "down"),
    ]
    feeds = [{"x": normal(rng, 1, 16, 32)} for _ in range(8)]
    model = save_model(out.parent / "m.onnx", nodes, feeds[0], weights)
    data = save_feeds(out.parent / "data.npz", feeds)
    report = cli_json("quantize", model, "-o", out, *DYNAMIC, "--data", data, "--recover", "smooth")
    assert "down" in applied(report, "smooth")
    assert operators(optimized(out))["Gelu"] == 1


@pytest.mark.parametrize(("steps", "how"), [("smooth", "rescaled"), ("smooth,rotate", "rotated")])
def test_the_audit_goes_by_the_rewritten_weight(steps, how, out):
    net = tiny_transformer(out.parent)
    cli_json("quantize", net.model, "-o", out, *DYNAMIC, "--data", net.data, "--recover", steps)
    audit = cli_json("compare", net.model, out, "--data", net.data)
    assert audit["unmatched"] == []
    left = next(each["weights"] for each in audit["layers"] if each["id"] == "left")
    assert left["rewritten"] == how
    assert 34 < left["sqnr_db"] < 42  # 7 bits, on values that reach about 2.5 deviations.
