"""The engine, as a program outside the project finds and uses it."""

import filecmp
import re
from pathlib import Path

from running import ROOT, output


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
    flags = ("--weights", "int8:channel", "--no-verify")
    output(cli, "quantize", model, "--data", data, "-o", tmp_path / "cli.onnx", *flags)
    # With ==, pytest would spend half an hour on the difference of two unlike models.
    assert filecmp.cmp(tmp_path / "out.onnx", tmp_path / "cli.onnx", shallow=False)


def test_the_cmake_package_names_no_folder_of_the_build(from_archive: Path) -> None:
    texts = [path.read_text() for path in from_archive.glob("lib/cmake/QuantScope/*")]
    assert texts
    assert not [text for text in texts if f"{ROOT}/" in text]


def test_the_documented_headers_bring_in_all_the_rest(from_archive: Path, tmp_path: Path) -> None:
    include = from_archive / "include/quantscope"
    documented = re.findall(r"^\| `(engine/\S+\.h)`", (ROOT / "docs/library.md").read_text(), re.M)
    source = tmp_path / "all.cpp"
    source.write_text("".join(f'#include "{header}"\n' for header in documented))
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
