"""ONNX Runtime 1.21 to 1.24 multiplies 8-bit matrices of some widths wrongly on CPUs with AMX."""

import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto
from support import ROOT, cli, cli_json, node, normal, open_model, run, worst_sqnr

BUNDLED = ROOT / "build/prefix/lib/libonnxruntime.so"
HAS_AMX = "amx_int8" in Path("/proc/cpuinfo").read_text()

needs_amx = pytest.mark.skipif(not HAS_AMX, reason="this CPU has no AMX")


def quantize(out, width, *flags):
    """Gives the reported SQNR, the one of an unfused run in Python, and the warnings about AMX."""
    rng = np.random.default_rng(0)
    model = open_model(
        out.with_name("product.onnx"),
        {"x": (TensorProto.FLOAT, ["N", 64, 48])},
        [node("MatMul", "x w", "y")],
        {"w": normal(rng, 48, width)},
    )
    x = normal(rng, 4, 64, 48)
    np.save(out.with_name("x.npy"), x)
    report = cli_json("quantize", model, "-o", out, "--data", out.with_name("x.npy"), *flags)
    exact = worst_sqnr(run(model, [{"x": x}]), run(out, [{"x": x}], exact=True))
    warnings = [each for each in report["warnings"] if "AMX" in each]
    return report["outputs"][0]["sqnr_db"], exact, warnings


@pytest.mark.parametrize(
    ("width", "is_faulty"), [(16, False), (17, True), (31, True), (32, False), (536, True)]
)
def test_the_bundled_runtime_is_right_at_every_width(width, is_faulty, out):
    reported, exact, warnings = quantize(out, width)
    assert reported == pytest.approx(exact, abs=0.1)
    assert len(warnings) == (is_faulty and HAS_AMX)
    assert all("1 layer" in each and "measured without AMX" in each for each in warnings)


@needs_amx
def test_a_chosen_runtime_shows_the_damage_and_its_cause(out):
    if not BUNDLED.exists():
        pytest.skip("the libraries are not from packaging/dev.sh")
    reported, exact, (warning,) = quantize(out, 24, "--runtime", BUNDLED)
    assert reported < exact - 10
    assert "include any such damage" in warning


@needs_amx
def test_a_mended_runtime_needs_no_warning(out):
    reported, exact, warnings = quantize(out, 24, "--runtime", sys.prefix)
    assert reported == pytest.approx(exact, abs=0.1)
    assert warnings == []


def test_devices_says_when_amx_is_off():
    assert ("without AMX" in cli("devices").stdout) == HAS_AMX
    assert "AMX" not in cli("devices", "--runtime", sys.prefix).stdout
