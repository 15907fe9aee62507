"""Runs clang-tidy on the files that are named, as a build folder compiles them.

Usage: python tidy.py BUILD_FOLDER FILE...

Clang cannot read GCC's precompiled headers, so they are precompiled once more for it. They hold
only other people's headers: ours are parsed and checked with each file that includes them.
Files that the build compiles together are checked together too.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

CLANG_FLAGS = [
    "-Wno-unknown-warning-option",
    "-fno-caret-diagnostics",
    f"--warning-suppression-mappings={Path(__file__).resolve().parent}/clang-suppressions.txt",
]


class Compilation(TypedDict):
    directory: str
    file: str
    arguments: list[str]


def for_clang(build: Path, scratch: Path) -> tuple[list[Compilation], list[Compilation]]:
    """How to precompile each header into `scratch`, and how to parse each file with them."""
    headers: list[Compilation] = []
    sources: list[Compilation] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        if "nvcc" in compiler:
            continue  # The kernels are checked as the tests compile them, for the emulated device.
        # Clang refuses a header that was precompiled at another level of optimization.
        words = [word for word in words if not word.startswith("-O")]
        group = sources
        if "-Winvalid-pch" in words:
            at = words.index("-include", words.index("-Winvalid-pch"))
            header = Path(words[at + 1])
            precompiled = str(scratch / f"{header.parent.name}.pch")
            if entry["file"] == f"{header}.cxx":
                group = headers
                # A copy, since Clang would try the precompiled file that lies beside the header.
                words[at + 1] = str(shutil.copy(header, scratch / f"{header.parent.name}.h"))
                words[words.index("-o") + 1] = precompiled
                words.append("-fpch-instantiate-templates")
            else:
                words[at : at + 2] = ["-include-pch", precompiled]
        arguments = ["clang++-22", *CLANG_FLAGS, *words]
        group.append(
            Compilation(directory=entry["directory"], file=entry["file"], arguments=arguments)
        )
    return headers, sources


def units_of(sources: list[Compilation], files: list[str]) -> list[str]:
    """The files to give clang-tidy: each of `files`, or the batch that the build has put it in."""
    batches: dict[Path, str] = {}
    for source in sources:
        unit = Path(source["file"])
        if unit.parent.name == "Unity":
            members = re.findall(r'^#include "(.+)"', unit.read_text(), re.MULTILINE)
            batches |= {Path(member).resolve(): str(unit) for member in members}
    return list(dict.fromkeys(batches.get(Path(file).resolve(), file) for file in files))


def succeeds(command: list[str], folder: str | None = None) -> bool:
    """Prints the output in one piece, so that two commands do not mix theirs."""
    result = subprocess.run(
        command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    print(result.stdout, end="", flush=True)
    return result.returncode == 0


def check(build: Path, files: list[str]) -> bool:
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        headers, sources = for_clang(build, Path(scratch))
        Path(scratch, "compile_commands.json").write_text(json.dumps(sources))
        if not all(pool.map(lambda how: succeeds(how["arguments"], how["directory"]), headers)):
            return False
        config = f"--config-file={Path(__file__).resolve().parents[1]}/.clang-tidy"
        commands = [
            ["clang-tidy-22", "-p", scratch, "--quiet", *[config] * ("/Unity/" in unit), unit]
            for unit in units_of(sources, files)
        ]
        passed = list(pool.map(succeeds, commands))  # Every file, even after a finding.
        return all(passed)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(0 if check(Path(sys.argv[1]), sys.argv[2:]) else 1)
