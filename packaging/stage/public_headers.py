"""Makes the installed headers from the table in packaging/public_headers.txt."""

import re
from pathlib import Path


def read_table(path: Path) -> dict[str, list[str]]:
    """Each header with the ones that are added to it."""
    lines = path.read_text(encoding="utf-8").splitlines()
    rows = [line.partition(":") for line in lines if line and not line.startswith("#")]
    return {header: added.split() for header, _, added in rows}


def installed_headers(root: Path) -> dict[str, str]:
    """The text of each header, by its path. Raises if one would bring in a private header."""
    table = read_table(root / "packaging/public_headers.txt")
    texts = {}
    for header, added in table.items():
        source = root / header
        has_moved = bool(added) and not source.exists()
        text = "#pragma once\n" if has_moved else source.read_text(encoding="utf-8")
        if added:
            # With its own name, since GCC takes files of equal content for one.
            text += f"\n// What {header} declared in earlier releases is now in these.\n"
            text += "".join(f'#include "{each}"\n' for each in added)
        for included in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
            if included not in table:
                raise SystemExit(f"The public header {header} includes the private {included}.")
        texts[header] = text
    return texts
