"""Builds the programs for the wheel, and gives them every library that they load but glibc.

Hatchling calls it, for `packaging/dev.sh wheel` and for `pip install`; see pyproject.toml.
"""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARIES = "lib/quantscope"

# Qt loads these itself: to draw with a display and without, to take accents, and to read pictures.
QT_PLUGINS = [
    "platforms/libqxcb.so",
    "platforms/libqoffscreen.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "iconengines/libqsvgicon.so",
    *(f"imageformats/libq{kind}.so" for kind in ("gif", "jpeg", "svg", "tiff", "webp")),
]

# A container often has no font at all, and no configuration of fonts.
FONTS = ["Inter-Regular.otf", "Inter-SemiBold.otf"]

# The C++ library and the desktop's files have no place in a Python environment.
LEFT_OUT = ["include", "lib/cmake", f"{LIBRARIES}/libquantscope.so*", "share/doc/*/example"]
KEPT_IN_SHARE = {"doc", "quantscope"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def owners_of(name: str) -> dict[Path, str]:
    """The installed files of that name, with their Debian packages."""
    found = re.findall(r"^([^:\s]+)\S*: (/.*)$", output_of("dpkg", "--search", f"*/{name}"), re.M)
    return {Path(path): package for package, path in found}


def carry(name: str, destination: Path, prefix: Path) -> None:
    """Copies a file from Debian's package, with that package's licence."""
    source, package = next(iter(owners_of(name).items()))
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
    licences = prefix / "share/doc/quantscope/licenses" / package
    if not licences.exists():
        licences.mkdir()
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", licences / "copyright")
        with (prefix / "share/doc/quantscope/copyright").open("a", encoding="utf-8") as summary:
            print(f"  {package:<28}As its copyright file from Debian says", file=summary)


def binaries_in(prefix: Path) -> list[Path]:
    return [*prefix.glob("bin/quantscope*"), *(prefix / LIBRARIES).rglob("*.so*")]


def prune(prefix: Path) -> None:
    unwanted = [path for pattern in LEFT_OUT for path in prefix.glob(pattern)]
    unwanted += [path for path in prefix.glob("share/*") if path.name not in KEPT_IN_SHARE]
    for path in unwanted:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def make_self_contained(prefix: Path) -> None:
    for plugin in QT_PLUGINS:
        carry(f"qt6/plugins/{plugin}", prefix / LIBRARIES / "plugins" / plugin, prefix)
    for font in FONTS:
        carry(font, prefix / "share/quantscope/fonts" / font, prefix)
    (prefix / "share/quantscope/fonts.conf").write_text("<fontconfig/>\n")
    of_glibc = {Path(path).name for path in output_of("dpkg", "--listfiles", "libc6").split()}
    for name in set(re.findall(r"^\t(\S+) => /", output_of("ldd", *binaries_in(prefix)), re.M)):
        if name not in of_glibc and not (prefix / LIBRARIES / name).exists():
            carry(f"{platform.machine()}-linux-gnu/{name}", prefix / LIBRARIES / name, prefix)
    for binary in binaries_in(prefix):
        # Unlike a run path, an rpath goes before LD_LIBRARY_PATH, which may lead to another Qt.
        path = os.path.relpath(prefix / LIBRARIES, binary.parent)
        output_of("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{path}", binary)
    (prefix / "bin/qt.conf").write_text(f"[Paths]\nPrefix=../{LIBRARIES}\nPlugins=plugins\n")
    shutil.copytree(
        "/usr/share/common-licenses", prefix / "share/doc/quantscope/licenses/common-licenses"
    )


class BuildPrograms(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        prefix = Path(self.root, "build/wheel")
        shutil.rmtree(prefix, ignore_errors=True)
        # pip hides the system's Python packages by this variable, and conda needs its own.
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        script = Path(self.root, "packaging/dev.sh")
        subprocess.run([script, "install", "--prefix", prefix], env=environment, check=True)
        prune(prefix)
        make_self_contained(prefix)
        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["tag"] = f"py3-none-manylinux_{glibc}_{platform.machine()}"
        build_data["pure_python"] = False
        build_data["force_include"][str(prefix)] = "quantscope/_prefix"
