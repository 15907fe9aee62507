"""Finds the headers that a user of the entry headers needs."""

import re
from pathlib import Path


def headers_behind(root: Path, entries: list[str]) -> set[str]:
    """The entries and all of our headers that they include, however indirectly."""
    found: set[str] = set()
    waiting = list(entries)
    while waiting:
        header = waiting.pop()
        if header not in found:
            found.add(header)
            text = (root / header).read_text(encoding="utf-8")
            waiting += re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    return found
