"""`quantize` with no scheme, form or recipe, which writes the allocation's first answer."""

import json

import networks
import numpy as np
import onnx
import planted
import pytest
from support import (
    SAMPLE,
    cli,
    cli_json,
    node,
    normal,
    operators,
    run,
    save_feeds,
    save_model,
    worst_sqnr,
)


def allocated(*arguments):
    return cli_json("quantize", *arguments, allocate=True)


def test_it_is_sound_where_static_int8_is_not(tmp_path, out):
    net = planted.Net()
    planted.activation_channel_ranges(net)
    arguments = [*net.save(tmp_path)[:3], "--task", "none", "-o", out]
    feeds = [{"x": row[None]} for row in net.evaluation]
    cli("quantize", *arguments, "--form", "qdq")
    assert worst_sqnr(run(arguments[0], feeds), run(out, feeds)) < 20
    report = allocated(*arguments)
    assert worst_sqnr(run(arguments[0], feeds), run(out, feeds)) >= 30
    assert report["output_bytes"] < report["input_bytes"] / 2
    assert "predicts" in report["allocation"]["explanation"]


def test_the_same_inputs_give_the_same_bytes_as_does_the_recipe(tmp_path):
    arguments = [SAMPLE / "model.onnx", "--data", SAMPLE / "calibration.npz", "--no-verify"]
    paths = [tmp_path / f"{i}.onnx" for i in range(3)]
    allocated(*arguments, "--threads", 1, "-o", paths[0], "--save-recipe", tmp_path / "r.json")
    allocated(*arguments, "--threads", 3, "-o", paths[1])
    cli("quantize", *arguments, "--recipe", tmp_path / "r.json", "-o", paths[2])
    assert paths[0].read_bytes() == paths[1].read_bytes() == paths[2].read_bytes()
    harm = cli_json("harm", *arguments[:3])
    assert harm["recipe"] == json.loads((tmp_path / "r.json").read_text())


@pytest.mark.parametrize("data", [[], ["--data", "random"]])
def test_without_real_data_it_stores_int8_weights(data, out):
    report = allocated(SAMPLE / "model.onnx", *data, "-o", out)
    assert report["allocation"]["recipe"]["form"] == "storage"
    assert report["output_bytes"] < 0.4 * report["input_bytes"]
    assert operators(onnx.load(out).graph)["DequantizeLinear"] == 0


@pytest.mark.parametrize("target", ["ort", "onnx", "tensorrt"])
@pytest.mark.parametrize(
    "make",
    [*networks.ALL, networks.recurrent, networks.subgraphs, networks.upsampling],
    ids=lambda make: make.__name__,
)
def test_it_suits_any_network_and_target(make, target, tmp_path, out):
    net = make(tmp_path)
    report = allocated(
        net.model, "--data", net.data, "--target", target, "--task", "none", "-o", out
    )
    assert "predicts" in report["allocation"]["explanation"]
    actual = run(out, net.feeds, exact=target != "ort")
    assert worst_sqnr(run(net.model, net.feeds), actual) >= 29


def test_spare_accuracy_buys_room_for_louder_inputs(tmp_path, out):
    rng = np.random.default_rng(0)
    nodes = [node("Conv", "x w", "conv"), node("Relu", "conv", "h"), node("Conv", "h head", "y")]
    weights = {"w": np.abs(normal(rng, 128, 128, 3, 3)), "head": np.abs(normal(rng, 4, 128, 1, 1))}
    feeds = [{"x": rng.random((1, 128, 12, 12), np.float32)} for _ in range(12)]
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], weights)
    data = ["--data", save_feeds(tmp_path / "d.npz", feeds), "--task", "none"]
    assert allocated(model, *data, "-o", out)["allocation"]["recipe"]["form"] == "qdq"
    louder = [{"x": 1.2 * feed["x"]} for feed in feeds]
    assert worst_sqnr(run(model, louder), run(out, louder)) >= 35


def test_skipped_layers_stay_float(tmp_path, out):
    arguments = planted.Net().save(tmp_path)[:3]
    report = allocated(*arguments, "--skip", "middle", "-o", out)
    assert [each["id"] for each in report["skipped"]] == ["middle"]


@pytest.mark.parametrize(("scale", "bits"), [(0.02, 8), (3.0, 16)])
def test_a_layer_before_a_sine_gets_the_codes_that_it_can_bear(scale, bits, tmp_path, out):
    """Small angles bear 8 bits. Angles of 50 radians get an error of 0.4 from those."""
    rng = np.random.default_rng(0)
    nodes = [node("MatMul", "x w", "angles"), node("Sin", "angles", "y")]
    feeds = [{"x": normal(rng, 4, 256)} for _ in range(12)]
    weights = {"w": normal(rng, 256, 64, scale=scale)}
    model = save_model(tmp_path / "m.onnx", nodes, feeds[0], weights)
    data = ["--data", save_feeds(tmp_path / "d.npz", feeds), "--task", "none"]
    report = allocated(model, *data, "-o", out)
    assert report["output_bytes"] / report["input_bytes"] == pytest.approx(bits / 32, abs=0.04)
    assert worst_sqnr(run(model, feeds), run(out, feeds)) >= 30
    tuned = cli_json("tune", model, *data, "--min-sqnr", 30, "-o", tmp_path / "r.json")
    assert tuned["output_bytes"] <= report["output_bytes"]


def test_confident_probabilities_do_not_hide_the_harm(tmp_path, out):
    """No calibration sample is undecided, so to first order nothing changes the output."""
    net = planted.Net()
    planted.activation_channel_ranges(net)
    model = net.save(tmp_path)[0]
    graph = onnx.load(model)
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(20), "sharp"))
    graph.graph.node.extend([node("Mul", "last sharp", "logits"), node("Softmax", "logits", "p")])
    graph.graph.output[0].name = "p"
    onnx.save(graph, model)
    rows = np.concatenate([net.calibration, net.evaluation])
    feeds = [{"x": row[None]} for row in rows]
    expected = run(model, feeds)[0].reshape(len(rows), -1)
    is_sure = expected.max(1) > 0.9999
    np.save(tmp_path / "sure.npy", rows[is_sure])
    allocated(model, "--data", tmp_path / "sure.npy", "-o", out)
    actual = run(out, feeds)[0].reshape(expected.shape)
    assert np.mean(expected[~is_sure].argmax(1) == actual[~is_sure].argmax(1)) > 0.96
