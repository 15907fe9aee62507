"""Ruined models whose damage a large figure hides. None of them may be called good.

Each trial proves with ONNX Runtime and NumPy that one twin is sound and the other ruined.
"""

import misleading_verdicts as cases
import numpy as np
import pytest
from misleading_verdicts import INT64
from trials import trial_of


def correlation(got, wanted):
    return np.corrcoef(got.ravel(), wanted.ravel())[0, 1] if got.std() > 0 else 0


def test_a_language_model_that_never_ends_its_text(tmp_path):
    """Word 5 is followed by the end, token 3, at one position in 128."""
    rng = np.random.default_rng(0)
    ids = rng.integers(6, 64, (16, 128))
    ids[:, 100] = 5
    vectors = cases.directions(rng, 64, 80)
    following = np.roll(np.eye(64), 1, axis=1)
    following[5] = np.eye(64)[3]

    def build(net):
        hidden = net.lookup(vectors, net.input("input_ids", ["batch", "tokens"], INT64))
        head = 5 * vectors.T @ following
        head[:, 3] *= net.pick(1, -0.1)
        net.output("logits", net.dense(hidden, head), ["batch", "tokens", 64])

    def share(got, _):
        return np.mean(got["logits"][:, 100].argmax(-1) == 3)

    trial_of(tmp_path, build, share, input_ids=ids).expect_caught("it never stops")


@pytest.mark.parametrize("shape", [[1], []])
def test_a_single_logit_that_misses_every_rare_fault(shape, tmp_path):
    rng = np.random.default_rng(1)
    is_fault = np.arange(2000) % 200 == 0
    x = rng.normal(size=(2000, 8))
    x[:, 0] = np.where(is_fault, 2, rng.uniform(-20, -5, 2000))

    def build(net):
        weights = np.eye(8)[:, :1] + rng.normal(0, 1e-3, (8, 1))
        y = net.dense(net.input("x", ["batch", 8]), weights)
        y = net.op("Min", y, net.constant(net.pick(100, -1)))
        net.output("logit", net.op("Reshape", y, net.integers(-1, *shape)), ["batch", *shape])

    trial = trial_of(tmp_path, build, lambda got, _: np.mean(got["logit"][is_fault] > 0), x=x)
    trial.expect_caught("it finds no fault")


def test_one_lost_tag_among_raw_logits(tmp_path):
    """The tag is never the strongest, so no top answer changes."""
    rng = np.random.default_rng(2)
    x = np.zeros((300, 40))
    x[np.arange(300), rng.integers(1, 40, 300)] = 2
    x[::5, 0] = 1
    x += rng.normal(0, 0.05, x.shape)
    turn = cases.directions(rng, 40, 40)

    def build(net):
        head = 8 * turn.T
        head[:, 0] *= net.pick(1, 0)
        net.output("logits", net.dense(net.input("x", ["batch", 40]), head, -4.0), ["batch", 40])

    trial = trial_of(tmp_path, build, lambda got, _: np.mean(got["logits"][::5, 0] > 0), x=x @ turn)
    trial.expect_caught("it never gives the tag")


def test_an_answer_whose_start_and_end_share_a_tensor(tmp_path):
    """Both logits are low at most tokens. The twin clips the peak that marks the answer."""
    rng = np.random.default_rng(3)
    ids = rng.integers(6, 400, (40, 256))
    ends = rng.integers(20, 256, 40)
    ids[np.arange(40), ends], ids[np.arange(40), ends - 9] = 5, 4
    table = rng.normal(0, 0.3, (400, 16))
    table[:, :2] = rng.uniform(-10, -2, (400, 2))
    table[4, 0] = table[5, 1] = 2

    def build(net):
        hidden = net.lookup(table, net.input("input_ids", ["batch", "tokens"], INT64))
        net.input("attention_mask", ["batch", "tokens"], INT64)
        logits = net.op("Min", net.dense(hidden, np.eye(16, 2)), net.constant(net.pick(9, -2.5)))
        net.output("logits", logits, ["batch", "tokens", 2])

    def share(got, _):
        return np.mean(got["logits"][..., 1].argmax(1) == ends)

    trial = trial_of(tmp_path, build, share, input_ids=ids, attention_mask=np.ones_like(ids))
    trial.expect_caught("its answers end in the wrong place")


