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
    for name, spellings in jobs(torch.randn(4096, 11008)).items():
        for threads in (1, 2):
            torch.set_num_threads(threads)
            results[f"{name}@{threads}"] = [median_ms(work) for work in spellings]
    print(json.dumps({"version": torch.__version__, "times": results}))


if __name__ == "__main__":
    main()
