"""Unpacks what `packaging/dev.sh package` and `wheel` made, far from where it was built."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

PACKAGES = Path(__file__).resolve().parents[2] / "build/packages"


def built(pattern: str) -> Path:
    found = list(PACKAGES.glob(pattern))
    if not found:
        pytest.skip("run packaging/dev.sh package and wheel first")
    return found[0]


@pytest.fixture(scope="session")
def deb() -> Path:
    return built("*.deb")


@pytest.fixture(scope="session")
def from_deb(deb: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("deb")
    subprocess.run(["dpkg-deb", "--extract", deb, root], check=True)
    return root / "usr"


@pytest.fixture(scope="session")
def from_archive(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("archive")
    subprocess.run(["tar", "-xf", built("*.tar.gz"), "-C", folder], check=True)
    [unpacked] = folder.iterdir()
    return unpacked.rename(folder / "moved and renamed")


@pytest.fixture(params=["from_deb", "from_archive"])
def prefix(request: pytest.FixtureRequest) -> Path:
    return Path(request.getfixturevalue(request.param))


@pytest.fixture(scope="session")
def wheel() -> Path:
    return built("*.whl")


@pytest.fixture(scope="session")
def venv(wheel: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A fresh environment that holds the wheel alone."""
    folder = tmp_path_factory.mktemp("wheel") / "an environment"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-index", wheel], check=True)
    return folder


@pytest.fixture
def display() -> Iterator[str]:
    """Of an X server of the test's own, on whichever number is free."""
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1400x900x24"],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        assert server.stdout
        yield ":" + server.stdout.readline().strip()
        server.terminate()
