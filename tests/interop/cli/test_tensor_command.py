"""`tensor` against values that PyTorch, ONNX and Model Optimizer gave."""

import json

import numpy as np
import pytest
from support import ROOT, cli, cli_json, refusal

FORMATS = {"float8e4m3fn": "fp8e4m3", "float8e5m2": "fp8e5m2", "float4e2m1": "fp4"}


def recorded(name):
    return json.loads((ROOT / "tests/conformance" / name).read_text())


def floats(bits, shape):
    return np.array(bits, np.uint32).view(np.float32).reshape(shape)


def assert_same_bits(actual, expected):
    actual, expected = (
        np.where(np.isnan(x), np.nan, x).astype(np.float32) for x in (actual, expected)
    )
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32))


def arguments(folder, values, scheme, **arrays):
    np.save(folder / "x.npy", values)
    given = []
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
        given += ["--" + name.replace("_", "-"), folder / f"{name}.npy"]
    return ["tensor", folder / "x.npy", "-o", folder / "out.npz", "--scheme", scheme, *given]


def quantized(folder, values, scheme, convention="onnx", **arrays):
    cli(*arguments(folder, values, scheme, **arrays), "--convention", convention)
    return dict(np.load(folder / "out.npz"))


@pytest.mark.parametrize(
    "case",
    [c for c in recorded("vectors.json") if "fnuz" not in c["dtype"] and c.get("saturate", 1)],
    ids=lambda case: case["name"],
)
def test_recorded_vectors(case, tmp_path):
    scheme = FORMATS.get(case["dtype"], case["dtype"])
    if case["axis"] is not None:
        layout = f"block{case['block_size']}" if case["block_size"] else "channel"
        scheme += f":{layout}@{case['axis']}"
    convention = case["convention"].removesuffix("-float-zp")
    if "quant_min" in case:
        scheme += f":codes={case['quant_min']}..{case['quant_max']}"
        convention = "pytorch-decomposed"
    zero_point = np.reshape(case["zero_point"], case["scale_shape"])
    if case["convention"] == "pytorch-float-zp":
        zero_point = floats(case["zero_point"], case["scale_shape"])
    scale = floats(case["scale"], case["scale_shape"])

    found = quantized(
        tmp_path,
        floats(case["input"], case["shape"]),
        scheme,
        convention,
        scale=scale,
        zero_point=zero_point,
    )
    assert found["codes"].tolist() == np.reshape(case["expected_q"], case["shape"]).tolist()
    assert_same_bits(found["dequantized"], floats(case["expected_dequant"], case["shape"]))
    assert found["packed"].tolist() == case.get(
        "expected_packed", found["codes"].ravel().view(np.uint8).tolist()
    )
    np.testing.assert_array_equal(found["scale"], scale, strict=True)
    np.testing.assert_array_equal(found["zero_point"], zero_point)


@pytest.mark.parametrize("case", recorded("peer_results.json"), ids=lambda case: case["name"])
def test_results_of_model_optimizer_and_of_double_scales(case, tmp_path):
    values = floats(case["input"], case["shape"]).astype(case["dtype"])
    given = {key: np.array(case[key]) for key in ("scale", "zero_point") if key in case}
    found = quantized(tmp_path, values, case["scheme"], case["convention"], **given)
    expected = floats(case["expected"], case["shape"])
    assert found["dequantized"].dtype == values.dtype
    if case["scheme"].startswith(("nv", "mx")):  # Its tables of 4-bit values have no -0.
        np.testing.assert_array_equal(found["dequantized"], expected)
    else:
        assert_same_bits(found["dequantized"], expected)


