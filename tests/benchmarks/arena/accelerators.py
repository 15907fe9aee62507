"""QuantScope's float16 and NPU exports beside their peers', as Markdown tables.

Usage: accelerators.py QUANTSCOPE_CLI FOLDER float16|qnn [CASE...]
"""

from __future__ import annotations

import json
import logging
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import half_precision
import npu
from cases import CASES, flan_t5

ALL_CASES = CASES | {"flan_t5": flan_t5}


def run(*command: str | Path) -> Any:
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def quantize(cli: str, case: Path, out: Path, flags: str) -> Any:
    data: list[str | Path] = ["--data", case / "calib", "--eval-data", case / "eval"]
    return run(cli, "quantize", case / "model.onnx", "-o", out, *data, *flags.split())


def own_figure(report: Any) -> str:
    """The figure that the judge's is to be held against."""
    if report["task"]["kind"] == "language":
        return f"KL {report['task']['kl']:.2g}"
    figures = [output["sqnr_db"] for output in report["outputs"]]
    return "not finite" if None in figures else f"{min(figures):.1f} dB"


def compare_float16(cli: str, case: Path, scratch: Path) -> None:
    ours, theirs = scratch / "ours.onnx", scratch / "peer.onnx"
    reports = [quantize(cli, case, ours, "--float-type float16 --weights none --activations none")]
    half_precision.peer(case, theirs)
    reports.append(run(cli, "compare", case / "model.onnx", theirs, "--data", case / "eval"))
    cells = [f"`{case.name}`"]
    for file, report in zip((ours, theirs), reports, strict=True):
        score = half_precision.judge(case, file)
        loads = ", refused at the default settings" if score["refusal"] else ""
        cells += [f"{score['db']:.1f} dB, {score['size']:.0%}{loads}", own_figure(report)]
    print("| " + " | ".join(cells) + " |", flush=True)


def compare_qnn(cli: str, case: Path, scratch: Path) -> None:
    fixed = Path(shutil.copytree(case, scratch / "case"))
    npu.fix_shapes(fixed)
    files = [scratch / f"{name}.onnx" for name in ("wide", "auto", "peer")]
    quantize(cli, fixed, files[0], "--target qnn --activations uint16")
    quantize(cli, fixed, files[1], "--target qnn --auto")
    npu.peer(fixed, files[2])
    cells = [f"`{case.name}`"]
    for score in (npu.judge(fixed, file) for file in files):
        agree = f", {score['agree']:.1%} agree" if "agree" in score else ""
        left = "" if score["loads"] and not score["float_nodes"] else ", not all on integers"
        figures = f"{score['cpu_db']:.1f} and {score['simulator_db']:.1f} dB"
        cells.append(f"{figures}{agree}, {score['size']:.0%}{left}")
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    """Run the cases that are named, or all that suit the part."""
    cli, root, part, *names = sys.argv[1:]
    logging.disable(logging.WARNING)
    if part == "qnn":
        print("| Case | 16 bits | Auto | Peer |\n|---|---|---|---|")
    else:
        print("| Case | Ours | Our figure | Peer | Our figure |\n|---|---|---|---|---|")
    for name in names or (("resnet18", "mobilenetv3", "minilm") if part == "qnn" else ALL_CASES):
        case = Path(root) / name
        if not (case / "case.json").exists():
            case.mkdir(parents=True, exist_ok=True)
            ALL_CASES[name](case)
        with tempfile.TemporaryDirectory() as scratch:
            (compare_qnn if part == "qnn" else compare_float16)(cli, case, Path(scratch))


if __name__ == "__main__":
    main()
