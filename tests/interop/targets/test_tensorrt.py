"""TensorRT for RTX parses and builds all that the capability table offers it. Nothing is run.

QUANTSCOPE_TENSORRT_PYTHON names a Python that has packaging/tensorrt-packages.txt, if this one has
not.
"""

import json
import os
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import networks
import pytest
from support import cli_json

PYTHON = os.environ.get("QUANTSCOPE_TENSORRT_PYTHON")
pytestmark = pytest.mark.skipif(
    not PYTHON and not find_spec("tensorrt_rtx_bindings"),
    reason="TensorRT is absent; see packaging/tensorrt-packages.txt",
)

NETWORKS = {
    "float32": networks.every_operator,
    "float16": partial(networks.every_operator, dtype="float16"),
    "recurrent": networks.recurrent,
    "upsampling": networks.upsampling,
    "subgraphs": networks.subgraphs,
}


def offers():
    for row in cli_json("targets")["capabilities"]:
        if row["target"] == "tensorrt":
            for weights, activations in product(row["weights"], row["activations"]):
                yield row["form"], weights["scheme"], activations["scheme"]


@pytest.fixture(scope="module")
def build():
    command = [PYTHON or sys.executable, Path(__file__).with_name("tensorrt_builder.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as builder:

        def ask(path):
            print(path, file=builder.stdin, flush=True)
            return json.loads(builder.stdout.readline())

        yield ask


@pytest.fixture(scope="module", params=NETWORKS)
def subject(request, tmp_path_factory):
    return NETWORKS[request.param](tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize(("form", "weights", "activations"), [*offers()])
def test_it_builds(build, subject, form, weights, activations, out):
    choices = f"--target tensorrt --form {form} --weights {weights} --activations {activations}"
    report = cli_json(
        "quantize", subject.model, "-o", out, "--data", subject.data, *choices.split()
    )
    assert "head" in report["quantized"]
    built = build(out)
    assert built["engine_bytes"] > 0, built["errors"]


@pytest.mark.parametrize(
    ("weights", "activations"),
    [
        ("int8+int4:block32", "none"),
        ("int8+fp8e4m3", "int8+fp8e4m3"),
        ("int8+fp8e4m3", "int8"),
        ("int8", "int8+fp8e4m3"),
        ("none", "int8"),
        ("none", "fp8e4m3"),
    ],
)
def test_stages_and_float_weights_build(build, weights, activations, tmp_path, out):
    network = networks.every_operator(tmp_path)
    choices = ["--target", "tensorrt", "--weights", weights, "--activations", activations]
    assert cli_json("quantize", network.model, "-o", out, "--data", network.data, *choices)[
        "quantized"
    ]
    built = build(out)
    assert built["engine_bytes"] > 0, built["errors"]


def test_float16_alone_builds(build, subject, out):
    choices = ["--target", "tensorrt", "--weights", "none", "--activations", "none"]
    cli_json("quantize", subject.model, "-o", out, "--data", subject.data, *choices)
    built = build(out)
    assert built["engine_bytes"] > 0, built["errors"]


def test_the_builder_refuses_what_is_not_offered(build, cnn, out):
    cli_json("quantize", cnn.model, "-o", out, "--data", cnn.data, "--form", "qoperator")
    built = build(out)
    assert built["engine_bytes"] == 0
    assert built["errors"]
