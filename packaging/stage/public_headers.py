"""Finds the headers to install: those of packaging/public_headers.txt, and all they include."""

import re
from pathlib import Path


def installed_headers(root: Path) -> dict[str, str]:
    """The text of each header, by its path."""
    lines = (root / "packaging/public_headers.txt").read_text(encoding="utf-8").splitlines()
    waiting = [line for line in lines if line and not line.startswith("#")]
    texts: dict[str, str] = {}
    while waiting:
        if (header := waiting.pop()) not in texts:
            texts[header] = (root / header).read_text(encoding="utf-8")
            waiting += re.findall(r'^#include "(.+)"', texts[header], re.MULTILINE)
    return texts
