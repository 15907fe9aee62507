"""Copies the libraries that the programs load from the conda prefix."""

import re
import subprocess
from pathlib import Path


def carry_libraries(
    programs: list[Path], opened: list[str], prefix: Path, folder: Path
) -> set[Path]:
    """Each is stripped, and stored under the name that it is loaded by. Returns their sources.

    `opened` names those that the programs load only when they need them. conda-forge gives every
    library the run path $ORIGIN, so they find each other in any one folder.
    """
    late = {name: (prefix / "lib" / name).resolve() for name in opened}
    command: list[str | Path] = ["ldd", *programs, *late.values()]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    loaded = late | {
        name: Path(path).resolve()
        for name, path in re.findall(r"^\t(\S+) => (.+) \(0x", listing, re.MULTILINE)
    }
    private = {name: path for name, path in loaded.items() if path.is_relative_to(prefix)}
    folder.mkdir(parents=True)
    for name, path in private.items():
        subprocess.run(["strip", "--strip-unneeded", "-o", folder / name, path], check=True)
    return set(private.values())