@pytest.mark.parametrize(
    ("scheme", "scale", "zero_point", "codes"),
    [
        ("int8", 8 / 127, 0, [-64, 16, 127]),
        ("int8:reduced", 8 / 64, 0, [-32, 8, 64]),
        ("uint8:reduced", 12 / 127, 42, [0, 53, 127]),
        ("uint8:narrow", 12 / 254, 86, [1, 107, 255]),
        ("int8:narrow:amax=2", 2 / 127, 0, [-127, 64, 127]),
        ("int8:amax=2", 2 / 127, 0, [-128, 64, 127]),
        ("int8:codes=0..100", 8 / 100, 0, [0, 12, 100]),
        ("uint4:range=-1..2", 3 / 15, 5, [0, 10, 15]),
        ("int2", 8, 0, [0, 0, 1]),
        ("int16", 8 / 32767, 0, [-16384, 4096, 32767]),
        ("fp4", 8 / 6, 0, [0b1101, 0b0010, 0b0111]),
        ("mxfp4", 2, 0, [0b1100, 0b0001, 0b0110]),
    ],
)
def test_scales_by_hand(scheme, scale, zero_point, codes, tmp_path):
    found = quantized(tmp_path, np.array([-4, 1.0, 8]), scheme)
    assert found["scale"] == np.float32(scale)
    assert found["zero_point"] == zero_point
    assert found["codes"].tolist() == codes


def test_a_later_scheme_gets_what_the_earlier_one_leaves(tmp_path):
    values = np.random.default_rng(0).standard_normal((4, 256)).astype(np.float32)
    first = quantized(tmp_path, values, "int4:block128@1")["dequantized"]
    second = quantized(tmp_path, first, "fp8e4m3:amax=1e+1")
    both = quantized(tmp_path, values, "int4:block128@1+fp8e4m3:amax=1e+1")
    np.testing.assert_equal(both, second)


def test_an_empty_array(tmp_path):
    report = cli_json(*arguments(tmp_path, np.zeros((0, 3), np.float16), "int4:channel@1"))
    assert report["scales"] == 3
    assert np.load(tmp_path / "out.npz")["dequantized"].shape == (0, 3)


@pytest.mark.parametrize(
    ("scheme", "arrays", "cause"),
    [
        ("int8:channel", {}, "channel@0"),
        ("int8:channel@2", {}, "no axis 2"),
        ("none", {}, "no codes"),
        ("int8:channel@1", {"scale": [1.0, 2.0]}, "shape [2], but the scheme needs [3]"),
        ("int8:channel@1", {"scale": [[1.0, 2.0, 3.0]]}, "shape [1, 3]"),
        ("int8", {"scale": [1.0, 2.0]}, "a single one"),
        ("int8", {"scale": 1}, "int64"),
        ("int8", {"scale": 0.0}, "finite and positive"),
        ("int8", {"scale": np.nan}, "finite and positive"),
        ("int8:mse", {"scale": 1.0}, "conflicts with 'mse'"),
        ("uint8", {"scale": 1.0, "zero_point": -1}, "Zero point 0 is -1"),
        ("int32", {"scale": 1.0, "zero_point": 2**40}, "outside int32"),
        ("uint4", {"scale": 1.0, "zero_point": 15.5}, "outside uint4"),
        ("int8", {"scale": 1.0, "zero_point": True}, "bool"),
        ("fp8e4m3", {"scale": 1.0, "zero_point": 1}, "no zero points"),
    ],
)
def test_refusals(scheme, arrays, cause, tmp_path):
    assert cause in refusal(*arguments(tmp_path, np.ones((2, 3), np.float32), scheme, **arrays))
    assert not (tmp_path / "out.npz").exists()


def test_what_model_optimizer_refuses(tmp_path):
    for scheme, cause in [("uint8:amax=1", "negative"), ("int8:asym", "no zero points")]:
        assert cause in refusal(*arguments(tmp_path, [-1.0], scheme), "--convention", "modelopt")
    assert "NaN" in refusal(*arguments(tmp_path, [np.nan], "int8"))
    assert "only floats" in refusal(*arguments(tmp_path, [1], "int8"))


def test_a_finite_value_beyond_float32_is_not_called_infinite(tmp_path):
    values = np.array([1, 1e300])
    assert "overflows float32" in refusal(*arguments(tmp_path, values, "int8"))
    cli(*arguments(tmp_path, values, "int8:amax=1"))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["codes"], [127, 127])
