"""--version, against what the package managers say was installed."""

import json
import re
import subprocess

import pytest
from support import CLI, ROOT, cli, cli_json


def sections(text):
    """The first line, then the libraries and the devices by name."""
    product, *tables = text.strip().split("\n\n")
    return product, *(dict(re.findall(r"^  (\S+(?: \S+)?)  +(.+)", each, re.M)) for each in tables)


def test_the_first_line_names_the_product():
    version = re.search(r"QuantScope VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert sections(cli("--version").stdout)[0] == f"QuantScope {version}"


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("ONNX Runtime", "onnxruntime-cpp"),
        ("ONNX", "libonnx"),
        ("Protobuf", "libprotobuf"),
        ("Highway", "libhwy"),
    ],
)
def test_libraries_from_conda(library, package):
    records = list(ROOT.glob(f"build/prefix/conda-meta/{package}-*.json"))
    if not records:
        pytest.skip("the libraries are not from packaging/dev.sh")
    expected = json.loads(records[0].read_text())["version"]
    assert sections(cli("--version").stdout)[1][library] == expected


def test_the_other_libraries_have_a_version():
    libraries = sections(cli("--version").stdout)[1]
    assert {"Qt", "QCustomPlot", "oneTBB", "libzip", "zlib", "Oniguruma"} < set(libraries)
    assert {"nlohmann/json", "CLI11", "libsndfile", "libsoxr"} < set(libraries)
    assert all(re.fullmatch(r"\d+(\.\d+)+", version) for version in libraries.values()), libraries


def test_the_devices_are_those_that_devices_lists():
    assert sections(cli("--version").stdout)[2] == {
        each["name"]: each["description"] if each["available"] else f"unavailable: {each['reason']}"
        for each in cli_json("devices")["devices"]
    }


def test_the_window_says_the_same_with_no_display():
    text = subprocess.check_output([CLI.with_name("quantscope"), "--version"], env={}, text=True)
    expected = [line for line in cli("--version").stdout.splitlines() if "CLI11" not in line]
    assert text.splitlines() == expected
