"""Quantize models with our defaults and with quantize_static as it is, and print a Markdown table.

Usage: python public_models.py QUANTSCOPE_CLI FOLDER...

Each folder holds model.onnx, calib.npz and eval.npz.
"""

from __future__ import annotations

import logging
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime import quantization

Feed = dict[str, Any]


def load(model: Path) -> Any:
    """Open a session at the default optimization level, on one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options)


def feeds_of(model: Path, data: Path) -> list[Feed]:
    """Cut the arrays into one feed for each sample."""
    arrays = dict(np.load(data))
    columns = {}
    for declared in load(model).get_inputs():
        values = arrays[declared.name].astype(declared.type[7:-1].replace("float", "float32"))
        whole = values.ndim > len(declared.shape)
        columns[declared.name] = [np.asarray(row) if whole else row[None] for row in values]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Reader(quantization.CalibrationDataReader):
    """Hands out prepared feeds."""

    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        """Return the next feed, or None at the end."""
        return next(self.feeds, None)


def run(model: Path, feeds: list[Feed]) -> tuple[list[Any], float]:
    """Return each output, joined over the feeds, and the median milliseconds of a run."""
    session = load(model)
    results, times = [], []
    for feed in feeds:
        start = time.perf_counter()
        results.append(session.run(None, feed))
        times.append(1000 * (time.perf_counter() - start))
    joined = [np.concatenate([x.ravel() for x in parts]) for parts in zip(*results, strict=True)]
    return [x.astype(np.float64) for x in joined], statistics.median(times)


def describe(model: Path, feeds: list[Feed], expected: list[Any] | None = None) -> str:
    """Return the size, the worst output's SQNR and the latency."""
    outputs, ms = run(model, feeds)
    parts = [f"{model.stat().st_size / 1e6:.2f} MB", f"{ms:.2f} ms"]
    if expected is not None:
        noise = max(
            np.sum((x - y) ** 2) / np.sum(x**2) for x, y in zip(expected, outputs, strict=True)
        )
        parts.insert(1, "unchanged" if noise == 0 else f"{-10 * np.log10(noise):.1f} dB")
    return ", ".join(parts)


def row_for(cli: str, folder: Path, scratch: Path) -> list[str]:
    """Return the cells for one model."""
    model, ours, theirs = folder / "model.onnx", scratch / "ours.onnx", scratch / "theirs.onnx"
    feeds = feeds_of(model, folder / "eval.npz")
    expected, _ = run(model, feeds)
    command: list[str | Path] = [cli, "quantize", model, "-o", ours, "--no-verify"]
    subprocess.run([*command, "--data", folder / "calib.npz"], check=True, capture_output=True)
    try:
        # It writes beside its input.
        (scratch / "copy.onnx").write_bytes(model.read_bytes())
        reader = Reader(feeds_of(model, folder / "calib.npz"))
        quantization.quantize_static(scratch / "copy.onnx", theirs, reader, per_channel=True)
        peer = describe(theirs, feeds, expected)
    except Exception as error:  # The peer's failures are results here.
        print(f"{folder.name}: {error}", file=sys.stderr)
        peer = "no file that runs"
    return [f"`{folder.name}`", describe(model, feeds), describe(ours, feeds, expected), peer]


def main() -> None:
    """Print a row for each folder."""
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)
    print("| Model | Float | QuantScope | `quantize_static` |\n|---|---|---|---|")
    for folder in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            print(
                "| " + " | ".join(row_for(sys.argv[1], Path(folder), Path(scratch))) + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()