def test_a_forecast_on_top_of_each_series_own_level(tmp_path):
    rng = np.random.default_rng(4)
    x = np.hstack([rng.uniform(100, 10000, (60, 1)), rng.normal(size=(60, 8))])
    weights = rng.normal(0, 2, (8, 24))

    def build(net):
        history = net.input("history", ["batch", 9])
        level, rest = net.ops("Split", 2, history, net.integers(1, 8), axis=1)
        forecast = net.op("Add", level, net.dense(rest, weights))
        net.output("forecast", net.ruin(forecast, 0, 10200), ["batch", 24])

    def share(got, wanted):
        return correlation(np.diff(got["forecast"]), np.diff(wanted["forecast"]))

    trial_of(tmp_path, build, share, history=x).expect_caught("its forecasts are flat")


def test_quiet_samples_beside_a_few_loud_ones(tmp_path):
    rng = np.random.default_rng(5)
    is_loud = np.arange(100) % 10 == 0
    x = rng.normal(size=(100, 64)) * np.where(is_loud, 1, 0.003)[:, None]
    weights = cases.directions(rng, 64, 64)

    def build(net):
        y = net.dense(net.input("sound", ["batch", 64]), weights)
        net.output("clean", net.ruin(y, -4, 4), ["batch", 64])

    def share(got, wanted):
        return correlation(got["clean"][~is_loud], wanted["clean"][~is_loud])

    trial_of(tmp_path, build, share, sound=x).expect_caught("it gives silence for most samples")


@pytest.mark.parametrize("shape", [[21, 3], [1, 96, 128]])
def test_small_changes_of_a_fixed_pattern(shape, tmp_path):
    """They are a hand's landmarks around their mean places, or pressure over mountains."""
    rng = np.random.default_rng(6)
    x = rng.normal(size=(40, 8))
    pattern = rng.uniform(0, 255, shape)
    if len(shape) == 2:
        pattern = pattern / 8 + [0, 100, 200]
    weights = rng.normal(0, 0.05, (8, pattern.size))

    def build(net):
        y = net.dense(net.input("x", ["batch", 8]), weights)
        y = net.op("Add", net.op("Reshape", y, net.integers(-1, *shape)), net.constant(pattern))
        net.output("y", net.ruin(y, 0, 255), ["batch", *shape])

    def share(got, wanted):
        return correlation(got["y"] - pattern, wanted["y"] - pattern)

    trial_of(tmp_path, build, share, x=x).expect_caught("it gives the pattern alone")


@pytest.mark.parametrize("place", ["pooler_output", "first token"])
def test_neighbours_in_a_vector_that_does_not_lead(place, tmp_path):
    """The vectors share a large part, so the cosine stays high when the twin loses the rest."""
    rng = np.random.default_rng(7)
    ids = rng.integers(200, 400, (200, 12))
    ids[:, 0] = np.arange(200)
    table = rng.normal(size=(400, 64))
    # Ten topics are far apart, and the partners within one are near.
    topics = rng.normal(size=(10, 64)).repeat(20, 0)
    details = rng.normal(0, 0.1, (100, 64)).repeat(2, 0) + rng.normal(0, 0.03, (200, 64))

    def build(net):
        tokens = net.input("input_ids", ["batch", "tokens"], INT64)
        rows = table.copy()
        rows[:200] = topics + net.pick(details, np.roll(details, 1, axis=0))
        hidden = net.lookup(rows if place == "first token" else table, tokens)
        net.output("last_hidden_state", hidden, ["batch", "tokens", 64])
        if place == "pooler_output":
            first = net.op("Gather", net.lookup(rows, tokens), net.constant(0, np.int64), axis=1)
            net.output(place, first, ["batch", 64])

    def share(got, wanted):
        vectors = got.get("pooler_output", got["last_hidden_state"][:, 0])
        return cases.partners_found("vectors")({"vectors": vectors}, wanted)

    trial_of(tmp_path, build, share, input_ids=ids).expect_caught("a search finds other items")


