"""Reads a program's commands and options from its --help, as CLI11 or Qt lays that out."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

HEADING = re.compile(r"[A-Z][\w ,]*:")
CONSTRAINT = re.compile(r" (?=REQUIRED|Needs:|Excludes:)")


@dataclass
class Entry:
    """An option, a positional argument or a subcommand."""

    names: list[str]
    value: str  # What an option takes, such as PATH; empty for a flag.
    constraints: list[str]  # Such as "Needs: --data".
    help: str

    @property
    def is_option(self) -> bool:
        return self.names[0].startswith("-")


@dataclass
class Command:
    words: list[str]  # The program's name, and the subcommand's if it is one.
    summary: str = ""
    usage: str = ""  # What follows the words.
    sections: dict[str, list[Entry]] = field(default_factory=dict)
    notes: str = ""
    subcommands: list["Command"] = field(default_factory=list)
    version: str = ""

    @property
    def name(self) -> str:
        return self.words[-1]

    @property
    def options(self) -> list[Entry]:
        return [entry for each in self.sections.values() for entry in each if entry.is_option]


def parse_entry(line: str) -> Entry:
    head, _, help_text = line.strip().partition("  ")
    head, *constraints = CONSTRAINT.split(head)
    names, _, value = head.replace(", -", ",-").partition(" ")
    return Entry(names.split(","), value.strip("<>"), constraints, help_text.strip())


def split_at_help_column(lines: list[str]) -> list[str]:
    """Widens the gap where a name ends so close to its help that one space is all there is."""
    starts = [gap.end() for line in lines if (gap := re.search(r"(?<=\S)  +|^   +", line))]
    column = min(starts, default=0)
    widened = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_whole = "  " not in line.strip() and not line.startswith("   ")
        if is_whole and line[column - 1 : column] == " " and not following.startswith("   "):
            line = f"{line[:column]} {line[column:]}"
        widened.append(line)
    return widened


def parse_section(lines: list[str]) -> list[Entry]:
    entries: list[Entry] = []
    for line in split_at_help_column(lines):
        if line.startswith("   "):
            entries[-1].help = f"{entries[-1].help} {line.strip()}".strip()
        else:
            entries.append(parse_entry(line))
    return entries


def parse_help(words: list[str], text: str) -> Command:
    command = Command(words)
    opening, *paragraphs = re.split(r"\n\n+", text.strip("\n"))
    for line in opening.splitlines():
        if usage := re.match(r"Usage: .*?(\[options\].*)", line, re.IGNORECASE):
            command.usage = usage[1]
        else:
            command.summary += line
    for paragraph in paragraphs:
        heading, *lines = paragraph.splitlines()
        if HEADING.fullmatch(heading) and not command.notes:
            command.sections[heading[:-1]] = parse_section(lines)
        else:
            command.notes += paragraph + "\n\n"
    if not command.usage or not command.options:
        raise ValueError(f"The help of '{' '.join(words)}' has no usage line or no options.")
    return command


def read_program(binary: Path) -> Command:
    def output(*arguments: str) -> str:
        return subprocess.check_output([binary, *arguments], encoding="utf-8")

    program = parse_help([binary.name], output("--help"))
    program.version = output("--version").splitlines()[0]
    for entry in program.sections.get("Subcommands", []):
        name = entry.names[0]
        program.subcommands.append(parse_help([binary.name, name], output(name, "--help")))
    return program
