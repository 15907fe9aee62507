"""Each task's figures, against a calculation in NumPy on the outputs of ONNX Runtime's package."""

import json

import numpy as np
import pytest
from support import cli, cli_json, node, normal, refusal, save_feeds, save_model, session

COARSE = ["--weights", "int4:tensor", "--activations", "none"]


class Case:
    """A float model and its coarse export, with the outputs of both for every feed."""

    def __init__(self, folder, nodes, weights, feeds, outputs=None, flags=()):
        self.model = save_model(folder / "model.onnx", nodes, feeds[0], weights, outputs=outputs)
        self.export, self.data = folder / "out.onnx", save_feeds(folder / "data.npz", feeds)
        self.given = [self.model, "--data", self.data, *flags]
        self.report = cli_json("quantize", *self.given, "-o", self.export, *COARSE)
        self.task = self.report["task"]
        self.before, self.after = (
            [np.stack(each) for each in zip(*(loaded.run(None, f) for f in feeds), strict=True)]
            for loaded in (session(self.model), session(self.export))
        )

    def compare(self, *flags, expect=0):
        return cli("compare", self.model, self.export, *self.given[1:], *flags, expect=expect)


def texts(rng, vocabulary):
    """Eight texts of 10 tokens, of which the last few are padding."""
    masks = [(np.arange(10) < 4 + i % 6)[None].astype(np.int64) for i in range(8)]
    return [{"input_ids": rng.integers(0, vocabulary, (1, 10)), "attention_mask": m} for m in masks]


def pictures(rng, count=6):
    return [{"image": rng.random((1, 3, 16, 16), np.float32)} for _ in range(count)]


def log_softmax(x):
    x = x.astype(np.float64) - x.max(-1, keepdims=True)
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def embedder(folder):
    rng = np.random.default_rng(0)
    weights = {"table": normal(rng, 50, 32), "w": normal(rng, 32, 24)}
    nodes = [node("Gather", "table input_ids", "e"), node("MatMul", "e w", "last_hidden_state")]
    feeds = texts(rng, 50)
    return Case(folder, nodes, weights, feeds), feeds


def test_an_embedding_is_pooled_over_its_text_and_not_its_padding(tmp_path):
    case, feeds = embedder(tmp_path)
    mask = np.stack([feed["attention_mask"] for feed in feeds])[..., None]
    a, b = ((each[0] * mask).sum(2)[:, 0] for each in (case.before, case.after))
    cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    expected = {"kind": "embedding", "cosine_mean": cosines.mean(), "cosine_min": cosines.min()}
    assert case.task == pytest.approx(expected, abs=1e-6)
    assert "agreement" not in case.report
    assert not any("float_class" in each for each in case.report["worst_samples"])
    case.compare("--min-cosine", cosines.mean() - 1e-4)
    case.compare("--min-cosine", cosines.mean() + 1e-4, expect=1)
    assert "embedding" in case.compare("--max-kl", 1, expect=2).stderr


def language_model(folder, *, is_causal=True):
    rng = np.random.default_rng(0)
    weights = {"table": normal(rng, 60, 16), "w": normal(rng, 16, 60, scale=0.3)}
    weights |= {"axis": np.int64(1)}
    nodes = [
        node("Gather", "table input_ids", "e"),
        node("CumSum", "e axis", "context", reverse=not is_causal),
        node("MatMul", "context w", "logits"),
        node("Identity", "context", "present.0.key"),
    ]
    feeds = texts(rng, 60)
    return Case(folder, nodes, weights, feeds, ["logits", "present.0.key"]), feeds


def test_a_language_model_is_judged_by_its_logits_alone(tmp_path):
    case, feeds = language_model(tmp_path)
    ids, mask = (np.concatenate([f[key] for f in feeds]) for key in feeds[0])
    p, q = (log_softmax(each[0][:, 0]) for each in (case.before, case.after))
    is_text, has_next = mask == 1, mask[:, 1:] == 1
    surprises = [-np.take_along_axis(r[:, :-1], ids[:, 1:, None], 2)[has_next] for r in (p, q)]
    expected = {
        "kl": (np.exp(p) * (p - q)).sum(-1)[is_text].mean(),
        "top_token_agreement": 100 * (p.argmax(-1) == q.argmax(-1))[is_text].mean(),
        "perplexity_float": np.exp(surprises[0].mean()),
        "perplexity_quantized": np.exp(surprises[1].mean()),
    }
    assert case.task.pop("kind") == "language"
    assert case.task == pytest.approx(expected, rel=1e-4)
    assert [each["name"] for each in case.report["outputs"]] == ["logits"]
    case.compare("--max-kl", expected["kl"] * 1.01)
    case.compare("--max-kl", expected["kl"] * 0.99, expect=1)
    case.compare("--min-agreement", expected["top_token_agreement"] + 0.1, expect=1)


def test_a_model_that_sees_later_tokens_has_no_perplexity(tmp_path):
    assert set(language_model(tmp_path, is_causal=False)[0].task) == {
        "kind",
        "kl",
        "top_token_agreement",
    }


