"""`--recover`, judged by running the written files in ONNX Runtime's Python package."""

import json

import numpy as np
import onnx
import pytest
from support import (
    MODELS,
    SAMPLE,
    cli,
    cli_json,
    constants,
    node,
    normal,
    operators,
    refusal,
    run,
    save_feeds,
    save_model,
    sqnr,
    worst_sqnr,
)

ALL = "equalize,smooth,bias,gptq,learned"
FLOAT = ["--weights", "none", "--activations", "none"]
INT4 = ["--weights", "int4:channel", "--activations", "none"]


class Case:
    """A model with feeds to calibrate on, and others to judge by."""

    def __init__(self, folder, nodes, weights, make_input, count=32):
        feeds = [{"x": make_input()} for _ in range(2 * count)]
        self.model = save_model(folder / "model.onnx", nodes, feeds[0], weights)
        self.data = save_feeds(folder / "data.npz", feeds[:count])
        self.feeds = feeds[count:]
        self.out = folder / "out.onnx"
        self.expected = run(self.model, self.feeds)
        self.notes = {}

    def quantize(self, *choices):
        """The SQNR of the written file."""
        report = cli_json(
            "quantize", self.model, "-o", self.out, "--data", self.data, "--no-verify", *choices
        )
        self.notes = {(each["id"], each["step"]): each for each in report.get("recovery", [])}
        return worst_sqnr(self.expected, run(self.out, self.feeds))

    def gain(self, steps, *choices):
        plain = self.quantize(*choices)
        return self.quantize(*choices, "--recover", steps) - plain

    def applied(self, step):
        return {name for (name, own), note in self.notes.items() if own == step and note["applied"]}


def correlated(rng, *shape):
    """Makes inputs that vary along three directions, but for a little noise, around a mean of 1."""
    mixing = normal(rng, 3, shape[-1])
    return lambda: normal(rng, *shape[:-1], 3) @ mixing + normal(rng, *shape, scale=0.05) + 1


def test_the_sample_gains_4_db(out):
    feeds = [{"image": np.load(SAMPLE / "test.npz")["image"].astype(np.float32)}]
    expected = run(SAMPLE / "model.onnx", feeds)
    command = ["quantize", SAMPLE / "model.onnx", "-o", out, "--weights", "int4:channel"]
    command += ["--data", SAMPLE / "calibration.npz", "--no-verify"]
    cli(*command)
    plain = worst_sqnr(expected, run(out, feeds))
    assert "bias on 14 of 14 layers" in cli(*command, "--recover", "bias,gptq").stdout
    assert worst_sqnr(expected, run(out, feeds)) >= plain + 4


@pytest.mark.parametrize("steps", ["equalize", "smooth", "equalize,smooth"])
def test_rescaling_keeps_the_float_result(network, steps, out):
    cli("quantize", network.model, "-o", out, "--data", network.data, *FLOAT, "--recover", steps)
    assert worst_sqnr(run(network.model, network.feeds), run(out, network.feeds)) > 100


def test_equalized_ranges_are_the_geometric_means(tmp_path, out):
    nodes = [node("Gemm", "x a b", "first", transB=1), node("Relu", "first", "relu")]
    nodes.append(node("MatMul", "relu c", "second"))
    weights = {"a": [[16, -2], [0.5, 1]], "b": [8, 3], "c": [[1, 0.5], [-2, 4]]}
    weights = {name: np.float32(values) for name, values in weights.items()}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": np.float32([[1, 1]])}, weights)
    cli("quantize", model, "-o", out, "--weights", "none", "--recover", "equalize")
    # The ranges 16 and 1 meet at 4, and 1 and 4 at 2.
    found = {name: x.tolist() for name, x in constants(onnx.load(out).graph).items()}
    assert found == {"a": [[4, -0.5], [1, 2]], "b": [2, 6], "c": [[4, 2], [-1, 2]]}


@pytest.mark.parametrize("between", ["Relu", "Clip"])
def test_equalizing_rescues_one_scale_per_tensor(tmp_path, between):
    rng = np.random.default_rng(1)
    spread = np.float32(np.geomspace(0.01, 4, 16))
    nodes = [
        node("Conv", "x a b", "first"),
        node(between, "first" if between == "Relu" else "first low high", "active"),
        node("Conv", "active c", "second", group=4),
    ]
    weights = {
        "a": normal(rng, 16, 8, 1, 1) * spread[:, None, None, None],
        "b": normal(rng, 16) * spread,
        "low": np.float32(0),
        "high": np.float32(6),
        "c": normal(rng, 8, 4, 3, 3) / spread.reshape(4, 4).repeat(2, 0)[..., None, None],
    }
    case = Case(tmp_path, nodes, weights, lambda: normal(rng, 1, 8, 6, 6), count=8)
    assert case.quantize(*FLOAT, "--recover", "equalize") > 100
    assert case.gain("equalize", "--weights", "int8:tensor", "--activations", "none") > 15
    assert case.applied("equalize") == {"first", "second"}


