"""QuantScope's exports of Whisper and T5 beside their peers', as a Markdown table.

Usage: generation.py QUANTSCOPE_CLI FOLDER [whisper|t5...]
"""

from __future__ import annotations

import json
import logging
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pipelines


def describe(score: dict[str, float]) -> str:
    return (
        f"KL {score['kl']:.2g}, {score['identical']:.0%} the same, "
        f"{score['speed']:.2f}x, {score['size']:.0%}"
    )


def float_pass(case: Path) -> float:
    """The CPU seconds that the float model takes to answer all of the calibration data."""
    settings = json.loads((case / "model/generation_config.json").read_text())
    model = pipelines.Pipeline(case / "model", settings)
    encoded = map(model.encode, pipelines.encoder_feeds(case, "calib"))
    return sum(seconds + model.decode(context).seconds for context, seconds in encoded)


def compare(cli: str, case: Path, peer: str, scratch: Path, one_pass: float) -> None:
    pipelines.peer(case, scratch / "peer", peer)
    size = sum(path.stat().st_size for path in (scratch / "peer").glob("*.onnx"))
    calibration, evaluation = (
        next((case / part).glob("prompts.txt"), case / part) for part in ("calib", "eval")
    )
    command: list[str | Path] = [cli, "quantize", case / "model", "-o", scratch / "ours", "--auto"]
    command += ["--data", calibration, *(["--max-size", str(size)] if peer == "nbits4" else [])]
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, capture_output=True, check=False)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
    command = [cli, "compare", case / "model", scratch / "ours", "--data", evaluation, "--json"]
    own = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["task"]["kl"]
    theirs, ours = (describe(pipelines.judge(case, scratch / name)) for name in ("peer", "ours"))
    cells = [
        f"`{case.name}`",
        f"`{peer}`: {theirs}",
        ours,
        f"{own:.2g}",
        f"{seconds / one_pass:.0f}",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    """Run the cases that are named, or both."""
    cli, root, *names = sys.argv[1:]
    logging.disable(logging.WARNING)
    print("| Case | Peer | Auto | Our KL | Float passes |\n|---|---|---|---|---|")
    for name in names or pipelines.KINDS:
        case = Path(root) / name
        if not (case / "case.json").exists():
            pipelines.prepare(name, case)
        one_pass = float_pass(case)
        for peer in ("dynamic", "nbits4"):
            with tempfile.TemporaryDirectory() as scratch:
                compare(cli, case, peer, Path(scratch), one_pass)


if __name__ == "__main__":
    main()