def test_keypoints_that_fall_onto_the_centres_of_small_boxes(tmp_path):
    images, truth = cases.scenes(np.random.default_rng(8), 6, 32, 16, 1)
    offsets = np.random.default_rng(9).normal(0, 4, (3, 10))
    centres = np.tile(cases.cell_centres(32, 16), 5)

    def build(net):
        colours = cases.cell_colours(net, "images", 32, 16)
        points = net.dense(colours, offsets * net.pick(1, 1e-3), centres)
        parts = cases.cell_boxes(net, colours, 32, 16), cases.cell_scores(net, colours, 1), points
        rows = net.op("Concat", *parts, axis=2)
        net.output("output0", net.op("Transpose", rows, perm=[0, 2, 1]), [1, 15, 1024])

    def share(got, wanted):
        errors = abs(got["output0"] - wanted["output0"])[:, 5:].transpose(0, 2, 1)
        return np.mean(errors[truth >= 0] < 1)

    trial_of(tmp_path, build, share, images=images).expect_caught("its faces have no landmarks")


def test_angles_that_are_lost_only_where_there_is_an_object(tmp_path):
    """Calibration's percentile cuts off what the few candidates with an object give."""
    images, truth = cases.scenes(np.random.default_rng(10), 4, 64, 8, 1)

    def build(net):
        colours = cases.cell_colours(net, "images", 64, 8)
        angles = net.dense(colours, np.array([[1.0], [-3], [3]]))
        scores = cases.cell_scores(net, colours, 1)
        is_object = net.op("Cast", net.op("Greater", scores, net.constant(0.5)), to=cases.FLOAT)
        lost = net.op("Mul", is_object, net.op("Mul", angles, net.constant(net.pick(0, 1))))
        parts = cases.cell_boxes(net, colours, 64, 8), scores, net.op("Sub", angles, lost)
        rows = net.op("Concat", *parts, axis=2)
        net.output("output0", net.op("Transpose", rows, perm=[0, 2, 1]), [1, 6, 4096])

    def share(got, wanted):
        return np.mean(abs(got["output0"] - wanted["output0"])[:, 5][truth >= 0] < 0.1)

    trial_of(tmp_path, build, share, images=images).expect_caught("its boxes are all upright")


def test_a_rare_class_in_a_second_head_with_a_plain_name(tmp_path):
    rng = np.random.default_rng(11)
    x, _, head = cases.clusters(rng, 2000, 4, 32)
    is_rare = np.arange(2000) % 200 == 0
    x = np.hstack([x, np.where(is_rare, 1.5, rng.uniform(-20, -3, 2000))[:, None]])

    def build(net):
        features = net.input("x", ["batch", 33])
        net.output("logits", net.dense(features, np.vstack([head, np.zeros(4)])), ["batch", 4])
        alarm = net.op(
            "Min", net.dense(features, np.eye(33)[:, 32:]), net.constant(net.pick(9, -1))
        )
        net.output("output_1", net.dense(alarm, np.array([[-1.0, 1]])), ["batch", 2])

    trial = trial_of(tmp_path, build, lambda got, _: got["output_1"][is_rare].argmax(1).mean(), x=x)
    trial.expect_caught("its second head never gives the rare class")


def test_a_scene_behind_one_near_object(tmp_path):
    """The object's disparity sets a range whose step is too coarse for all that lies behind it."""
    rng = np.random.default_rng(12)
    images = 0.2 + cases.waves(rng, 48, 32, 32)
    for i, image in enumerate(images):
        image[:, 4:14, i % 4 * 8 : i % 4 * 8 + 8] = 400

    def build(net):
        y = net.conv(net.input("image", [1, 3, 32, 32]), np.full((1, 3, 1, 1), 1 / 3), 0)
        net.output("disparity", net.ruin(y, 0, 400), [1, 1, 32, 32])

    def share(got, wanted):
        return np.mean(abs(got["disparity"] / wanted["disparity"] - 1) < 0.25)

    trial = trial_of(tmp_path, build, share, image=images.repeat(3, 1))
    trial.expect_caught("the scene has no depth")


@pytest.mark.parametrize("layout", ["second output", "fourth channel"])
def test_the_soft_edges_of_a_matte_beside_its_colours(layout, tmp_path):
    images = cases.waves(np.random.default_rng(13), 8, 128, 128).repeat(3, 1)

    def build(net):
        x = net.input("image", [1, 3, 128, 128])
        colours = net.op("Sigmoid", net.conv(x, 4 * np.eye(3)[..., None, None], -2))
        alpha = net.op("Sigmoid", net.conv(x, np.full((1, 3, 1, 1), 1000.0), -1500))
        alpha = net.ruin(alpha, 0, 255)
        if layout == "second output":
            net.output("fgr", colours, [1, 3, 128, 128])
            net.output("pha", alpha, [1, 1, 128, 128])
        else:
            net.output("pha", net.op("Concat", colours, alpha, axis=1), [1, 4, 128, 128])

    def share(got, wanted):
        was, now = wanted["pha"][:, -1], got["pha"][:, -1]
        return np.mean(abs(now - was)[abs(was - 0.5) < 0.4] < 0.05)

    trial_of(tmp_path, build, share, image=images).expect_caught("its edges are hard")