@pytest.mark.parametrize("has_residual", [False, True])
def test_smoothing_is_folded_unless_another_node_reads_the_value(tmp_path, has_residual):
    rng = np.random.default_rng(2)
    gain = np.ones(32, np.float32)
    gain[[3, 20]] = 60
    nodes = [node("LayerNormalization", "x g b", "norm"), node("MatMul", "norm w", "dense")]
    if has_residual:
        nodes += [node("Tanh", "norm", "side"), node("Add", "dense side", "y")]
    weights = {"g": gain, "b": normal(rng, 32), "w": normal(rng, 32, 32) / gain[:, None]}
    case = Case(tmp_path, nodes, weights, lambda: normal(rng, 1, 16, 32))
    assert case.gain("smooth") > 10
    assert operators(onnx.load(case.out).graph)["Mul"] == has_residual
    assert ("by a Mul" if has_residual else "into 'norm'") in case.notes["dense", "smooth"][
        "detail"
    ]


def test_the_corrected_bias_by_hand(tmp_path, out):
    # With the scale 1, the weight 2.25 becomes 2, and its input is always 4.
    weights = {"w": np.float32([[7, 2.25]]), "b": np.float32([10])}
    feeds = [{"x": np.float32([[i, 4]])} for i in range(8)]
    model = save_model(
        tmp_path / "m.onnx", [node("Gemm", "x w b", "y", transB=1)], feeds[0], weights
    )
    data = save_feeds(tmp_path / "data.npz", feeds)
    cli("quantize", model, "-o", out, "--data", data, *INT4, "--recover", "bias")
    assert constants(onnx.load(out).graph)["b_corrected"].tolist() == [11]


