"""Runs programs as a user would who has neither the checkout nor its environment."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PLAIN_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}


def output(*command: str | Path, **variables: str) -> str:
    result = subprocess.run(
        command, env=PLAIN_ENVIRONMENT | variables, cwd="/", capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
