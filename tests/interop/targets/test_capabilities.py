"""Generated from the capability table: all that it offers is exported, checked and run."""

import json
from itertools import cycle, islice
from pathlib import Path

import networks
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from support import cli_json, run, worst_sqnr


def combinations():
    """Each weight scheme of a row with its first activations, and then all of both in pairs."""
    for row in cli_json("targets")["capabilities"]:
        if row["target"] == "gguf":
            continue  # It takes no ONNX model; see test_gguf.py.
        weights, activations = row["weights"], row["activations"]
        pairs = [(each, activations[0]) for each in weights]
        count = max(len(weights), len(activations)) if len(activations) > 1 else 0
        pairs += islice(zip(cycle(weights), cycle(activations[::-1])), count)
        for w, a in pairs:
            choices = [row["target"], row["form"], w["scheme"], a["scheme"]]
            yield pytest.param(*choices, w["emulated"] or a["emulated"], id=" ".join(choices))


RELEASED = json.loads(Path(__file__).with_name("offered_schemes.json").read_text())


@pytest.mark.parametrize("released", RELEASED, ids=lambda row: f"{row['target']} {row['form']}")
def test_what_was_released_is_still_offered(released):
    """The other cases come from the table under test, so they would not miss a dropped offer."""
    assert any(
        (row["target"], row["form"]) == (released["target"], released["form"])
        and set(released["operators"].split()) <= set(row["operators"])
        and all(
            set(released[role].split()) <= {each["scheme"] for each in row[role]}
            for role in ("weights", "activations")
        )
        for row in cli_json("targets")["capabilities"]
    )


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return networks.every_operator(tmp_path_factory.mktemp("mixed"))


def by_reference(path, feeds):
    model = onnx.load(path)
    # TensorRT's own operator is a DequantizeLinear whose scales are E8M0: 2 to the byte less 127.
    scales = {tensor.name: tensor for tensor in model.graph.initializer}
    for each in model.graph.node:
        if (each.domain, each.op_type) == ("trt", "TRT_MXFP8DequantizeLinear"):
            assert each.attribute.pop().name == "output_dtype"
            each.domain, each.op_type = "", "DequantizeLinear"
            exponents = onnx.numpy_helper.to_array(scales[each.input[1]])
            assert exponents.dtype == np.uint8
            widened = np.ldexp(np.float32(1), exponents.astype(np.int32) - 127)
            scales[each.input[1]].CopyFrom(onnx.numpy_helper.from_array(widened, each.input[1]))
    evaluator = ReferenceEvaluator(model)
    results = [evaluator.run(None, feed) for feed in feeds]
    return [
        np.concatenate([part.ravel() for part in parts]) for parts in zip(*results, strict=True)
    ]


@pytest.mark.parametrize(
    ("target", "form", "weights", "activations", "emulated"), [*combinations()]
)
def test_it_runs_as_reported(mixed, target, form, weights, activations, emulated, out):
    choices = [
        "--target",
        target,
        "--form",
        form,
        "--weights",
        weights,
        "--activations",
        activations,
    ]
    report = cli_json("quantize", mixed.model, "-o", out, "--data", mixed.data, *choices)
    onnx.checker.check_model(out, full_check=True)
    assert "head" in report["quantized"]

    expected = run(mixed.model, mixed.feeds)
    plain = by_reference(out, mixed.feeds) if emulated else run(out, mixed.feeds, exact=True)
    unfused = min(worst_sqnr(expected, plain), 70)
    reported = min(70, *(output["sqnr_db"] or np.inf for output in report["outputs"]))
    assert reported == pytest.approx(unfused, abs=1)
    if target == "ort":
        assert report["execution"] == "deployed"
        assert min(worst_sqnr(expected, run(out, mixed.feeds)), 70) == pytest.approx(unfused, abs=1)
    else:
        plainly = "rounded" if "float_type" in report else "exact"
        assert report["execution"] == ("emulated" if emulated else plainly)

    # A uniform quantizer gains 6 dB a bit; a float gains that for each bit of its mantissa.
    floors = {"none": 60, "int32": 60, "int16": 60, "int8": 24, "fp8e4m3": 17, "fp8e5m2": 11}
    floors |= {"mxfp8": 17, "int4": 4, "fp4": 4, "nvfp4": 7, "mxfp4": 7, "int2": -7}
    formats = [scheme.split(":")[0].removeprefix("u") for scheme in (weights, activations)]
    if target == "qnn":
        formats.append("int8")  # Its convolutions take no more.
    assert unfused > min(floors[each] for each in formats)