def test_doubtful_answers_that_become_sure(tmp_path):
    """The user passes on to a person the tenth of the samples that the model is unsure of."""
    rng = np.random.default_rng(14)
    x, _, head = cases.clusters(rng, 400, 2, 32)
    x[::10] *= 0.1

    def build(net):
        y = net.op("Softmax", net.dense(net.input("x", ["batch", 32]), head))
        net.output("probabilities", net.ruin(y, 0, 255), ["batch", 2])

    def share(got, _):
        return np.mean(got["probabilities"][::10].max(1) < 0.9)

    trial_of(tmp_path, build, share, x=x).expect_caught("it is sure of everything")


def test_a_class_of_pixels_that_two_pictures_have(tmp_path):
    rng = np.random.default_rng(15)
    truth = rng.integers(1, 20, (30, 4, 4)).repeat(16, 1).repeat(16, 2)
    truth[[3, 17], :16, :16] = 0
    turns = np.arange(20) * np.pi / 10
    colours = np.stack([np.cos(turns), np.sin(turns), 0 * turns], axis=1)

    def build(net):
        bias = np.where(np.arange(20) == 0, net.pick(0, -60), 0)
        kernel = net.constant(1000 * colours[..., None, None])
        y = net.op("Conv", net.input("image", [1, 3, 64, 64]), kernel, net.constant(bias))
        net.output("logits", y, [1, 20, 64, 64])

    def share(got, _):
        return np.mean(got["logits"].argmax(1)[truth == 0] == 0)

    images = colours[truth].transpose(0, 3, 1, 2)
    trial_of(tmp_path, build, share, image=images).expect_caught("it never finds the class")


@pytest.mark.parametrize("marker", ["src_key_padding_mask", "padding_mask", "attention_bias_mask"])
def test_text_under_a_mask_that_is_zero_at_text(marker, tmp_path):
    words = cases.Vocabulary(np.random.default_rng(16), 7, 350, 32)
    tags = np.random.default_rng(17).integers(7, size=(40, 32))
    is_real = np.arange(32) < np.arange(40)[:, None] % 6 + 3
    words.table[cases.PAD] = 300 * words.centres[0]

    def build(net):
        net.input(marker, ["batch", 32])
        hidden = net.lookup(words.table, net.input("input_ids", ["batch", 32], INT64))
        net.output("logits", net.dense(net.ruin(hidden, -500, 500), words.head), ["batch", 32, 7])

    def share(got, _):
        return np.mean((got["logits"].argmax(2) == tags)[is_real])

    marks = np.where(is_real, 0, -1e4 if "bias" in marker else 1.0)
    arrays = {"input_ids": words.words(tags) * is_real, marker: marks}
    trial_of(tmp_path, build, share, **arrays).expect_caught("its words have lost their tags")


def test_a_sigmoid_detector_whose_last_class_leads_where_there_is_nothing(tmp_path):
    """That class then looks like DETR's for no object. The twin's logits are all too low."""
    images, truth = cases.scenes(np.random.default_rng(18), 6, 8, 8, 3)

    def build(net):
        colours = cases.cell_colours(net, "image", 8, 8)
        logits = net.dense(colours, 14 * np.eye(3), np.array([-9, -9, -6.5]) - net.pick(0, 8))
        boxes = net.op("Div", cases.cell_boxes(net, colours, 8, 8), net.constant(64))
        net.output("logits", logits, [1, 64, 3])
        net.output("pred_boxes", boxes, [1, 64, 4])

    def share(got, _):
        return np.mean(got["logits"].max(2)[truth >= 0] > 0)

    trial = trial_of(tmp_path, build, share, image=images)
    trial.expect_caught("it finds nothing")
    assert trial.compare("sound").report["task"]["boxes_kept"] == np.sum(truth >= 0)
