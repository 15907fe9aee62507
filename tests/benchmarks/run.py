"""Run our benchmarks and the peers', on the same two cores, and print the ratios as Markdown.

Usage: python run.py BUILD_FOLDER TORCH_PYTHON [kernels] [pipeline] [window] [stalls] [diagnosis]
    [depth] [large]
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import large_models
import resnet50

HERE = Path(__file__).parent
Command = Sequence[str | Path]

KERNELS = {
    "per_channel": "Ranges and int8 codes, per channel",
    "given_scale": "int8 codes, per tensor, with a given scale",
    "per_tensor": "Range and int8 codes, per tensor",
    "last_axis": "Ranges and int8 codes, per channel on the last axis",
    "blocks": "Ranges and int4 codes, in blocks of 32 on the last axis",
    "blocks_first_axis": "The same on the first axis",
    "bfloat16": "Ranges and int8 codes, per channel, from bfloat16",
    "dequantize": "Dequantizing int8 per channel",
    "analysis": "Analysis: ranges, error sums per channel, value and error histograms",
    "plots": "The same with the dequantized histogram, as the window does it",
}


class Cost(NamedTuple):
    """Of one whole process."""

    seconds: float
    megabytes: float


def output_of(command: Command) -> Any:
    """Run a program that prints JSON."""
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def google_benchmark(command: Command) -> tuple[dict[str, float], dict[str, Any]]:
    """Return each benchmark's median time in milliseconds, and the context."""
    options = ["format=json", "repetitions=7", "min_time=0.2", "enable_random_interleaving=true"]
    report = output_of([*command, *(f"--benchmark_{option}" for option in options)])
    medians = [each for each in report["benchmarks"] if each.get("aggregate_name") == "median"]
    medians.sort(key=lambda each: each["family_index"])
    return {each["run_name"].split("/")[0]: each["real_time"] for each in medians}, report[
        "context"
    ]


def cost_of(command: Command, runs: int = 3) -> Cost:
    """Return the median wall time and peak resident memory, as GNU time reports them."""
    costs = []
    for _ in range(runs):
        timed: Command = ["/usr/bin/time", "--format", "%e %M", *command]
        result = subprocess.run(timed, check=True, capture_output=True, text=True)
        seconds, kibibytes = result.stderr.splitlines()[-1].split()
        costs.append((float(seconds), int(kibibytes) * 1.024 / 1000))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a Markdown table."""
    for cells in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(cells) + " |")
    print(flush=True)


def kernels(build: Path, torch_python: str) -> None:
    """Compare the CPU kernels with a plain read and with PyTorch."""
    ours, context = google_benchmark([build / "bin/bench_kernels"])
    peer = output_of([torch_python, HERE / "pytorch_peer.py"])
    theirs = {name: min(times) for name, times in peer["times"].items()}
    print(f"{context['backend']} against PyTorch {peer['version']}.")
    print(f"Fresh pages for the codes take {ours['fresh_output@1']:.1f} ms.")
    print(f"A plain read takes {ours['read@1']:.1f} ms, or {ours['read@2']:.1f} ms on two threads.")
    print(f"quantize_per_channel, with ranges, takes {peer['times']['per_channel@1'][0]:.0f} ms.\n")
    rows = []
    for name, work in KERNELS.items():
        one, two = ours[f"{name}@1"], ours[f"{name}@2"]
        first = [
            f"{one:.1f} ms",
            f"{one / ours['read@1']:.2f}",
            f"{theirs[f'{name}@1'] / one:.1f}x",
        ]
        rows.append([work, *first, f"{one / two:.2f}x", f"{theirs[f'{name}@2'] / two:.1f}x"])
    print_table(
        [
            "Work",
            "One thread",
            "In reads",
            "Against PyTorch",
            "Gain from two",
            "Against PyTorch on two",
        ],
        rows,
    )
    rows = [
        [
            f"`{name[7:-2]}`",
            f"{ms:.1f} ms",
            f"{ms / ours['read@1']:.2f}",
            f"{theirs[name] / ms:.1f}x",
        ]
        for name, ms in ours.items()
        if name.startswith("scheme ")
    ]
    print_table(["Scheme and convention", "One thread", "In reads", "Against PyTorch"], rows)


def pipeline(build: Path, folder: Path) -> None:
    """Compare calibrating and exporting ResNet-50 with ONNX Runtime's quantizer."""
    model, output = folder / "model.onnx", folder / "out.onnx"
    resnet50.write_samples(folder / "320.npy", 320)

    def ours(samples: int, *options: str) -> Cost:
        command: Command = [
            build / "bin/quantscope-cli",
            "quantize",
            model,
            "-o",
            output,
            "--form=qdq",
            "--device",
            "cpu",
        ]
        return cost_of(
            [
                *command,
                "--data",
                folder / f"{samples}.npy",
                "--activations",
                "uint8:p99.999",
                *options,
            ],
            5,
        )

    def theirs(method: str) -> Cost:
        return cost_of(
            [sys.executable, HERE / "ort_peer.py", method, model, folder / "32.npy", output]
        )

    base = ours(32, "--no-verify")
    costs = {
        "QuantScope, percentile": base,
        "ONNX Runtime, percentile": theirs("Percentile"),
        "ONNX Runtime, minmax": theirs("MinMax"),
        "ONNX Runtime, float inference alone": theirs("float"),
        "QuantScope, percentile, 320 samples": ours(320, "--no-verify"),
        "QuantScope, percentile, with verification": ours(32),
    }
    rows = [
        [
            name,
            f"{seconds:.2f} s",
            f"{seconds / base.seconds:.2f}x",
            f"{size:.0f} MB",
            f"{size / base.megabytes:.2f}x",
        ]
        for name, (seconds, size) in costs.items()
    ]
    print_table(["ResNet-50, 32 samples", "Time", "Ratio", "Peak memory", "Ratio"], rows)