@pytest.mark.parametrize(
    ("shape", "weight", "attributes"),
    [
        ((2, 4, 19), (6, 2, 3), {"group": 2, "dilations": [2], "pads": [3, 1]}),
        ((1, 4, 9, 8), (4, 1, 3, 2), {"group": 4, "strides": [2, 3], "auto_pad": "SAME_LOWER"}),
        ((1, 3, 7, 8), (5, 3, 2, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ((1, 2, 4, 5, 6), (3, 2, 2, 3, 2), {"pads": [0, 1, 2, 1, 0, 0]}),
    ],
)
def test_a_convolution_is_judged_on_what_it_computes(tmp_path, shape, weight, attributes):
    rng = np.random.default_rng(3)
    nodes = [node("Conv", "x w", "y", **attributes)]
    case = Case(tmp_path, nodes, {"w": normal(rng, *weight)}, correlated(rng, *shape), count=8)
    case.quantize(*INT4, "--recover", "bias,gptq")
    last = [note for note in case.notes.values() if note["applied"]][-1]
    held_out = [{"x": x} for x in np.load(case.data)["x"][3::4]]
    measured = worst_sqnr(run(case.model, held_out), run(case.out, held_out))
    assert last["after"]["sqnr_db"] == pytest.approx(measured, abs=0.01)


def dense_layers(folder):
    """A MatMul with a bias and one without, and a Gemm."""
    rng = np.random.default_rng(4)
    nodes = [
        node("MatMul", "x a", "first"),
        node("Add", "b first", "biased"),
        node("MatMul", "biased c", "second"),
        node("Tanh", "second", "tanh"),
        node("Gemm", "tanh d", "third", transB=1),
    ]
    weights = {"a": normal(rng, 32, 48, scale=0.2), "b": normal(rng, 48)}
    weights |= {"c": normal(rng, 48, 32, scale=0.05), "d": normal(rng, 8, 32)}
    return Case(folder, nodes, weights, correlated(rng, 16, 32))


@pytest.mark.parametrize(
    "choices",
    [
        "--weights int4:channel",
        "--weights uint4:block16 --form nbits",
        "--weights int8:channel:codes=-7..7 --form qoperator",
        "--weights int8:tensor:codes=-7..7 --form qoperator --activations uint8:dynamic",
        "--weights int8:channel:codes=-7..7 --target onnx",
        "--weights int4:block16+fp8e4m3:tensor --activations none",
    ],
)
def test_every_form_stores_what_was_fitted(tmp_path, choices):
    case = dense_layers(tmp_path)
    assert case.gain("bias", *choices.split()) > 0.3
    assert {"first", "third"} <= case.applied("bias")
    if "+" not in choices:
        assert case.gain("bias,gptq", *choices.split()) > 6


def test_learned_rounding_gains_by_itself_and_with_any_threads(tmp_path):
    case = dense_layers(tmp_path)
    assert case.gain("learned", *INT4) > 6
    files = set()
    for threads in (1, 3):
        case.quantize("--weights", "int4:block16", "--recover", ALL, "--threads", threads)
        files.add(case.out.read_bytes())
    assert len(files) == 1


def test_a_step_that_fails_on_other_samples_is_dropped(tmp_path, out):
    # The fourth feed is held out, and its error has the other sign.
    feeds = [{"x": np.float32([[0, value]])} for value in (4, 4, 4, -4)]
    weights = {"w": np.float32([[7, 2.25]])}
    model = save_model(tmp_path / "m.onnx", [node("Gemm", "x w", "y", transB=1)], feeds[0], weights)
    command = ["quantize", model, "-o", out, "--data", save_feeds(tmp_path / "d.npz", feeds), *INT4]
    cli(*command)
    plain = out.read_bytes()
    [note] = cli_json(*command, "--recover", "bias")["recovery"]
    assert not note["applied"]
    assert note["before"]["sqnr_db"] == pytest.approx(sqnr(-9, -8))
    assert note["after"]["sqnr_db"] == pytest.approx(sqnr(-9, -7))
    assert out.read_bytes() == plain


def test_a_shared_weight_keeps_its_codes(tmp_path):
    rng = np.random.default_rng(5)
    nodes = [node("MatMul", "x w", "first"), node("MatMul", "first w", "second")]
    case = Case(tmp_path, nodes, {"w": normal(rng, 16, 16)}, correlated(rng, 4, 16), count=8)
    case.quantize(*INT4, "--recover", ALL)
    assert case.applied("bias") == {"first", "second"}
    for step in ("equalize", "smooth", "gptq", "learned"):
        assert case.notes["first", step]["detail"] == "it shares its weight"


def test_the_recipe_and_the_report_have_the_steps(cnn, tmp_path):
    recipe, page = tmp_path / "recipe.json", tmp_path / "report.html"
    recipe.write_text(json.dumps({"weights": "int4:channel", "recover": ["gptq", "bias"]}))
    command = ["report", cnn.model, "-o", page, "--data", cnn.data, "--recipe", recipe]
    assert {note["step"] for note in cli_json(*command)["recovery"]} == {"bias", "gptq"}
    assert "without these steps" in page.read_text()
    assert "&quot;recover&quot;" in page.read_text()
    assert "recovery" not in cli_json(*command, "--recover", "none")
    assert "&quot;recover&quot;" not in page.read_text()


def test_refusals(cnn, tmp_path, out):
    command = ["quantize", cnn.model, "-o", out]
    assert "'adaround'. The choices are equalize" in refusal(*command, "--recover", "bias,adaround")
    assert "by bias, gptq needs calibration data" in refusal(*command, "--recover", "gptq,bias")
    (tmp_path / "recipe.json").write_text('{"recover": [1]}')
    assert "array of names" in refusal(*command, "--recipe", tmp_path / "recipe.json")
    assert not out.exists()


@pytest.mark.skipif(not MODELS.is_dir(), reason="QUANTSCOPE_MODELS names no folder")
def test_smoothing_does_not_pass_by_luck_on_a_confident_classifier(out):
    case = MODELS / "ppocr_cls"
    command = ["quantize", case / "model.onnx", "-o", out, "--data", case / "calib.npz"]
    plain, smoothed = (
        cli_json(*command, "--eval-data", case / "eval.npz", "--recover", steps)["outputs"][0]
        for steps in ("none", "smooth")
    )
    assert smoothed["sqnr_db"] > plain["sqnr_db"] - 1


def test_a_fit_that_helps_its_layer_and_harms_the_outputs_is_dropped(tmp_path):
    """The mean error is that of rows which the Relu drops, and cancelling it shifts the others."""
    rng = np.random.default_rng(0)
    nodes = [node("Gemm", "x w b", "fc"), node("Relu", "fc", "y")]
    weights = {"w": np.abs(normal(rng, 32, 16)), "b": np.zeros(16, np.float32)}
    offsets = np.float32([[0]] * 2 + [[-8]] * 18)
    case = Case(tmp_path, nodes, weights, lambda: normal(rng, 20, 32) + offsets)
    assert case.gain("bias", *INT4, "--task", "none") == 0
    assert case.applied("bias") == set()
    assert "would take the model's outputs from" in case.notes["fc", "bias"]["detail"]