def test_searches_and_the_diagnosis_go_by_the_task(tmp_path):
    case, _ = language_model(tmp_path)
    ranked = cli_json("diagnose", *case.given, *COARSE)
    losses = [each["task"]["kl"] for each in ranked["layers"]]
    assert losses == sorted(losses, reverse=True)
    assert ranked["verdict"]["grade"] != "good"
    recipe, goal = tmp_path / "recipe.json", case.task["kl"] / 20
    tuned = cli_json("tune", *case.given, "-o", recipe, "--max-kl", goal, "--activations", "none")
    assert tuned["reached"]
    assert 0 < tuned["task"]["kl"] <= goal


@pytest.mark.parametrize("classes", [1, 5])
def test_segmentation(classes, tmp_path):
    rng = np.random.default_rng(0)
    weights = {"w": normal(rng, classes, 3, 3, 3)}
    weights["w"] -= weights["w"].mean((1, 2, 3), keepdims=True)
    nodes = [node("Conv", "image w", "out", pads=[1] * 4)]
    nodes += [node("Sigmoid", "out", "matte")] if classes == 1 else []
    case = Case(tmp_path, nodes, weights, pictures(rng))
    a, b = (
        x[0][:, :, 0] > 0.5 if classes == 1 else x[0].argmax(2) for x in (case.before, case.after)
    )
    ious = [((a == k) & (b == k)).sum() / ((a == k) | (b == k)).sum() for k in np.union1d(a, b)]
    expected = {"pixel_agreement": 100 * (a == b).mean(), "mean_iou": np.mean(ious)}
    assert case.task == pytest.approx({"kind": "segmentation", **expected})
    assert expected["pixel_agreement"] < 100


@pytest.mark.parametrize("peak", [1, 255])
def test_picture_to_picture(peak, tmp_path):
    rng = np.random.default_rng(0)
    weights = {"w": normal(rng, 3, 3, 3, 3, scale=0.3), "peak": np.float32(peak)}
    nodes = [node("Conv", "image w", "c", pads=[1] * 4), node("Sigmoid", "c", "unit")]
    case = Case(tmp_path, [*nodes, node("Mul", "unit peak", "out")], weights, pictures(rng))
    psnr = 10 * np.log10(peak**2 / np.mean((case.before[0] - case.after[0]) ** 2.0))
    assert case.task == pytest.approx({"kind": "image", "psnr_db": psnr, "peak": peak}, abs=1e-3)


def iou(a, b):
    shared = np.prod(np.clip(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0, None))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def survivors(corners, scores, threshold, suppresses):
    kept = []
    for i in np.argsort(-scores.max(1), kind="stable"):
        label = scores[i].argmax()
        is_repeat = any(k == label and iou(box, corners[i]) > 0.5 for box, k in kept)
        if scores[i, label] >= threshold and not (suppresses and is_repeat):
            kept.append((corners[i], label))
    return kept


def corners_of(centered):
    return np.hstack([centered[:, :2] - centered[:, 2:] / 2, centered[:, :2] + centered[:, 2:] / 2])


# The nodes that lay `centered`, `corners` and `raw` scores out, the outputs, and their decoding.
LAYOUTS = {
    "boxes and scores": (
        [node("Softmax", "raw", "scores"), node("Identity", "corners", "boxes")],
        ["scores", "boxes"],
        lambda scores, boxes: survivors(boxes, scores[:, :3], 0.5, True),
    ),
    "yolov5": (
        [node("Sigmoid", "shifted", "s"), node("Concat", "centered s", "output", axis=2)],
        ["output"],
        lambda rows: survivors(corners_of(rows[:, :4]), rows[:, 4:5] * rows[:, 5:], 0.25, True),
    ),
    "yolov8": (
        [
            node("Sigmoid", "shifted", "s"),
            node("Concat", "centered s", "rows", axis=2),
            node("Transpose", "rows", "output0", perm=[0, 2, 1]),
        ],
        ["output0"],
        lambda table: survivors(corners_of(table.T[:, :4]), table.T[:, 4:], 0.25, True),
    ),
    "detr": (
        [node("Identity", "raw", "logits"), node("Identity", "centered", "pred_boxes")],
        ["logits", "pred_boxes"],
        lambda x, boxes: survivors(corners_of(boxes), np.exp(log_softmax(x))[:, :3], 0.5, False),
    ),
    "list": (
        [
            node("Sigmoid", "shifted", "s"),
            node("ReduceMax", "s", "best", axes=[2]),
            node("ArgMax", "s", "which", axis=2),
            node("Cast", "which", "label", to=1),
            node("Concat", "corners best label", "output0", axis=2),
        ],
        ["output0"],
        lambda r: survivors(r[:, :4], r[:, 4:5] * (r[:, 5:] == np.arange(4)), 0.5, False),
    ),
}


