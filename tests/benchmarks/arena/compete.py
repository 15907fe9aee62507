"""QuantScope beside its peers on real models, as a Markdown table.

Usage: compete.py QUANTSCOPE_CLI FOLDER [CASE...] [-- FLAG...]

The cases and the peers' files are made once, into FOLDER. Flags are passed to `quantscope-cli
quantize`; without any, each case gets the entries that suit its kind.
"""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from cases import CASES
from judge import Judge, read_feeds
from peers import peers_for

DYNAMIC = "--form qoperator --weights int8:channel:reduced --activations dynamic"
NBITS = "--form nbits --activations dynamic --weights"
ENTRIES = {
    "auto": "--auto",
    "defaults": "",
    "qdq": "--form qdq",
    "storage": "--form storage",
    "dynamic": DYNAMIC,
    "rotated": f"{DYNAMIC} --recover smooth,rotate",
    "nbits4": f"{NBITS} uint4:block32",
    "nbits8": f"{NBITS} uint8:block32",
}


def entries_for(name: str, facts: dict[str, Any]) -> list[str]:
    """Return the names of the choices that a user would try on such a model."""
    if facts["task"] == "language":
        return ["auto", "defaults", "qdq", "storage", "nbits4", "nbits8"]
    if facts.get("transformer"):
        return ["auto", "defaults", "qdq", "storage", "dynamic", "rotated"]
    return [
        "auto",
        "defaults",
        "qdq",
        "storage",
        *(["dynamic"] if name in ("dtln", "silero_vad") else []),
    ]


def show(case: str, entry: str, score: dict[str, Any]) -> None:
    """Print a row of the table. A language model's decibels only restate its KL."""
    decibels = "" if score["task"].startswith("KL") else f"{score['db']:.1f} dB"
    cells = [f"`{case}`", entry, decibels, f"{score['speed']:.2f}x", f"{score['size']:.0%}"]
    print("| " + " | ".join([*cells, score["task"]]) + " |", flush=True)


def run_peer(judge: Judge, peer: str) -> None:
    """Score the peer's file. If there is none that runs, the row says so."""
    folder = judge.model.parent
    out, failed = folder / f"{peer}.onnx", folder / f"{peer}.failed"
    if not out.exists() and not failed.exists():
        script = Path(__file__).with_name("peers.py")
        command: list[str | Path] = [sys.executable, script, peer, folder, out]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            failed.write_text(done.stderr)
    try:
        show(folder.name, f"`{peer}`", judge.score(out))
    except Exception as error:  # ONNX Runtime's errors share no base class.
        print(failed.read_text()[-200:] if failed.exists() else error, file=sys.stderr)
        print(f"| `{folder.name}` | `{peer}` | no file that runs | | | |", flush=True)


def seconds_of_a_float_pass(judge: Judge) -> float:
    """Return the CPU time that the float model takes over the calibration data."""
    feeds = read_feeds(judge.model.with_name("calib"))
    start = time.thread_time()
    for feed in feeds:
        judge.reference.run(None, feed)
    return time.thread_time() - start


def seconds_of_children() -> float:
    """Return the CPU time of all programs that this one has run."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_ours(cli: Path, judge: Judge, entry: str, flags: list[str]) -> None:
    """Export with these flags, and score the file."""
    folder = judge.model.parent
    out = folder / "quantscope.onnx"
    command: list[str | Path] = [cli, "quantize", judge.model, "-o", out, "--no-verify"]
    command += ["--data", folder / "calib", *flags]
    start = seconds_of_children()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = seconds_of_children() - start
    if done.returncode != 0:
        sys.exit(done.stderr)
    passes = seconds / seconds_of_a_float_pass(judge)
    cost = f" ({seconds:.0f} CPU s, {passes:.0f} float passes)" if "--auto" in flags else ""
    show(folder.name, f"**{entry}**{cost}", judge.score(out))


def main() -> None:
    """Run the cases that are named, or all."""
    words = sys.argv[1:] if "--" in sys.argv else [*sys.argv[1:], "--"]
    cli, root, *names = words[: words.index("--")]
    flags = words[words.index("--") + 1 :]
    print("| Case | Export | SQNR | Speed | Size | The task's figure |\n|---|---|---|---|---|---|")
    for name in names or CASES:
        folder = Path(root) / name
        try:
            if not (folder / "case.json").exists():
                folder.mkdir(parents=True, exist_ok=True)
                CASES[name](folder)
        except FileNotFoundError as error:
            print(f"| `{name}` | skipped: {error.filename} is missing | | | | |", flush=True)
            continue
        judge = Judge(folder)
        chosen = {entry: ENTRIES[entry].split() for entry in entries_for(name, judge.facts)}
        for entry, each in ({"QuantScope": flags} if flags else chosen).items():
            run_ours(Path(cli), judge, entry, each)
        for peer in peers_for(judge.facts):
            run_peer(judge, peer)


if __name__ == "__main__":
    main()