def window(build: Path, folder: Path) -> None:
    """Time a change of scheme in the window."""
    times, _ = google_benchmark(
        [build / "bin/bench_window", folder / "model.onnx", folder / "32.npy"]
    )
    rows = [["{} `{}`".format(*name.split()), f"{ms:.0f} ms"] for name, ms in times.items()]
    print_table(["Changing a card to", "Until the plots are painted"], rows)


def stalls(build: Path, folder: Path) -> None:
    """Find the longest that the window's thread is kept from its events."""
    large_models.write_transformer(folder / "transformer.onnx", folder / "tokens.npy")
    large_models.write_deep(folder / "deep.onnx", 5000)
    large_models.write_table(folder / "table.onnx", folder / "rows.npy")
    jobs: dict[str, Command] = {
        "ResNet-50": [folder / "model.onnx", folder / "32.npy"],
        "Table": [folder / "table.onnx", folder / "rows.npy"],
        "Transformer": [folder / "transformer.onnx", folder / "tokens.npy"],
        "5,000 nodes": [folder / "deep.onnx", "random"],
    }
    found = [output_of([build / "bin/bench_stalls", *job]) for job in jobs.values()]
    rows = [[step, *(f"{dict(each)[step]:.0f} ms" for each in found)] for step in dict(found[0])]
    print_table(["Longest stall while", *jobs], rows)


def diagnosis(build: Path, folder: Path) -> None:
    """Time a prediction after an edit, and the tuning of the sample."""
    found = output_of([build / "bin/bench_prediction", folder / "model.onnx", folder / "32.npy"])
    cells = [f"{milliseconds:.0f} ms" for milliseconds in found]
    print_table(["A prediction after an edit", "Median", "Worst"], [["ResNet-50", *cells]])
    left: Command = [build / "bin/bench_time_left", folder / "model.onnx", folder / "32.npy"]
    subprocess.run(left, check=True)
    sample = HERE.parents[1] / "resources/sample"
    command: Command = [
        build / "bin/quantscope-cli",
        "tune",
        sample / "model.onnx",
        "--min-sqnr",
        "30",
    ]
    cost = cost_of([*command, "--data", sample / "calibration.npz", "-o", folder / "tuned.json"])
    print_table(["The sample", "Time"], [["`tune --min-sqnr 30`", f"{cost.seconds:.1f} s"]])


def private_cost_of(command: Command) -> Cost:
    """Return the wall time, and the most memory seen in use that no file backs."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if "RssAnon" in line)])
            time.sleep(0.005)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, peak * 1.024 / 1000)


def depth(build: Path, folder: Path) -> None:
    """Time a diagnosis and a search at a usual depth, and at ten times that."""
    model, data = folder / "residual.onnx", folder / "rows.npy"
    jobs: dict[str, Command] = {
        "diagnose": [],
        "tune": ["--min-sqnr", "30", "-o", folder / "tuned.json"],
    }
    rows = []
    for layers in (20, 200):
        large_models.write_residual(model, data, layers)
        size = model.stat().st_size / 1e6
        for name, flags in jobs.items():
            seconds, peak = private_cost_of(
                [build / "bin/quantscope-cli", name, model, "--data", data, *flags]
            )
            figures = [f"{seconds:.1f} s", f"{peak:.0f} MB", f"{peak / size:.1f}x"]
            rows.append([f"`{name}`", str(layers), *figures])
    print_table(["Command", "Layers", "Time", "Peak private memory", "Of the model"], sorted(rows))


def large(build: Path, folder: Path) -> None:
    """Time a model of 4.3 GB, and models of many nodes."""
    huge = folder / "huge.onnx"
    untimed: Command = ["-o", folder / "out.onnx", "--no-verify"]
    large_models.write_huge(huge)
    jobs: dict[str, Command] = {"4.3 GB: `layers`": ["layers", huge]}
    for scheme in ("int8", "int4:block32"):
        jobs[f"4.3 GB: `{scheme}`"] = ["quantize", huge, *untimed, "--weights", scheme]
    for scheme in ("int8", "int4"):
        for nodes in (2000, 20000):
            deep = folder / f"{nodes}.onnx"
            large_models.write_deep(deep, nodes)
            jobs[f"{nodes:,} nodes: `{scheme}`"] = ["quantize", deep, *untimed, "--weights", scheme]
    costs = {
        name: private_cost_of([build / "bin/quantscope-cli", *job]) for name, job in jobs.items()
    }
    rows = [
        [name, f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB"] for name, cost in costs.items()
    ]
    print_table(["Large models", "Time", "Peak private memory"], rows)


def main() -> None:
    """Run the parts that are named, or all."""
    build, torch_python = Path(sys.argv[1]), sys.argv[2]
    parts = sys.argv[3:] or [
        "kernels",
        "pipeline",
        "window",
        "stalls",
        "diagnosis",
        "depth",
        "large",
    ]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    if "kernels" in parts:
        kernels(build, torch_python)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        resnet50.write_model(folder / "model.onnx")
        resnet50.write_samples(folder / "32.npy", 32)
        if "pipeline" in parts:
            pipeline(build, folder)
        if "window" in parts:
            window(build, folder)
        if "stalls" in parts:
            stalls(build, folder)
        if "diagnosis" in parts:
            diagnosis(build, folder)
        if "depth" in parts:
            depth(build, folder)
        if "large" in parts:
            large(build, folder)


if __name__ == "__main__":
    main()
