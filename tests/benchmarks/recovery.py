"""Measure what each step of accuracy recovery gains, and print a Markdown table.

Usage: python recovery.py QUANTSCOPE_CLI MODEL CALIBRATION.npz EVALUATION.npz
                          WEIGHTS/ACTIVATIONS... [--rows STEPS...]

Each pair of schemes, such as int4:channel/uint8, makes a column. A cell holds the worst output's
SQNR, from a run of the written file by ONNX Runtime's Python package, and the export's CPU time.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

STEPS = (
    "none",
    "equalize",
    "smooth",
    "bias",
    "gptq",
    "learned",
    "bias,gptq",
    "equalize,smooth,bias,gptq,learned",
)


def load(model: Path) -> Any:
    """Open a session at the default optimization level, on one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def feeds_of(model: Path, data: Path) -> list[dict[str, Any]]:
    """Cut the arrays into one feed for each sample."""
    arrays = dict(np.load(data))
    columns = {}
    for declared in load(model).get_inputs():
        values = arrays[declared.name].astype(declared.type[7:-1].replace("float", "float32"))
        whole = values.ndim > len(declared.shape)
        columns[declared.name] = [np.asarray(row) if whole else row[None] for row in values]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def run(model: Path, feeds: list[dict[str, Any]]) -> list[Any]:
    """Return each output, joined over the feeds."""
    session = load(model)
    results = zip(*(session.run(None, feed) for feed in feeds), strict=True)
    return [np.concatenate([x.ravel() for x in parts]).astype(np.float64) for parts in results]


def cpu_seconds() -> float:
    """Return the time that the programs run so far have taken, over all their threads."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    """Print a row for each choice of steps."""
    parser = argparse.ArgumentParser(description="Measure the gains of accuracy recovery.")
    for name in ("cli", "model", "calibration", "evaluation"):
        parser.add_argument(name)
    parser.add_argument("columns", nargs="+")
    parser.add_argument("--rows", nargs="+", default=STEPS)
    given = parser.parse_args()
    cli, model, calibration, columns = given.cli, given.model, given.calibration, given.columns
    feeds = feeds_of(Path(model), Path(given.evaluation))
    expected = run(Path(model), feeds)

    def cell(steps: str, schemes: str, written: Path) -> str:
        weights, activations = schemes.split("/")
        command = [cli, "quantize", model, "-o", str(written), "--data", calibration, "--no-verify"]
        command += ["--weights", weights, "--activations", activations, "--recover", steps]
        start = cpu_seconds()
        subprocess.run(command, check=True, capture_output=True)
        seconds = cpu_seconds() - start
        outputs = run(written, feeds)
        noise = max(
            np.sum((x - y) ** 2) / np.sum(x**2) for x, y in zip(expected, outputs, strict=True)
        )
        return f"{-10 * np.log10(noise):.1f} dB, {seconds:.0f} s"

    print("| `--recover` | " + " | ".join(f"`{column}`" for column in columns) + " |")
    print("|---" * (len(columns) + 1) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for steps in given.rows:
            cells = [cell(steps, column, Path(scratch) / "out.onnx") for column in columns]
            print(f"| `{steps}` | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
