"""Run gpu_benchmark, time PyTorch on the same GPU where it is installed, and print the ratios.

Usage: python report.py PATH_TO_GPU_BENCHMARK
"""

from __future__ import annotations

import importlib.util
import statistics
import subprocess
import sys
import time

ROWS, COLUMNS = 4096, 11008


def time_pytorch() -> float | None:
    """Milliseconds for per-channel ranges and int8 codes, by the faster of two spellings."""
    if importlib.util.find_spec("torch") is None:
        return None
    import torch

    if not torch.cuda.is_available():
        return None
    weight = torch.randn(ROWS, COLUMNS, device="cuda")
    zeros = torch.zeros(ROWS, dtype=torch.int64, device="cuda")

    def scales() -> torch.Tensor:
        low, high = torch.aminmax(weight, dim=1)
        return torch.maximum(-low, high) / 127

    def builtin() -> object:
        return torch.quantize_per_channel(weight, scales(), zeros, 0, torch.qint8)

    def spelled_out() -> object:
        return (weight / scales()[:, None]).round_().clamp_(-127, 127).to(torch.int8)

    medians = []
    for work in (builtin, spelled_out):
        samples = []
        for _ in range(12):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(20):
                work()
            torch.cuda.synchronize()
            samples.append((time.perf_counter() - start) * 1000 / 20)
        medians.append(statistics.median(samples[1:]))
    return min(medians)


def main() -> None:
    """Print the benchmark's own lines, then the two ratios."""
    output = subprocess.run([sys.argv[1]], check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output)
    pairs = (line.split("\t") for line in output.splitlines() if "\t" in line)
    times = {name: float(value) for name, value in pairs}
    ours = times["range_and_quantize"]
    # For each element a copy moves 8 bytes, and quantizing 5.
    print(f"Range and quantize: {(5 / ours) / (8 / times['copy']):.0%} of the copy bandwidth")
    theirs = time_pytorch()
    if theirs is None:
        print("PyTorch with CUDA is not installed, so there is no ratio to it.")
    else:
        print(f"PyTorch: {theirs:.3f} ms, {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()
