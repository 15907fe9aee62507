"""Decoders are exported and judged through their cache too."""

import merged_decoder
import numpy as np
import onnx
import pytest
from chains import declare_outputs, noise
from onnx import TensorProto
from support import CLI, cli_json, node, open_model


@pytest.mark.parametrize("case", merged_decoder.CASES)
def test_merged_decoder(case, tmp_path):
    merged_decoder.CASES[case](CLI, tmp_path)


def save_averaging_decoder(path, cache_factor):
    """Each token adds the sum of all rows up to it, of which the earlier come from the cache."""
    nodes = [
        node("Gather", "table input_ids", "rows"),
        node("Unsqueeze", "rows one", "new"),
        node("Concat", "past.0 new", "all", axis=2),
        node("Mul", "all factor", "present.0"),
        node("ReduceSum", "past.0 two", "earlier", keepdims=0),
        node("CumSum", "rows axis", "own"),
        node("Add", "own earlier", "state"),
        node("MatMul", "state head", "logits"),
    ]
    inputs = {
        "input_ids": (TensorProto.INT64, ["N", "T"]),
        "past.0": (TensorProto.FLOAT, ["N", 1, "P", 16]),
    }
    weights = {"table": noise(0, 100, 16), "head": noise(1, 16, 100) / 20, "axis": np.array(1)}
    weights |= {"one": np.array([1]), "two": np.array([2]), "factor": np.float32(cache_factor)}
    return declare_outputs(open_model(path, inputs, nodes, weights, ["logits", "present.0"]))


def test_a_cache_that_is_filled_wrongly_is_not_lost_among_the_prompts_tokens(tmp_path):
    sound = save_averaging_decoder(tmp_path / "sound.onnx", 1)
    ids = np.random.default_rng(0).integers(0, 100, (4, 1, 128))
    np.savez(
        tmp_path / "x.npz", input_ids=ids, **{"past.0": np.zeros((4, 1, 1, 0, 16), np.float32)}
    )
    flags = ("--data", tmp_path / "x.npz", "--max-kl", 0.01)

    # Steps through a sound cache give what one run over the whole window does.
    weights = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(sound).graph.initializer}
    logits = (weights["table"][ids[:, 0]].cumsum(1) @ weights["head"]).astype(np.float64)[:, :-1]
    chosen = np.take_along_axis(logits, ids[:, 0, 1:, None], 2)[..., 0]
    perplexity = np.exp(np.mean(np.log(np.exp(logits).sum(2)) - chosen))
    task = cli_json("compare", sound, sound, *flags)["task"]
    assert task["perplexity_float"] == pytest.approx(perplexity, rel=1e-4)

    # A cache that is emptied leaves each later token with its own row alone.
    said = cli_json(
        "compare", sound, save_averaging_decoder(tmp_path / "q.onnx", 0), *flags, expect=1
    )
    whole = weights["table"][ids[:, 0]].cumsum(1)[:, -8:] @ weights["head"]
    alone = weights["table"][ids[:, 0, -8:]] @ weights["head"]
    assert said["outputs"][0]["sqnr_db"] == pytest.approx(
        merged_decoder.decibels(whole, alone), abs=0.01
    )
    assert "cache" in said["task"]["note"]


@pytest.mark.parametrize("shape", [[0, -1], [0, -1, 1]])
def test_a_second_head_is_judged_through_the_cache_too(shape, tmp_path):
    """A value head gives a number for each token, and the other file's is half of that."""
    for name, factor in (("sound.onnx", 1), ("q.onnx", 0.5)):
        model = onnx.load(save_averaging_decoder(tmp_path / name, 1))
        constants = {"critic": np.float32(factor) * noise(2, 16, 1), "shape": np.array(shape)}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(v, k) for k, v in constants.items()
        )
        model.graph.node.extend(
            [node("MatMul", "state critic", "raw"), node("Reshape", "raw shape", "value")]
        )
        model.graph.output.append(
            onnx.helper.make_tensor_value_info(
                "value", TensorProto.FLOAT, ["N", "T", 1][: len(shape)]
            )
        )
        onnx.save(model, tmp_path / name)
    ids = np.random.default_rng(0).integers(0, 100, (4, 1, 32))
    cache = {"past.0": np.zeros((4, 1, 1, 0, 16), np.float32)}
    np.savez(tmp_path / "x.npz", input_ids=ids, **cache)
    sound, halved = (
        cli_json("compare", tmp_path / "sound.onnx", tmp_path / name, "--data", tmp_path / "x.npz")
        for name in ("sound.onnx", "q.onnx")
    )
    assert (sound["verdict"]["grade"], halved["verdict"]["grade"]) == ("good", "poor")
    assert halved["outputs"][1]["name"] == "value"
    assert halved["outputs"][1]["sqnr_db"] == pytest.approx(20 * np.log10(2), abs=0.01)
