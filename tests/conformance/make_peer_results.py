#!/usr/bin/env python3
"""Record results of Model Optimizer, and of PyTorch with scales that a float cannot hold.

Usage: make_peer_results.py OUTPUT.json

Only inputs are made up here; every expected value comes from calling the peer on the CPU.
"""

import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from modelopt.torch.quantization.config import QuantizerAttributeConfig
from modelopt.torch.quantization.nn import SequentialQuantizer, TensorQuantizer
from modelopt.torch.quantization.qtensor import MXFP4QTensor, MXFP8QTensor, NVFP4QTensor

Case = dict[str, Any]


def bits(values: torch.Tensor) -> list[int]:
    return list(map(int, values.float().numpy().ravel().view(np.uint32)))


def case(scheme: str, convention: str, x: torch.Tensor, y: torch.Tensor, **given: Any) -> Case:
    dtype = str(x.dtype).removeprefix("torch.")
    facts = {"scheme": scheme, "convention": convention, "dtype": dtype, "shape": list(x.shape)}
    return {
        "name": f"{convention} {dtype} {scheme}",
        **facts,
        **given,
        "input": bits(x),
        "expected": bits(y),
    }


def quantizer(**config: Any) -> TensorQuantizer:
    return TensorQuantizer(QuantizerAttributeConfig(**config))


def fake_cases(x: torch.Tensor) -> Iterator[Case]:
    fp8 = {"num_bits": (4, 3), "axis": None}
    quantizers = {
        "int8": quantizer(num_bits=8, axis=None),
        "int8:channel@0": quantizer(num_bits=8, axis=0),
        "int4:block24@1": quantizer(num_bits=4, block_sizes={-1: 24}),
        "fp8e4m3": quantizer(**fp8),
        "fp8e4m3:channel@0": quantizer(num_bits=(4, 3), axis=0),
        "int4:block16@1+fp8e4m3": SequentialQuantizer(
            quantizer(num_bits=4, block_sizes={-1: 16}), quantizer(**fp8)
        ),
    }
    for scheme, apply in quantizers.items():
        yield case(scheme, "modelopt", x, apply(x))
    yield case("uint8", "modelopt", x.abs(), quantizer(axis=None, unsigned=True)(x.abs()))


def block_cases(x: torch.Tensor) -> Iterator[Case]:
    packed, scale, whole = NVFP4QTensor.quantize(x.clone(), 16)
    y = packed.dequantize(scale=scale, double_scale=whole, block_sizes={-1: 16})
    yield case("nvfp4", "modelopt", x, y)
    packed, scale = MXFP4QTensor.quantize(x.clone(), 32)
    yield case("mxfp4", "modelopt", x, packed.dequantize(scale=scale, block_sizes={-1: 32}))
    packed, scale = MXFP8QTensor.quantize(x.clone())
    yield case("mxfp8", "modelopt", x, packed.dequantize(scale=scale))


def double_cases(rng: np.random.Generator) -> Iterator[Case]:
    importlib.import_module("torch.ao.quantization.fx._decomposed")
    ops = torch.ops.quantized_decomposed
    scales, zeros = torch.tensor([0.1, 0.037], dtype=torch.float64), torch.tensor([3, -8])
    x = ((torch.from_numpy(rng.integers(-100, 100, (2, 48))) + 0.5) * scales[:, None]).float()
    given = {"scale": scales.tolist(), "zero_point": zeros.tolist()}
    y = torch.quantize_per_channel(x, scales, zeros, 0, torch.qint8).dequantize()
    yield case("int8:channel@0", "pytorch", x, y, **given)
    limits = (-128, 127, torch.int8)
    q = ops.quantize_per_channel(x, scales, zeros, 0, *limits)
    y = ops.dequantize_per_channel(q, scales, zeros, 0, *limits)
    yield case("int8:channel@0", "pytorch-decomposed", x, y, **given)
    y = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, 0.037, 3, *limits), 0.037, 3, *limits)
    yield case("int8", "pytorch-decomposed", x, y, scale=0.037, zero_point=3)
    y = torch.quantize_per_tensor(x, 0.037, 3, torch.qint8).dequantize()
    yield case("int8", "pytorch", x, y, scale=0.037, zero_point=3)


def main() -> None:
    rng = np.random.default_rng(0)
    x = torch.from_numpy(rng.standard_normal((3, 64)) * [[1], [0], [0.003]]).float()
    cases = [*fake_cases(x), *fake_cases(x.half()), *block_cases(x), *double_cases(rng)]
    lines = ",\n".join(json.dumps(each, separators=(",", ":")) for each in cases)
    Path(sys.argv[1]).write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
