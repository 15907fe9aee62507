"""Sound models whose outputs differ where it does not matter. None of them may be called poor.

Each trial proves with ONNX Runtime and NumPy that one twin is sound and the other ruined.
"""

import misleading_verdicts as cases
import numpy as np
import pytest
from misleading_verdicts import FLOAT, INT64
from onnx import TensorProto
from trials import trial_of

LENGTHS = np.arange(48) % 6 + 3
IS_REAL = np.arange(32) < LENGTHS[:, None]
PADDINGS = {
    "input_mask": (IS_REAL.astype(np.int64), INT64),
    "mask": (IS_REAL.astype(np.float32), FLOAT),
    "src_key_padding_mask": (~IS_REAL, TensorProto.BOOL),
    "lengths": (LENGTHS, INT64),
    "nothing": (np.zeros(48), FLOAT),
}


@pytest.mark.parametrize(
    ("marker", "reads"),
    [(marker, "input_ids") for marker in PADDINGS]
    + [("src_key_padding_mask", "frames"), ("lengths", "frames")],
)
def test_padding_however_it_is_marked(marker, reads, tmp_path):
    words = cases.Vocabulary(np.random.default_rng(0), 7, 350, 32)
    tags = np.random.default_rng(1).integers(7, size=IS_REAL.shape)
    ids = words.words(tags) * IS_REAL
    marks, dtype = PADDINGS[marker]

    def build(net):
        net.input(marker, ["batch", 32][: marks.ndim], dtype)
        if reads == "input_ids":
            hidden = net.lookup(words.table, net.input(reads, ["batch", 32], INT64))
        else:
            hidden = net.input(reads, ["batch", 32, 32])
        # The twins' bias is a little off, which decides the tag only where the input is padding.
        bias = 0.01 * np.eye(7)[3 if net.role == "float" else 4]
        logits = net.dense(net.ruin(hidden, -800, 800), words.head, bias)
        net.output("logits", logits, ["batch", 32, 7])

    def share(got, _):
        return np.mean((got["logits"].argmax(2) == tags)[IS_REAL])

    words.table[cases.PAD] = 0
    arrays = {reads: ids if reads == "input_ids" else words.table[ids], marker: marks}
    trial_of(tmp_path, build, share, **arrays).expect_cleared("every word keeps its tag")


@pytest.mark.parametrize("ending", ["Softmax", "LogSoftmax", None])
@pytest.mark.parametrize("order", [(0, 2, 1), (2, 0, 1), (0, 1, 2)])
@pytest.mark.parametrize("classes", [6, 85])
def test_a_recognizer_in_any_layout(classes, order, ending, tmp_path):
    rng = np.random.default_rng(classes)
    glyphs = rng.normal(size=(classes, 3, 16, 4))
    text = rng.integers(1, classes, (16, 100)) * (rng.random((16, 100)) < 0.5)
    lines = glyphs[text].transpose(0, 2, 3, 1, 4).reshape(16, 3, 16, 400)

    def build(net):
        y = net.conv(net.input("x", [1, 3, 16, 400]), glyphs / 6, 0, strides=[16, 4])
        y = net.round_to_bytes(y, net.pick(-30, -15), net.pick(50, 1))
        y = net.op("Transpose", net.op("Squeeze", y, net.integers(2)), perm=order)
        y = net.op(ending, y, axis=order.index(1)) if ending else y
        net.output("output", y, [(1, classes, 100)[axis] for axis in order])

    def share(got, _):
        read = np.stack(np.split(got["output"], 16)).argmax(1 + order.index(1))
        return np.mean((read.reshape(16, -1) == text).all(1))

    trial_of(tmp_path, build, share, x=lines).expect_cleared("it reads every line")


@pytest.mark.parametrize("layout", ["separate", "detr", "tensorflow", "indices"])
def test_detections_in_another_order(layout, tmp_path):
    images, truth = cases.scenes(np.random.default_rng(2), 12, 16, 8, 3)
    to_corners = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])

    def build(net):
        colours = cases.cell_colours(net, "image", 16, 8)
        scores = cases.cell_scores(net, net.ruin(colours, 0, 0.6), 3)
        boxes = cases.cell_boxes(net, colours, 16, 8)
        corners = net.op("Einsum", boxes, net.constant(to_corners), equation="bnc,cd->bnd")
        best = net.op("ReduceMax", scores, axes=[2], keepdims=0)
        labels = net.op("ArgMax", scores, axis=2, keepdims=0)
        surest = cases.surest_cells(net, scores, 50)

        def give(name, value, shape, dtype=FLOAT):
            net.output(name, net.op("Gather", value, surest, axis=1), [1, 50, *shape], dtype)

        if layout == "separate":
            give("out0", labels, [], INT64)
            give("out1", corners, [4])
            give("out2", best, [])
        elif layout == "detr":
            odds = net.op("Div", scores, net.op("Sub", net.constant(1), scores))
            give("logits", net.op("Log", odds), [3])
            give("pred_boxes", net.op("Div", boxes, net.constant(128)), [4])
        elif layout == "tensorflow":
            give("StatefulPartitionedCall:3", corners, [4])
            give("StatefulPartitionedCall:2", net.op("Cast", labels, to=FLOAT), [])
            give("StatefulPartitionedCall:1", best, [])
        else:
            by_class = net.op("Transpose", scores, perm=[0, 2, 1])
            limits = net.integers(20), net.constant([0.5]), net.constant([0.5])
            chosen = net.op("NonMaxSuppression", corners, by_class, *limits)
            net.output("boxes", corners, [1, 256, 4])
            net.output("scores", by_class, [1, 3, 256])
            net.output("selected", chosen, ["count", 3], INT64)

    def share(got, _):
        scores = got[
            {"separate": "out2", "detr": "logits", "indices": "scores"}.get(
                layout, "StatefulPartitionedCall:1"
            )
        ]
        return np.sum(scores > (0 if layout == "detr" else 0.5)) / np.sum(truth >= 0)

    trial_of(tmp_path, build, share, image=images).expect_cleared("it finds the same objects")


