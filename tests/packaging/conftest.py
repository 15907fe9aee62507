"""Unpacks what `packaging/dev.sh package` made, far from where it was built."""

import subprocess
from pathlib import Path

import pytest

PACKAGES = Path(__file__).resolve().parents[2] / "build/packages"


def built(pattern: str) -> Path:
    found = list(PACKAGES.glob(pattern))
    if not found:
        pytest.skip("run packaging/dev.sh package first")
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
