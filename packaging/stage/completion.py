"""Writes a program's completion for bash and for zsh."""

import re
import shlex
from string import Template

from help_text import Command, Entry

# Where it offers nothing, `-o default` has bash offer files.
BASH = Template("""\
# Generated from `$program --help`.
$function() {
    local current=$$2 previous=$$3 subcommand='' options='' valued='' words=''
    ((COMP_CWORD > 1)) && subcommand=$${COMP_WORDS[1]}
    case $$subcommand in
$cases
    esac
    COMPREPLY=()
    if [[ " $$valued " == *" $$previous "* ]]; then
        compopt +o default 2>/dev/null
    elif [[ $$current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$$options" -- "$$current")
    else
        mapfile -t COMPREPLY < <(compgen -W "$$words" -- "$$current")
    fi
}
complete -o default -F $function $program
""")

ZSH = Template("""\
#compdef $program
# Generated from `$program --help`.
local subcommand=
(( CURRENT > 2 )) && subcommand=$$words[2]
case $$subcommand in
$cases
esac
""")


def takes_other_than_a_path(option: Entry) -> bool:
    return option.value not in ("", "PATH")


def bash_case(pattern: str, command: Command) -> str:
    def names(options: list[Entry]) -> str:
        return shlex.quote(" ".join(name for option in options for name in option.names))

    valued = [option for option in command.options if takes_other_than_a_path(option)]
    words = shlex.quote(" ".join(each.name for each in command.subcommands))
    return (
        f"    {pattern}) options={names(command.options)} valued={names(valued)} words={words} ;;"
    )


def bash(program: Command) -> str:
    cases = [*(bash_case(each.name, each) for each in program.subcommands), bash_case("*", program)]
    function = "_" + program.name.replace("-", "_")
    return BASH.substitute(program=program.name, function=function, cases="\n".join(cases))


def zsh_escaped(text: str) -> str:
    return re.sub(r"([][:\\])", r"\\\1", text)


def zsh_arguments(command: Command) -> str:
    specs = []
    for option in command.options:
        action = " " if takes_other_than_a_path(option) else "_files"
        value = f":{zsh_escaped(option.value)}:{action}" if option.value else ""
        # The help does not say which options may be repeated, so all may.
        specs += [f"*{name}[{zsh_escaped(option.help)}]{value}" for name in option.names]
    if command.subcommands:
        choices = (f"{each.name}\\:{shlex.quote(each.summary)}" for each in command.subcommands)
        specs.append(f"1:command:(({' '.join(choices)}))")
    else:
        specs.append("*:file:_files")
    return " \\\n        ".join(["_arguments", *map(shlex.quote, specs)])


def zsh(program: Command) -> str:
    cases = [
        f"{each.name})\n    shift words; (( CURRENT-- ))\n    {zsh_arguments(each)} ;;"
        for each in program.subcommands
    ]
    cases.append(f"*)\n    {zsh_arguments(program)} ;;")
    return ZSH.substitute(program=program.name, cases="\n".join(cases))
