"""QuantScope's GGUF files beside llama.cpp's presets of the same size, as a Markdown table.

Usage: presets.py QUANTSCOPE_CLI FOLDER [MODEL_ID]

llama.cpp's programs must be on the PATH.
"""

from __future__ import annotations

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import gguf_peers as peers
from cases import SHARED


def cpu_seconds(work: Callable[[], object]) -> float:
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def prepare_reviews(folder: Path) -> Path:
    """Returns a case like `folder` whose text is of another kind: film reviews."""
    other = folder / "reviews"
    if not (other / "logits.bin").exists():
        other.mkdir(exist_ok=True)
        rows = (SHARED / "data/sst2.tsv").read_text().splitlines()[1:]
        (other / "eval.txt").write_text("\n".join(max(x.split("\t"), key=len) for x in rows))
        flags = ["--kl-divergence-base", other / "logits.bin"]
        peers.over_text(
            "perplexity", folder / "model-f16.gguf", other / "eval.txt", peers.EVAL_CHUNKS, *flags
        )
    return other


def tokens_per_second(file: Path) -> float:
    command = [
        "llama-bench",
        "-m",
        str(file),
        "-p",
        "0",
        "-n",
        "16",
        "-r",
        "3",
        "-t",
        "1",
        "-o",
        "json",
    ]
    return float(
        json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]["avg_ts"]
    )


def compare(cli: str, folder: Path, name: str, scratch: Path, of_matrix: float) -> None:
    model, ours, preset = (
        folder / "model-f16.gguf",
        folder / f"auto-{name}.gguf",
        folder / f"{name}.gguf",
    )
    preset.unlink(missing_ok=True)
    theirs = of_matrix + cpu_seconds(lambda: peers.presets(folder, [name]))

    def run(*arguments: object) -> bytes:
        environment = os.environ | {"XDG_CACHE_HOME": str(scratch)}
        command = [cli, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, check=True, env=environment).stdout

    flags = ["--data", folder / "calib.txt", "--auto", "--max-size", preset.stat().st_size]
    seconds = cpu_seconds(lambda: run("quantize", model, "-o", ours, *flags))
    cells = [f"{name}, {preset.stat().st_size / 1e6:.1f} MB"]
    for case in (folder, prepare_reviews(folder)):
        cells += [f"{peers.judge(case, file)['kl']:.3g}" for file in (preset, ours)]
    cells += [
        f"{tokens_per_second(ours) / tokens_per_second(preset):.2f}x",
        f"{seconds / theirs:.1f}x",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    """The first size measures the sensitivity, and the others find it in the cache."""
    cli, root, *given = sys.argv[1:]
    folder = Path(root)
    if shutil.which("llama-quantize") is None:
        sys.exit(__doc__)
    if not (folder / "logits.bin").exists():
        peers.prepare(given[0] if given else "HuggingFaceTB/SmolLM2-135M-Instruct", folder)
    (folder / "imatrix.gguf").unlink(missing_ok=True)
    of_matrix = cpu_seconds(lambda: peers.presets(folder, []))
    print("| Size of | Preset | Auto | On reviews: preset | Auto | Speed | CPU time |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in peers.PRESETS:
            compare(cli, folder, name, Path(scratch), of_matrix)


if __name__ == "__main__":
    main()
