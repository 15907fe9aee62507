"""Runs a command, and follows the events that it sends."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ._programs import COMMAND_LINE, WINDOW, environment
from ._results import Error, InputError, Progress, Result

Listener = Callable[[Progress], object]

_DONE, _MISSED, _BAD_INPUT = 0, 1, 2


class ProgressLine:
    """Keeps one line up to date in a terminal or a notebook, and otherwise logs a line at times."""

    def __init__(self) -> None:
        self._redraws = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        self._due = time.monotonic() + (0.5 if self._redraws else 5)
        self._width = 0

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() < self._due:
            return
        if self._redraws:
            self._draw(progress.text[:79])
        else:
            self._due = time.monotonic() + 5
            print(progress.text, file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, text: str) -> None:
        print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)


def _event_in(line: bytes) -> dict[str, Any]:
    """A mistake in the flags and a library's remark come as plain lines."""
    text = line.decode(errors="replace").rstrip("\n")
    return json.loads(text) if text.startswith('{"event":') else {"event": "message", "text": text}


def _failure(code: int, messages: Sequence[str]) -> Error:
    errors = [each.removeprefix("Error: ") for each in messages if each.startswith("Error: ")]
    ending = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    text = errors[-1] if errors else "\n".join([f"QuantScope has ended: {ending}.", *messages])
    return InputError(text) if code == _BAD_INPUT else Error(text)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """The command removes what it has half written. A second Ctrl+C does not wait for that."""
    process.send_signal(signal.SIGINT)
    try:
        process.communicate()
    finally:
        process.kill()


def run(arguments: Sequence[str], scratch: Path, progress: bool | Listener) -> Result:
    """Files in `scratch` are named without it in whatever is shown."""
    line = ProgressLine()
    listener = progress if callable(progress) else line if progress else None
    messages: list[str] = []
    summary = {"text": "", "html": ""}
    with tempfile.TemporaryFile() as output:
        # In a session of its own, it gets the terminal's Ctrl+C only once, from here.
        with subprocess.Popen(
            [COMMAND_LINE, arguments[0], "--json", "--events", *arguments[1:]],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment(),
            start_new_session=True,
        ) as process:
            try:
                for raw in process.stderr or ():
                    event = _event_in(raw.replace(bytes(scratch) + b"/", b""))
                    kind = event.pop("event")
                    if kind == "message":
                        messages.append(event["text"])
                    elif kind == "summary":
                        summary = event
                    elif listener:
                        listener(Progress(**event))
            except BaseException:
                _stop(process)
                raise
            finally:
                line.erase()
        output.seek(0)
        printed = output.read()
    if process.returncode not in (_DONE, _MISSED) or not printed:
        raise _failure(process.returncode, messages)
    if summary["text"]:
        for message in messages:
            print(message, file=sys.stderr)
    return Result(json.loads(printed), ok=process.returncode == _DONE, **summary)


def open_window(arguments: Sequence[str], scratch: Path) -> subprocess.Popen[bytes]:
    """Returns once it is on the screen. `scratch` goes when it closes, even after Python's end."""
    with tempfile.TemporaryFile() as log:
        window = subprocess.Popen(
            [WINDOW, "--events", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment(),
            start_new_session=True,
        )
        assert window.stdout
        with window.stdout as events:
            if not events.readline():
                code = window.wait()
                log.seek(0)
                raise _failure(code, log.read().decode(errors="replace").splitlines())
            # The pipe ends with the window. The shell leaves its waiting child behind at once.
            subprocess.run(
                ["/bin/sh", "-c", 'exec 3<&0; { cat <&3; rm -rf -- "$0"; } &', scratch],
                stdin=events,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                check=True,
            )
    return window
