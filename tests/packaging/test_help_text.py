"""The layouts of --help that the programs may come to have."""

import pytest
from help_text import Entry, parse_help


def test_a_name_of_any_length_is_told_from_its_help() -> None:
    text = """Do it
Usage: program [OPTIONS]

Options:
  -h,--help               Short
  --one-space-before SIZE Just fits
  --a-name-that-is-far-too-long N Needs: --data Excludes: --help
                          On its own line
  --silent
"""
    assert parse_help(["program"], text).options == [
        Entry(["-h", "--help"], "", [], "Short"),
        Entry(["--one-space-before"], "SIZE", [], "Just fits"),
        Entry(
            ["--a-name-that-is-far-too-long"],
            "N",
            ["Needs: --data", "Excludes: --help"],
            "On its own line",
        ),
        Entry(["--silent"], "", [], ""),
    ]


def test_an_unknown_layout_is_refused() -> None:
    with pytest.raises(ValueError, match="'program' has no usage line"):
        parse_help(["program"], "Try the manual.")
