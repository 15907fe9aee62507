"""The installed programs, and the libraries that they load."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from running import PLAIN_ENVIRONMENT, ROOT, output


def binaries(prefix: Path) -> list[Path]:
    return [*prefix.glob("bin/*"), *prefix.glob("lib/quantscope/*")]


def files(prefix: Path) -> set[Path]:
    return {path.relative_to(prefix) for path in prefix.rglob("*")}


def test_both_packages_hold_the_same_files(from_deb: Path, from_archive: Path) -> None:
    assert files(from_deb) == files(from_archive)


def test_the_command_line_quantizes_the_sample(prefix: Path, tmp_path: Path) -> None:
    sample = prefix / "share/quantscope/sample"
    data: list[str | Path] = ["--data", sample / "calibration.npz", "--json"]
    link = tmp_path / "link"
    link.symlink_to(prefix / "bin/quantscope-cli")
    report = json.loads(
        output(link, "quantize", sample / "model.onnx", "-o", tmp_path / "q.onnx", *data)
    )
    assert len(report["quantized"]) == 14
    assert report["outputs"][0]["sqnr_db"] > 25


def test_the_window_opens_the_sample(prefix: Path, display: str, tmp_path: Path) -> None:
    environment = PLAIN_ENVIRONMENT | {"DISPLAY": display, "HOME": str(tmp_path)}
    with subprocess.Popen([prefix / "bin/quantscope", "--sample"], env=environment) as window:
        try:
            search = ["xdotool", "search", "--sync", "--name", "^model.onnx .* QuantScope$"]
            assert output("timeout", "60", *search, DISPLAY=display)
            assert str(ROOT / "build") not in Path(f"/proc/{window.pid}/maps").read_text()
        finally:
            window.terminate()


def test_run_paths_are_relative(prefix: Path) -> None:
    for binary in binaries(prefix):
        [paths] = re.findall(
            r"Library (?:rpath|runpath): \[(.*)\]", output("readelf", "-d", binary)
        )
        assert all(path.startswith("$ORIGIN") for path in paths.split(":")), binary


@pytest.mark.parametrize(
    "name", ["bin/quantscope", "bin/quantscope-cli", "lib/quantscope/libquantscope.so"]
)
def test_each_library_is_carried_or_the_systems(prefix: Path, name: str) -> None:
    loaded = dict(re.findall(r"(\S+) => (.+?)(?: \(0x.*)?\n", output("ldd", prefix / name)))
    carried = {each for each, path in loaded.items() if path.startswith(str(prefix))}
    assert {"libonnxruntime.so.1", "libonnx.so", "libhwy.so.1", "libstdc++.so.6"} <= carried
    assert all(loaded[each].startswith(("/lib/", "/usr/lib/")) for each in loaded.keys() - carried)
    assert not [each for each in loaded if each.startswith("libcuda")]


def test_the_deb_depends_on_what_it_links_and_loads(deb: Path, from_deb: Path) -> None:
    field = output("dpkg-deb", "--field", deb, "Depends")
    depends = {each.split()[0] for each in field.split(",")}
    needed = set(
        re.findall(r"Shared library: \[(.*)\]", output("readelf", "-d", *binaries(from_deb)))
    )
    needed -= set(os.listdir(from_deb / "lib/quantscope"))
    assert "libQt6Widgets.so.6" in needed
    for library in [*needed, "libqxcb.so", "libqoffscreen.so", "libqwebp.so"]:
        owners = set(re.findall(r"^([^:]+):", output("dpkg", "--search", f"*/{library}"), re.M))
        assert owners & depends, library
    assert not [each for each in depends if re.search("cuda|nvidia|onnx|python|-dev$", each)]


def test_licences_come_with_the_work_of_others(prefix: Path) -> None:
    documents = prefix / "share/doc/quantscope"
    assert "GNU GENERAL PUBLIC LICENSE" in (documents / "LICENSE").read_text()
    for part, words in {
        "onnxruntime-cpp": "Microsoft",
        "libonnx": "Apache License",
        "libprotobuf": "Google",
        "libabseil": "Apache License",
        "libhwy": "Apache License",
        "libstdcxx": "RUNTIME LIBRARY EXCEPTION",
        "Eigen": "Mozilla Public License",
        "CLI11": "Redistribution",
        "nlohmann-json": "Lohmann",
        "Fashion-MNIST": "Zalando",
    }.items():
        assert part in (documents / "copyright").read_text()
        assert any(words in path.read_text() for path in documents.glob(f"licenses/{part}*/*")), (
            part
        )
    if "CUDA Toolkit  " in output(prefix / "bin/quantscope-cli", "--version"):
        assert list(documents.glob("licenses/CUDA-runtime/*"))
