"""Starts the two programs that the wheel holds.

They run in processes of their own, so their Qt and ONNX Runtime never meet the caller's.
"""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path

PREFIX = Path(__file__).parent / "_prefix"
WINDOW = PREFIX / "bin/quantscope"
COMMAND_LINE = PREFIX / "bin/quantscope-cli"

# These would send Qt to the parts of another Qt. Importing cv2 sets the first two.
_OF_ANOTHER_QT = {
    "QT_QPA_PLATFORM_PLUGIN_PATH",
    "QT_QPA_FONTDIR",
    "QT_QPA_PLATFORMTHEME",
    "QT_STYLE_OVERRIDE",
}


def environment() -> dict[str, str]:
    variables = {key: value for key, value in os.environ.items() if key not in _OF_ANOTHER_QT}
    variables["QT_PLUGIN_PATH"] = str(PREFIX / "lib/quantscope/plugins")
    if not os.path.exists("/etc/fonts/fonts.conf"):
        variables.setdefault("FONTCONFIG_FILE", str(PREFIX / "share/quantscope/fonts.conf"))
    # Under Wayland, the window opens through XWayland.
    if "DISPLAY" in variables and variables.get("QT_QPA_PLATFORM") != "offscreen":
        variables["QT_QPA_PLATFORM"] = "xcb"
    return variables


def _become(program: Path) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited.
    os.execve(program, [program.name, *sys.argv[1:]], environment())


def window() -> None:
    _become(WINDOW)


def command_line() -> None:
    _become(COMMAND_LINE)
