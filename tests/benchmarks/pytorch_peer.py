"""Time PyTorch on the work of bench_kernels.cpp, and print the medians as JSON, in milliseconds.

Where there are several ways to spell a job, each is timed and the fastest counts.
"""

from __future__ import annotations

import json
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

Work = Callable[[], object]


def scales_of(weight: Tensor, dim: int | tuple[int, ...], top: int = 127) -> Tensor:
    """Symmetric minmax scales. amin and amax are faster than aminmax along an axis."""
    return torch.maximum(-weight.amin(dim, True), weight.amax(dim, True)).float() / top


def spelled_out(weight: Tensor, scales: Tensor, top: int = 127) -> Tensor:
    """Codes, one per byte, from ordinary operators."""
    return (weight / scales).round_().clamp_(-top, top).to(torch.int8)


def per_channel(weight: Tensor, axis: int) -> list[Work]:
    """Ranges and int8 codes."""
    zeros = torch.zeros(weight.shape[axis], dtype=torch.int64)

    def builtin() -> object:
        scales = scales_of(weight, 1 - axis).flatten()
        return torch.quantize_per_channel(weight.float(), scales, zeros, axis, torch.qint8)

    return [builtin, lambda: spelled_out(weight, scales_of(weight, 1 - axis))]


def in_blocks(blocks: Tensor, dim: int) -> list[Work]:
    """Ranges and 4-bit codes, left unpacked."""
    return [lambda: spelled_out(blocks, scales_of(blocks, dim, 7), 7)]


def analysis(weight: Tensor, with_dequantized: bool) -> object:
    """Ranges, error sums per channel, and histograms of values and errors."""
    low, high = weight.amin(1, True), weight.amax(1, True)
    scales = torch.maximum(-low, high) / 127
    span, bound = (float(low.min()), float(high.max())), float(scales.max()) / 2
    restored = (weight / scales).round_().clamp_(-127, 127).mul_(scales)
    histograms = [torch.histc(restored, 2048, *span)] if with_dequantized else []
    errors = restored.sub_(weight)
    histograms += [torch.histc(weight, 2048, *span), torch.histc(errors, 2048, -bound, bound)]
    return histograms, [torch.linalg.vector_norm(each, dim=1) for each in (weight, errors)]


def jobs(weight: Tensor) -> dict[str, list[Work]]:
    """The spellings of each job, by its name."""
    scales = scales_of(weight, 1)
    codes = spelled_out(weight, scales)
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    quantized = torch.quantize_per_channel(weight, scales.flatten(), zeros, 0, torch.qint8)

    def per_tensor() -> object:
        low, high = torch.aminmax(weight)
        return torch.quantize_per_tensor(weight, float(max(-low, high)) / 127, 0, torch.qint8)

    return {
        "per_channel": per_channel(weight, 0),
        "given_scale": [partial(torch.quantize_per_tensor, weight, 0.04, 0, torch.qint8)],
        "per_tensor": [per_tensor],
        "last_axis": per_channel(weight, 1),
        "blocks": in_blocks(weight.view(len(weight), -1, 32), 2),
        "blocks_first_axis": in_blocks(weight.view(-1, 32, weight.shape[1]), 1),
        "bfloat16": per_channel(weight.bfloat16(), 0),
        "dequantize": [quantized.dequantize, lambda: codes.float().mul_(scales)],
        "analysis": [partial(analysis, weight, False)],
        "plots": [partial(analysis, weight, True)],
    }


def as_fp4(values: Tensor) -> Tensor:
    """Codes, one per byte, by a search among the midpoints."""
    midpoints = torch.tensor([0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5])
    places = torch.bucketize(values.abs(), midpoints, out_int32=True).to(torch.uint8)
    return places.add_((values < 0).to(torch.uint8), alpha=8)


def schemes(weight: Tensor) -> dict[str, Work]:
    """Ranges and codes for the other formats and conventions."""
    e4m3, zeros = torch.float8_e4m3fn, torch.zeros(len(weight))
    known = scales_of(weight, 1).flatten()

    def integers(top: int, dtype: torch.dtype) -> Work:
        return lambda: (weight / scales_of(weight, 1, top)).round_().clamp_(-top, top).to(dtype)

    def by_powers(top: int) -> Tensor:
        blocks = weight.view(-1, 32)
        return blocks / scales_of(blocks, 1, top).log2_().ceil_().exp2_()

    def nvfp4() -> Tensor:
        scales = scales_of(weight.view(-1, 16), 1, 6)
        whole = scales.max() / 448
        return as_fp4(weight.view(-1, 16) / ((scales / whole).to(e4m3).float() * whole))

    def per_tensor(dtype: torch.dtype, zero_point: int) -> Tensor:
        low, high = torch.aminmax(weight)
        return torch.quantize_per_tensor(weight, float(high - low) / 255, zero_point, dtype)

    def twice() -> Tensor:
        scales = scales_of(weight.view(-1, 128), 1, 7)
        restored = spelled_out(weight.view(-1, 128), scales, 7) * scales
        return restored.div_(scales_of(restored, (0, 1), 448)).to(e4m3)

    def multiplied() -> Tensor:
        return (weight * (1 / scales_of(weight, 1))).round_().clamp_(-127, 127).to(torch.int8)

    return {
        "int2": integers(1, torch.int8),
        "int16": integers(2**15 - 1, torch.int16),
        "int32": integers(2**31 - 128, torch.int32),
        "fp8e4m3": lambda: (weight / scales_of(weight, 1, 448)).to(e4m3),
        "fp8e5m2": lambda: (weight / scales_of(weight, 1, 57344)).to(torch.float8_e5m2),
        "fp4": lambda: as_fp4(weight / scales_of(weight, 1, 6)),
        "nvfp4": nvfp4,
        "mxfp4": lambda: as_fp4(by_powers(6)),
        "mxfp8": lambda: by_powers(448).to(e4m3),
        "int8:reduced": integers(64, torch.int8),
        "int8:amax=4": partial(torch.quantize_per_tensor, weight, 4 / 127, 0, torch.qint8),
        "uint8:tensor": partial(per_tensor, torch.quint8, 128),
        "int4:block128+fp8e4m3:tensor": twice,
        "int8:tensor pytorch": partial(per_tensor, torch.qint8, 0),
        "int8 pytorch": multiplied,
        "int8 pytorch-decomposed": multiplied,
        "int8 modelopt": multiplied,
        "fp8e4m3 modelopt": lambda: (weight * (1 / scales_of(weight, 1, 448))).to(e4m3),
        "int8 pytorch, float zero points": partial(
            torch.quantize_per_channel, weight, known, zeros + 0.25, 0, torch.qint8
        ),
    }


def median_ms(work: Work) -> float:
    """The median of five runs, after one to warm up."""
    samples = []
    for _ in range(6):
        start = time.perf_counter()
        work()
        samples.append(1000 * (time.perf_counter() - start))
    return statistics.median(samples[1:])


def main() -> None:
    """Time every job on one and on two threads."""
    warnings.simplefilter("ignore")  # Quantized tensors are deprecated.
    torch.manual_seed(1)
    results = {}
    weight = torch.randn(4096, 11008)
    torch.set_num_threads(1)
    for name, work in schemes(weight).items():
        results[f"scheme {name}@1"] = [median_ms(work)]
    for name, spellings in jobs(weight).items():
        for threads in (1, 2):
            torch.set_num_threads(threads)
            results[f"{name}@{threads}"] = [median_ms(work) for work in spellings]
    print(json.dumps({"version": torch.__version__, "times": results}))


if __name__ == "__main__":
    main()
