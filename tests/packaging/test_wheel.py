"""The wheel in a fresh environment: its two programs, and the manual's examples."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from running import PLAIN_ENVIRONMENT, ROOT, output

GLIBC = re.compile(r"/(libc|libm|libmvec|libdl|librt|libpthread|libresolv|ld-linux-x86-64)\.so")


@pytest.fixture
def own(venv: Path) -> Path:
    [prefix] = venv.glob("lib/*/site-packages/quantscope/_prefix")
    return prefix


def foreign(libraries: list[str], own: Path) -> list[str]:
    assert any("libQt6Gui" in each for each in libraries)
    return [each for each in libraries if not each.startswith(str(own)) and not GLIBC.search(each)]


def test_one_wheel_of_at_most_100_mb_serves_every_python(wheel: Path) -> None:
    assert re.fullmatch(r"quantscope-[\d.]+-py3-none-manylinux_2_\d+_\w+\.whl", wheel.name)
    assert wheel.stat().st_size <= 100_000_000


def test_every_library_comes_with_it_whatever_the_search_path(own: Path) -> None:
    binaries = [*own.glob("bin/quantscope*"), *own.rglob("*.so*")]
    listing = output("ldd", *binaries, LD_LIBRARY_PATH="/usr/lib/x86_64-linux-gnu")
    assert foreign(re.findall(r"=> (.+?)(?: \(0x.*)?\n", listing), own) == []


def test_licences_come_with_the_libraries(own: Path) -> None:
    documents = own / "share/doc/quantscope"
    for part in ("libqt6core6", "libqcustomplot", "libsndfile1", "fonts-inter", "llama.cpp"):
        assert part in (documents / "copyright").read_text()
        assert list(documents.glob(f"licenses/{part}*/*"))


def test_the_command_line_reads_pictures_and_draws(venv: Path, own: Path, tmp_path: Path) -> None:
    """A configuration without fonts stands for a container that has none."""
    sample = own / "share/quantscope/sample"
    (tmp_path / "pictures").mkdir()
    for i, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (4, 28, 28), np.uint8)):
        Image.fromarray(pixels).save(tmp_path / f"pictures/{i}.{('jpg', 'webp')[i % 2]}")
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    flags: list[str | Path] = ["--data", tmp_path / "pictures", "--plot", tmp_path / "plot.png"]
    result = output(
        venv / "bin/quantscope-cli",
        *("inspect", sample / "model.onnx", *flags, "--json"),
        FONTCONFIG_FILE=str(tmp_path / "fonts.conf"),
        LD_DEBUG="files",
        LD_DEBUG_OUTPUT=str(tmp_path / "loaded"),
    )
    assert not [each for each in json.loads(result)["data_warnings"] if "left out" in each]
    [log] = tmp_path.glob("loaded.*")
    for plugin in ("jpeg", "webp", "offscreen"):
        assert re.search(rf"init: {re.escape(str(own))}\S+/libq{plugin}.so", log.read_text())
    title = np.asarray(Image.open(tmp_path / "plot.png").convert("L"))[:50]
    assert (title < 100).sum() > 1000


def test_llama_cpp_runs(venv: Path, tmp_path: Path) -> None:
    folder = ROOT / "tests/fixtures/gguf"
    result = output(
        venv / "bin/quantscope-cli",
        *("quantize", folder / "model.gguf", "-o", tmp_path / "out.gguf"),
        *("--data", folder / "text.txt", "--json"),
    )
    assert 0 < json.loads(result)["task"]["kl"] < 0.001


def test_the_window_opens_the_sample(venv: Path, own: Path, display: str, tmp_path: Path) -> None:
    environment = PLAIN_ENVIRONMENT | {"DISPLAY": display, "HOME": str(tmp_path)}
    with subprocess.Popen([venv / "bin/quantscope", "--sample"], env=environment) as window:
        try:
            search = ["xdotool", "search", "--sync", "--name", "^model.onnx .* QuantScope$"]
            assert output("timeout", "60", *search, DISPLAY=display)
            maps = Path(f"/proc/{window.pid}/maps").read_text()
            others = foreign(re.findall(r" (/.*\.so[.\d]*)$", maps, re.MULTILINE), own)
            # Qt takes the desktop's mouse pointers from these, if they are there.
            assert not [each for each in others if not re.search("libX(cursor|fixes|render)", each)]
        finally:
            window.terminate()


def test_the_examples_run(venv: Path, own: Path, display: str, tmp_path: Path) -> None:
    """They get the sample as their model, and the peers' packages from this environment."""
    pages = (ROOT / "README.md").read_text() + (ROOT / "docs/python.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```", pages, re.MULTILINE | re.DOTALL)
    assert len(examples) >= 4
    sample = own / "share/quantscope/sample"
    (tmp_path / "model.onnx").symlink_to(sample / "model.onnx")
    np.save(tmp_path / "samples.npy", np.load(sample / "calibration.npz")["image"][:64])
    done = subprocess.run(
        [venv / "bin/python", "-c", "\n".join(examples)],
        env=PLAIN_ENVIRONMENT
        | {"DISPLAY": display, "HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path[1:])},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    onnx.checker.check_model(tmp_path / "model.int8.onnx")
    feed = {"image": np.load(tmp_path / "samples.npy")}
    before, after = (
        onnxruntime.InferenceSession(tmp_path / name).run(None, feed)[0].argmax(1)
        for name in ("model.onnx", "model.int8.onnx")
    )
    assert (before == after).mean() > 0.95
