"""ONNX Runtime 1.21 to 1.24 multiplies 8-bit matrices of some widths wrongly on CPUs with AMX."""

import numpy as np
import pytest
from onnx import TensorProto
from support import cli_json, node, normal, open_model, run, worst_sqnr


def quantize(out, width):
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
    report = cli_json("quantize", model, "-o", out, "--data", out.with_name("x.npy"))
    exact = worst_sqnr(run(model, [{"x": x}]), run(out, [{"x": x}], exact=True))
    warnings = [each for each in report["warnings"] if "AMX" in each]
    return report["outputs"][0]["sqnr_db"], exact, warnings


@pytest.mark.parametrize(
    ("width", "is_faulty"), [(16, False), (17, True), (31, True), (32, False), (536, True)]
)
def test_the_bundled_runtime_is_right_at_every_width(width, is_faulty, out):
    reported, exact, warnings = quantize(out, width)
    assert reported == pytest.approx(exact, abs=0.1)
    assert len(warnings) == is_faulty
    assert all("1 layer" in each and "1.25 or newer" in each for each in warnings)
