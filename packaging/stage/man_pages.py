"""Writes a man page for each program and each subcommand."""

from help_text import Command, Entry


def escaped(text: str) -> str:
    """Safe at the start of a line too, where a full stop would begin a request."""
    text = text.replace("\\", r"\e").replace("-", r"\-")
    return rf"\&{text}" if text.startswith((".", "'")) else text


def page_name(command: Command) -> str:
    return "-".join(command.words)


def item(entry: Entry) -> list[str]:
    head = ", ".join(rf"\fB{escaped(name)}\fR" for name in entry.names)
    if entry.is_option and entry.value:
        head += rf" \fI{escaped(entry.value)}\fR"
    remarks = [each.lower().replace(":", "") for each in entry.constraints]
    return [".TP", head, escaped(" ".join([entry.help, *(f"({each})" for each in remarks)]))]


def page(command: Command, version: str, related: list[Command]) -> str:
    name = page_name(command)
    summary = command.summary.removeprefix("QuantScope: ").rstrip(".")
    lines = [
        f'.TH {escaped(name.upper())} 1 "" "{version}" "QuantScope"',
        ".nh",
        ".ad l",
        ".SH NAME",
        rf"{escaped(name)} \- {escaped(summary[0].lower() + summary[1:])}",
        ".SH SYNOPSIS",
        rf"\fB{escaped(' '.join(command.words))}\fR {escaped(command.usage)}",
    ]
    for heading, entries in command.sections.items():
        lines.append(f".SH {'ARGUMENTS' if heading == 'Positionals' else heading.upper()}")
        lines += [line for entry in entries for line in item(entry)]
    if command.notes:
        lines += [".SH NOTES", ".nf", *map(escaped, command.notes.strip().splitlines()), ".fi"]
    lines += [
        ".SH SEE ALSO",
        ",\n".join(rf"\fB{escaped(page_name(each))}\fR(1)" for each in related),
        ".PP",
        r"The manual is in \fIshare/doc/quantscope/manual\fR, under the installation's prefix.",
    ]
    return "\n".join(lines) + "\n"


def pages(programs: list[Command]) -> dict[str, str]:
    """The roff source of each, by its name."""
    found = {}
    for program in programs:
        others = [each for each in programs if each is not program]
        found[program.name] = page(program, program.version, program.subcommands + others)
        for command in program.subcommands:
            found[page_name(command)] = page(command, program.version, programs)
    return found
