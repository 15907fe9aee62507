"""Finds the licence of everything in an installation that others wrote."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

# The libraries that are only headers: name, licence, and the Debian package with its text.
HEADER_ONLY = [
    ("CLI11", "BSD-3-Clause", "libcli11-dev"),
    ("Eigen", "MPL-2.0", "libeigen3-dev"),
    ("nlohmann-json", "MIT", "nlohmann-json3-dev"),
]

INTRODUCTION = """\
QuantScope is free software under the GNU General Public License, version 3 or
(at your option) any later version, and comes with no warranty. The text is in
LICENSE, and on Debian in /usr/share/common-licenses/GPL-3.

The work of others that comes with it is listed below. The folder of the same
name under licenses/ has each one's copyright notices and terms.

"""


@dataclass(frozen=True)
class Part:
    name: str
    licence: str
    texts: dict[str, Path]  # By the name that each is installed under.


def existing(*paths: Path) -> dict[str, Path]:
    return {path.name: path for path in paths if path.is_file()}


def compiled_in(root: Path, cuda_toolkit: Path | None) -> list[Part]:
    parts = [Part("Fashion-MNIST", "MIT", existing(root / "resources/sample/README.md"))]
    for name, licence, package in HEADER_ONLY:
        notices = Path("/usr/share/doc", package, "copyright")
        parts.append(
            Part(name, licence, existing(notices, Path("/usr/share/common-licenses", licence)))
        )
    if cuda_toolkit:
        # As NVIDIA's installer, its wheels and Debian's package each place it.
        texts = existing(
            cuda_toolkit / "EULA.txt",
            *cuda_toolkit.glob("dist-info/nvidia_cuda_runtime*/licenses/*"),
            Path("/usr/share/doc/nvidia-cuda-dev/copyright"),
        )
        parts.append(Part("CUDA-runtime", "NVIDIA's licence for the CUDA Toolkit", texts))
    for part in parts:
        if not part.texts:
            print(f"Warning: The text of {part.name}'s licence was not found.", file=sys.stderr)
    return parts


def of_libraries(prefix: Path, libraries: set[Path]) -> list[Part]:
    """Of the conda packages that the libraries came in."""
    parts = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text(encoding="utf-8"))
        if libraries.isdisjoint(prefix / name for name in package["files"]):
            continue
        # Most keep their texts in conda's cache; GCC's put them into the prefix.
        cached = Path(package["extracted_package_dir"], "info/licenses")
        texts = existing(*(prefix / name for name in package["files"] if "/licenses/" in name)) | {
            "-".join(path.relative_to(cached).parts[-2:]): path
            for path in cached.rglob("*")
            if path.is_file()
        }
        if not texts:
            sys.exit(
                f"Error: The licence of {package['name']} has gone from conda's cache. Remove "
                f"{prefix}, and packaging/dev.sh will fetch it again."
            )
        parts.append(Part(f"{package['name']}-{package['version']}", package["license"], texts))
    return parts


def summary(parts: list[Part]) -> str:
    return INTRODUCTION + "".join(f"  {part.name:<28}{part.licence}\n" for part in parts)
