"""Fills a folder, laid out like the prefix, with the installed files that are derived from others.

CMake runs it after linking; see packaging/cmake/Install.cmake.
"""

import argparse
import gzip
import shutil
from pathlib import Path

import completion
import licences
import man_pages
from help_text import read_program
from private_libraries import carry_libraries
from public_headers import installed_headers

ROOT = Path(__file__).resolve().parents[2]


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_manuals(binaries: list[Path], share: Path) -> None:
    programs = [read_program(binary) for binary in binaries]
    for name, page in man_pages.pages(programs).items():
        write(share / f"man/man1/{name}.1.gz", gzip.compress(page.encode(), mtime=0))
    for program in programs:
        write(
            share / "bash-completion/completions" / program.name, completion.bash(program).encode()
        )
        write(share / f"zsh/vendor-completions/_{program.name}", completion.zsh(program).encode())


def optional_path(text: str) -> Path | None:
    return Path(text).resolve() if text else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--programs", type=Path, nargs="+", required=True)
    parser.add_argument("--conda-prefix", type=optional_path)
    parser.add_argument("--cuda-toolkit", type=optional_path)
    given = parser.parse_args()

    shutil.rmtree(given.folder, ignore_errors=True)
    write_manuals(given.programs, given.folder / "share")
    for header, text in installed_headers(ROOT).items():
        write(given.folder / "include/quantscope" / header, text.encode())

    parts = licences.compiled_in(ROOT, given.cuda_toolkit)
    if given.conda_prefix:
        carried = carry_libraries(
            given.programs, ["libllama.so.0"], given.conda_prefix, given.folder / "lib/quantscope"
        )
        parts += licences.of_libraries(given.conda_prefix, carried)
    documents = given.folder / "share/doc/quantscope"
    write(documents / "copyright", licences.summary(parts).encode())
    write(documents / "LICENSE", (ROOT / "LICENSE").read_bytes())
    for part in parts:
        for name, source in part.texts.items():
            write(documents / "licenses" / part.name / name, source.read_bytes())


if __name__ == "__main__":
    main()
