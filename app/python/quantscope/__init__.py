"""Quantizes, audits and inspects ONNX and GGUF models.

Each function runs the command of its name, and each keyword is one of that command's flags:
`max_size="40MB"` is `--max-size 40MB`, and `auto=True` is `--auto`. `quantscope-cli COMMAND --help`
lists them.
"""

from importlib.metadata import version

from ._commands import compare, harm, inspect, quantize, show
from ._results import Error, InputError, Progress, Record, Result

__version__ = version("quantscope")
__all__ = [
    "Error",
    "InputError",
    "Progress",
    "Record",
    "Result",
    "compare",
    "harm",
    "inspect",
    "quantize",
    "show",
]