def detector(folder, nodes, outputs, gain=1.0):
    rng = np.random.default_rng(0)
    cells = np.stack(np.meshgrid(np.arange(8), np.arange(8)), -1).reshape(1, 64, 2) * 4
    weights = {
        "w_box": normal(rng, 12, 4, scale=0.5),
        "w_class": normal(rng, 12, 4, scale=1.5 * gain),
        "anchors": np.concatenate([cells, np.full_like(cells, 14)], 2).astype(np.float32),
        "prior": np.float32([0, 0, 0, 3]),
        "to_corners": np.float32(
            [[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]
        ),
        "shape": np.array([1, 64, 12]),
        "half": np.float32(0.5),
        "two": np.float32(2),
    }
    body = [
        node("Sub", "image half", "x"),
        node("Reshape", "x shape", "cells"),
        node("MatMul", "cells w_box", "offsets"),
        node("Add", "offsets anchors", "centered"),
        node("MatMul", "centered to_corners", "corners"),
        node("MatMul", "cells w_class", "evidence"),
        node("Add", "evidence prior", "raw"),
        node("Sub", "evidence two", "shifted"),
    ]
    return Case(folder, body + nodes, weights, pictures(rng, 12), outputs)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_boxes_are_counted_in_each_layout(layout, tmp_path):
    nodes, outputs, decode = LAYOUTS[layout]
    case = detector(tmp_path, nodes, outputs)
    counts = {"boxes_float": 0, "boxes_kept": 0, "boxes_new": 0}
    for i in range(12):
        before, after = (decode(*(x[i, 0] for x in each)) for each in (case.before, case.after))
        counts["boxes_float"] += len(before)
        for box, label in before:
            overlaps = [iou(box, other) * (label == k) for other, k in after]
            if max(overlaps, default=0) >= 0.5:
                counts["boxes_kept"] += 1
                after.pop(np.argmax(overlaps))
        counts["boxes_new"] += len(after)
    lost = counts["boxes_float"] - counts["boxes_kept"]
    assert case.task == {"kind": "detection", "boxes_lost": lost, **counts}
    assert counts["boxes_kept"] > 5
    assert lost + counts["boxes_new"] > 0


def test_a_detector_that_finds_nothing_is_not_called_good(tmp_path):
    case = detector(tmp_path, *LAYOUTS["boxes and scores"][:2], gain=0.01)
    assert case.task["boxes_float"] == 0
    assert "how the pictures are prepared" in case.task["note"]
    assert case.report["verdict"]["grade"] == "poor"


def test_raw_heads_are_said_to_be_undecodable(tmp_path):
    rng = np.random.default_rng(0)
    nodes = [node("Conv", "image w", f"p{s}", strides=[s, s]) for s in (2, 4)]
    case = Case(tmp_path, nodes, {"w": normal(rng, 18, 3, 1, 1)}, pictures(rng), ["p2", "p4"])
    assert set(case.task) == {"kind", "note"}
    assert "cannot be decoded" in case.task["note"]


def dense(folder, output, flags=()):
    rng = np.random.default_rng(0)
    feeds = [{"x": normal(rng, 1, 32)} for _ in range(60)]
    nodes = [node("MatMul", "x w", output)]
    return Case(folder, nodes, {"w": normal(rng, 32, 3)}, feeds, flags=flags)


def test_a_regressor_is_not_guessed_to_be_a_classifier_but_can_be_named_one(tmp_path):
    case = dense(tmp_path, "position")
    assert case.task == {"kind": "none"}
    assert not any("float_class" in each for each in case.report["worst_samples"])
    case = dense(tmp_path, "position", ["--task", "classification"])
    agreement = 100 * np.mean(case.before[0].argmax(-1) == case.after[0].argmax(-1))
    assert case.task == pytest.approx({"kind": "classification", "agreement": agreement})
    assert "'detect'" in refusal("diagnose", case.model, "--data", case.data, "--task", "detect")


@pytest.mark.parametrize("source", ["file", "config"])
def test_classes_have_their_names(source, tmp_path):
    names, flags = ["ant", "bee", "<b>cat"], []
    if source == "file":
        flags = ["--classes", tmp_path / "names.txt"]
        flags[1].write_bytes("\ufeffant\r\nbee\r\n<b>cat\r\n\r\n".encode())
    else:
        (tmp_path / "config.json").write_text(json.dumps({"id2label": dict(enumerate(names))}))
    samples = dense(tmp_path, "logits", flags).report["worst_samples"]
    assert len(samples) == 8
    assert all(each["float_class_name"] == names[each["float_class"]] for each in samples)


def test_the_verdict_counts_quality_alone_and_says_what_is_unmeasured(tmp_path):
    case, _ = embedder(tmp_path)

    def verdict(*flags):
        page = tmp_path / "page.html"
        return cli_json("report", case.model, "-o", page, "--form", "storage", *flags)["verdict"]

    data = ["--data", case.data]
    assert verdict(*data)["grade"] == "good"
    assert verdict(*data, "--weights", "int2:tensor")["grade"] == "poor"
    unchanged = verdict(*data, "--weights", "none")
    assert unchanged["grade"] == "good"
    assert "no smaller" in unchanged["reason"]
    assert verdict("--data", "random")["grade"] == "fair"
    assert verdict()["grade"] == "fair"
    assert "quality has not been measured" in verdict()["reason"]
