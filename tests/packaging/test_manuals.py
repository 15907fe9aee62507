"""The man pages and the completion know every command and option that --help does."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest
from running import PLAIN_ENVIRONMENT, output


@pytest.fixture(scope="module")
def helps(from_deb: Path) -> dict[str, str]:
    """By what is typed before --help."""
    found = {
        name: output(from_deb / "bin" / name, "--help") for name in ("quantscope", "quantscope-cli")
    }
    for name in re.findall(r"^  ([a-z]\S*)", found["quantscope-cli"], re.M):
        found[f"quantscope-cli {name}"] = output(from_deb / "bin/quantscope-cli", name, "--help")
    assert "quantscope-cli quantize" in found
    return found


def long_options(help_text: str) -> set[str]:
    return set(re.findall(r"^  (?:-\w, ?)?(--[\w-]+)", help_text, re.M))


def bash_offers(prefix: Path, line: str) -> set[str]:
    words = line.split(" ")
    script = f"""
        source "$1/share/bash-completion/completions/{words[0]}"
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        [[ $(complete -p {words[0]}) =~ -F\\ ([^ ]+) ]]
        "${{BASH_REMATCH[1]}}" {shlex.join([words[0], words[-1], words[-2]])}
        echo "${{COMPREPLY[@]}}"
    """
    return set(output("bash", "-c", script, "bash", prefix).split())


def test_man_pages_hold_all_of_the_help(from_deb: Path, helps: dict[str, str]) -> None:
    for command, text in helps.items():
        page = from_deb / f"share/man/man1/{command.replace(' ', '-')}.1.gz"
        # The pages have no date, so that the same source gives the same package.
        remarks = subprocess.run(
            ["mandoc", "-Tlint", "-Wwarning", page], capture_output=True, text=True
        )
        assert [line for line in remarks.stdout.splitlines() if "missing date" not in line] == []
        shown = re.sub(r".\x08", "", output("mandoc", "-Tascii", "-Owidth=400", page)).lower()
        body = "\n".join(line for line in text.lower().splitlines() if line.startswith("  "))
        assert set(re.findall(r"[\w-]+", body)) - set(re.findall(r"[\w-]+", shown)) <= {"path"}
        assert {option.lower() for option in long_options(text)} == long_options(
            re.sub(r"(?m)^ +", "  ", shown)
        )


def test_bash_offers_every_command_and_option(from_deb: Path, helps: dict[str, str]) -> None:
    for command, text in helps.items():
        assert bash_offers(from_deb, f"{command} --") == long_options(text)
    subcommands = {command.split()[1] for command in helps if " " in command}
    assert bash_offers(from_deb, "quantscope-cli ") == subcommands
    assert bash_offers(from_deb, "quantscope-cli quantize model.onnx --no-v") == {"--no-verify"}


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("quantscope-cli quan", "quantscope-cli quantize"),
        ("quantscope-cli quantize --no-v", "quantscope-cli quantize --no-verify"),
        ("quantscope-cli inspect --data cal", "quantscope-cli inspect --data calibration.npz"),
        ("quantscope-cli layers mod", "quantscope-cli layers model.onnx"),
        ("quantscope --sa", "quantscope --sample"),
    ],
)
def test_zsh_completes(from_deb: Path, tmp_path: Path, typed: str, completed: str) -> None:
    (tmp_path / ".zshrc").write_text(f"""
        fpath+=({from_deb}/share/zsh/vendor-completions)
        autoload compinit && compinit -uD
        report() {{ print -r -- "$BUFFER" >{tmp_path}/line; exit }}
        zle -N report && bindkey '^T' report
        PS1=ready
    """)
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        ["zsh", "-i"],
        cwd=from_deb / "share/quantscope/sample",
        env=PLAIN_ENVIRONMENT | {"HOME": str(tmp_path), "TERM": "xterm"},
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        start_new_session=True,
    ) as shell:
        try:
            screen = b""
            while b"ready" not in screen:
                assert select.select([keyboard], [], [], 60)[0], screen
                screen += os.read(keyboard, 4096)
            os.write(keyboard, f"{typed}\t\x14".encode())
            shell.wait(60)
        finally:
            shell.kill()
            os.close(keyboard)
            os.close(terminal)
    assert (tmp_path / "line").read_text().strip() == completed
