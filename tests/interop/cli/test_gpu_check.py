"""packaging/gpu-check.sh, with stand-ins for the tools and for the programs that it builds."""

import os
import shutil
import subprocess

import pytest
from support import ROOT

# It "builds" its last argument by copying the stand-in of that name.
CMAKE = """echo "$*"
[ "$1" = --build ] || exit 0
for target; do :; done
mkdir -p build/gpu/bin && cp "tools/$target" build/gpu/bin"""


@pytest.fixture
def check(tmp_path):
    def run(**changed):
        tools = {
            "cmake": CMAKE,
            "nvcc": "echo sm_90 sm_120",
            "nvidia-smi": "echo 9.0",
            "python3": 'exec "$2"',
            "compute-sanitizer": "",
            "gpu_conformance": "",
            "gpu_benchmark": "",
            "gpu_thresholds": "",
        } | {name.replace("sanitizer", "compute-sanitizer"): each for name, each in changed.items()}
        for folder in ("tools", "packaging"):
            (tmp_path / folder).mkdir()
        for name, script in tools.items():
            (tmp_path / "tools" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "tools" / name).chmod(0o755)
        result = subprocess.run(
            [shutil.copy(ROOT / "packaging/gpu-check.sh", tmp_path / "packaging")],
            env={"PATH": f"{tmp_path / 'tools'}:{os.defpath}"},
            capture_output=True,
            text=True,
            check=False,
        )
        return result.returncode, result.stdout

    return run


def test_all_is_well(check):
    status, text = check()
    assert status == 0
    assert "-DCMAKE_CUDA_ARCHITECTURES=90-real" in text
    assert "FAILED" not in text
    assert "skipped" not in text


def test_every_part_runs_and_every_failure_is_reported(check):
    status, text = check(
        gpu_conformance="exit 1", gpu_benchmark="exit 3", sanitizer='[ "$2" != racecheck ]'
    )
    assert status == 1
    assert [line for line in text.splitlines() if line.startswith("FAILED")] == [
        "FAILED   conformance: exit status 1",
        "FAILED   benchmark: exit status 3",
        "FAILED   compute-sanitizer's racecheck: exit status 1",
    ]
    assert "passed   the CPU beside the GPU" in text
    assert "passed   compute-sanitizer's synccheck" in text


def test_a_sanitizer_that_cannot_attach_is_skipped(check):
    status, text = check(sanitizer="echo '========= Error: Device not supported.'; exit 1")
    assert status == 0
    assert text.count("it does not work on this machine") == 3


def test_without_a_gpu_it_is_skipped(check):
    assert check(gpu_conformance="exit 77")[0] == 77


def test_a_gpu_that_the_kernels_cannot_use_is_a_failure(check):
    status, text = check(
        gpu_conformance="echo Skipped: the driver is too old; exit 77",
        **{"nvidia-smi": '[ "$1" = -L ] && echo GPU 0: H100 || echo 9.0'},
    )
    assert status == 1
    assert "the kernels cannot use it: the driver is too old" in text