@pytest.mark.parametrize("extra", ["scores", "vectors", "categories"])
def test_a_ranked_list_with_more_beside_its_ids(extra, tmp_path):
    """Items come in pairs that nearly tie, and so change places in the sound twin."""
    rng = np.random.default_rng(3)
    items = rng.normal(size=(250, 32)).repeat(2, 0) + rng.normal(0, 1e-3, (500, 32))
    x, facts = rng.normal(size=(60, 32)), rng.normal(size=(500, 6))

    def build(net):
        scores = net.dense(net.ruin(net.input("user", ["batch", 32]), -400, 400), items.T)
        values, ids = net.ops("TopK", 2, scores, net.integers(20))
        if extra == "scores":
            net.output(
                extra, net.op("Sigmoid", net.op("Div", values, net.constant(9))), ["batch", 20]
            )
        elif extra == "vectors":
            net.output(extra, net.op("Gather", net.constant(facts), ids), ["batch", 20, 6])
        else:
            table = net.constant(np.arange(500) % 7, np.int64)
            net.output(extra, net.op("Gather", table, ids), ["batch", 20], INT64)
        net.output("items", ids, ["batch", 20], INT64)

    def share(got, wanted):
        return np.mean([np.isin(a, b) for a, b in zip(got["items"], wanted["items"], strict=True)])

    trial_of(tmp_path, build, share, user=x).expect_cleared("it lists the same items")


@pytest.mark.parametrize("marker", ["attention_mask", "length"])
def test_padded_sound_with_a_step_for_every_four_frames(marker, tmp_path):
    rng = np.random.default_rng(4)
    sounds = cases.directions(rng, 7, 16)
    tags = rng.integers(7, size=IS_REAL.shape)
    frames = (4 * sounds[tags] * IS_REAL[..., None]).repeat(4, 1)
    marks = 4 * LENGTHS if marker == "length" else IS_REAL.repeat(4, 1).astype(np.int64)

    def build(net):
        x = net.input("frames", ["batch", "frames", 16])
        net.input(marker, ["batch", "frames"][: marks.ndim], INT64)
        x = net.op("Slice", x, *map(net.integers, (0, 1 << 30, 1, 4)))
        bias = 0.01 * np.eye(7)[3 if net.role == "float" else 4]
        logits = net.dense(net.ruin(x, -800, 800), 2 * sounds.T, bias)
        net.output("logits", logits, ["batch", "steps", 7])

    def share(got, _):
        return np.mean((got["logits"].argmax(2) == tags)[IS_REAL])

    trial = trial_of(tmp_path, build, share, frames=frames, **{marker: marks})
    trial.expect_cleared("every step keeps its letter")


def test_heat_maps_whose_background_is_rounded_away(tmp_path):
    rng = np.random.default_rng(5)
    images = rng.normal(0, 0.001, (24, 3, 32, 32))
    for image in images:
        for channel, (y, x) in zip(image, rng.integers(2, 28, (3, 2)), strict=True):
            channel[y : y + 3, x : x + 3] = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])

    def build(net):
        y = net.conv(net.input("image", [1, 3, 32, 32]), np.eye(3)[..., None, None], 0)
        net.output("heatmaps", net.round_to_bytes(y, 0, net.pick(1, 0.2)), [1, 3, 32, 32])

    def share(got, wanted):
        peaks = [each["heatmaps"].reshape(72, -1).argmax(1) for each in (got, wanted)]
        return np.mean(peaks[0] == peaks[1])

    trial_of(tmp_path, build, share, image=images).expect_cleared("every peak stays")


def test_huge_logits_whose_noise_crosses_zero(tmp_path):
    """They would be tags that come and go, were the noise not tiny beside the answer's logit."""
    labels = np.arange(120) % 4
    x = 500 * np.eye(4)[labels] + 1

    def build(net):
        y = net.dense(net.input("x", ["batch", 4]), np.eye(4), 0 if net.role == "float" else -3)
        net.output("logits", net.ruin(y, -1e6, 1e6), ["batch", 4])

    trial = trial_of(tmp_path, build, cases.accuracy("logits", labels), x=x)
    assert trial.compare("sound").grade == "good"


def test_a_yolo_without_an_objectness_in_rows(tmp_path):
    images, truth = cases.scenes(np.random.default_rng(6), 6, 16, 8, 3)

    def build(net):
        colours = cases.cell_colours(net, "images", 16, 8)
        parts = cases.cell_boxes(net, colours, 16, 8), cases.cell_scores(net, colours, 5)
        net.output("output0", net.ruin(net.op("Concat", *parts, axis=2), 0, 600), [1, 256, 9])

    def share(got, _):
        return np.mean(got["output0"][..., 4:].max(2)[truth >= 0] > 0.25)

    trial = trial_of(tmp_path, build, share, images=images)
    trial.expect_caught("every score is 0")
    assert trial.compare("sound").report["task"]["boxes_kept"] == np.sum(truth >= 0)
