"""The engine, as a program outside the project finds and uses it."""

import re
import shutil
from pathlib import Path

from running import ROOT, output

RELEASED = Path(__file__).with_name("released")


def released_headers() -> dict[str, list[str]]:
    """Each header of version 0.1, with those that it included."""
    lines = (RELEASED / "headers_0.1.txt").read_text().splitlines()[1:]
    return {line.split(":")[0]: line.split()[1:] for line in lines}


def declaring_headers(include: Path, header: str) -> set[str]:
    """All that the header brings in, without those that only forward to others."""
    found, waiting = {}, [header]
    while waiting:
        if (each := waiting.pop()) not in found:
            found[each] = (include / each).read_text()
            waiting += re.findall(r'^#include "(.+)"', found[each], re.M)
    return {
        each for each, text in found.items() if "namespace quantscope" in text or "#define" in text
    }


def test_the_example_compares_and_exports(from_archive: Path, tmp_path: Path) -> None:
    source = from_archive / "share/doc/quantscope/example"
    output("cmake", "-S", source, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={from_archive}")
    output("cmake", "--build", tmp_path)
    model = from_archive / "share/quantscope/sample/model.onnx"
    data = model.with_name("calibration.npz")
    *lines, sizes = output(tmp_path / "example", model, data, tmp_path / "out.onnx").splitlines()

    sqnr = [float(line.split("\t")[2].split()[0]) for line in lines]
    assert len(sqnr) == 2 * 14
    assert all(tensor < channel for tensor, channel in zip(sqnr[::2], sqnr[1::2], strict=True))
    assert sizes.endswith(f" {(tmp_path / 'out.onnx').stat().st_size}")
    cli = from_archive / "bin/quantscope-cli"
    output(cli, "quantize", model, "--data", data, "-o", tmp_path / "cli.onnx", "--no-verify")
    assert (tmp_path / "out.onnx").read_bytes() == (tmp_path / "cli.onnx").read_bytes()


def test_the_cmake_package_names_no_folder_of_the_build(from_archive: Path) -> None:
    texts = [path.read_text() for path in from_archive.glob("lib/cmake/QuantScope/*")]
    assert texts
    assert not [text for text in texts if f"{ROOT}/" in text]


def test_the_documented_and_released_headers_bring_in_all_the_rest(
    from_archive: Path, tmp_path: Path
) -> None:
    include = from_archive / "include/quantscope"
    documented = re.findall(r"^\| `(engine/\S+\.h)`", (ROOT / "docs/library.md").read_text(), re.M)
    source = tmp_path / "all.cpp"
    source.write_text(
        "".join(f'#include "{header}"\n' for header in [*documented, *released_headers()])
    )
    output(
        "g++",
        "-std=c++20",
        "-fsyntax-only",
        "-MMD",
        "-MF",
        tmp_path / "used",
        "-I",
        include,
        source,
    )
    used = set(re.findall(r"engine/\S+\.h", (tmp_path / "used").read_text()))
    assert used == {str(path.relative_to(include)) for path in include.rglob("*.h")}
    for header in used:
        assert not re.search(r"#include <(Q|.*[/.])", (include / header).read_text()), header


def test_a_program_for_version_0_1_works_with_a_much_later_one(
    from_archive: Path, tmp_path: Path
) -> None:
    prefix = Path(shutil.copytree(from_archive, tmp_path / "prefix", symlinks=True))
    version_file = prefix / "lib/cmake/QuantScope/QuantScopeConfigVersion.cmake"
    later, count = re.subn(r'"\d+\.\d+\.\d+"', '"7.3.0"', version_file.read_text())
    assert count > 0
    version_file.write_text(later)
    build = tmp_path / "build"
    output("cmake", "-S", RELEASED, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", build)

    model = prefix / "share/quantscope/sample/model.onnx"
    said = output(build / "api_0_1", model, model.with_name("calibration.npz"), tmp_path)
    # Version 0.1 itself printed this file.
    assert said == (RELEASED / "api_0_1.txt").read_text()


def test_each_released_header_declares_all_that_it_did(from_archive: Path) -> None:
    include = from_archive / "include/quantscope"
    for header, included in released_headers().items():
        reached = declaring_headers(include, header)
        assert reached, header
        for each in included:
            assert declaring_headers(include, each) <= reached, (header, each)
