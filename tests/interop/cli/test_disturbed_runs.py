"""Files that change during a job, signals, inputs past the limits, and names that steer text."""

import contextlib
import io
import json
import os
import resource
import shutil
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support import CLI, cli, node, normal, open_model

WIDTH = 256
ENDLESS = ["quantize", "m.onnx", "-oq.onnx", "--form=qdq", "--data", "random", "--samples", 10**9]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = {"w": normal(np.random.default_rng(0), WIDTH, WIDTH)}
    open_model("m.onnx", {"x": (1, ["N", WIDTH])}, [node("MatMul", "x w", "y")], weights)
    onnx.save(onnx.load("m.onnx"), "m.onnx", save_as_external_data=True, location="m.bin")


@contextlib.contextmanager
def running(arguments, is_ready, **options):
    """The process, once `is_ready(pid)` holds."""
    command = [CLI, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            while not is_ready(process.pid):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.002)
            yield process
        finally:
            process.kill()


def hidden_folders():
    return sorted(Path().glob(".quantscope-*"))


def is_staging(_):
    """The folder that only tries the destination is gone at once."""
    seen = hidden_folders()
    time.sleep(0.2)
    return seen and seen == hidden_folders()


def maps(name):
    return lambda pid: name in Path(f"/proc/{pid}/maps").read_text()


def assert_stops_naming(process, name):
    results, message = process.communicate(timeout=120)
    assert process.returncode == 2, message
    assert name in message
    assert results == ""


@pytest.mark.parametrize("change", ["cut", "overwrite", "cut and delete"])
def test_external_data_that_is_rewritten(change):
    # A deleted file is harmless until its mapping is read, so that run has to reach its end.
    command = [*ENDLESS[:-1], 20000] if change == "cut and delete" else ENDLESS
    with running(command, is_staging) as process:
        with open("m.bin", "r+b" if change == "overwrite" else "wb") as stream:
            stream.write(bytes(64))
        if change == "cut and delete":
            os.remove("m.bin")
        assert_stops_naming(process, "m.bin' changed on disk")
    assert not Path("q.onnx").exists()
    assert not hidden_folders()


def test_a_compared_models_external_data_that_is_cut():
    os.mkdir("other")
    onnx.save(onnx.load("m.onnx"), "other/q.onnx", save_as_external_data=True, location="q.bin")
    command = ["compare", "m.onnx", "other/q.onnx", "--data", "random", "--samples", 10000]
    with running(command, maps("q.bin")) as process:
        time.sleep(0.05)
        os.truncate("other/q.bin", 0)
        assert_stops_naming(process, "q.bin")


def test_data_that_is_replaced_between_passes():
    np.save("x.npy", np.ones((20000, WIDTH), np.float32))
    np.save("new.npy", np.zeros((20000, WIDTH), np.float32))
    with running([*ENDLESS[:5], "x.npy"], is_staging) as process:
        os.replace("new.npy", "x.npy")
        assert_stops_naming(process, "x.npy' changed on disk")


def test_hanging_up_cleans_up_unless_it_is_ignored():
    def with_hangup(action):
        return running(ENDLESS, is_staging, preexec_fn=lambda: signal.signal(signal.SIGHUP, action))

    with with_hangup(signal.SIG_DFL) as process:
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 130
    assert not hidden_folders()
    with with_hangup(signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)


def test_only_a_dead_runs_leftovers_are_removed():
    quick = [*ENDLESS[:4], "--no-verify"]
    with running(ENDLESS, is_staging):
        (live,) = hidden_folders()
        cli(*quick)
        assert live.exists()
    for name, age in (
        (".quantscope-recent", 0),
        (".quantscope-oldone", 2),
        (".quantscope-mine", 2),
    ):
        os.mkdir(name)
        os.utime(name, (time.time() - age * 86400,) * 2)
    cli(*quick)
    assert [path.name for path in hidden_folders()] == [".quantscope-mine", ".quantscope-recent"]


def refusal_in_little_memory(*arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2)

    return cli(*arguments, "--threads", 1, expect=2, preexec_fn=limit).stderr


@pytest.mark.parametrize(("name", "limit"), [("labels", "16777216"), ("x", "67108864")])
def test_an_array_that_inflates_hugely(name, limit):
    open_model("open.onnx", {"x": (7, ["N", "L"])}, [node("Identity", "x", "y")], {})
    np.savez("x.npz", **({} if name == "x" else {"x": np.zeros((1, 4), np.int64)}))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": (1, 80 << 20)}
    )
    with zipfile.ZipFile("x.npz", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(f"{name}.npy", header.getvalue() + bytes(80 << 20))
    message = refusal_in_little_memory("compare", "open.onnx", "open.onnx", "--data", "x.npz")
    assert f"Array '{name}' in 'x.npz'" in message
    assert limit in message


@pytest.mark.parametrize("shape", [[1, 3, 40000, 40000], [1 << 40, 1 << 40], ["N", *"abcdef"]])
def test_a_huge_shape_gets_no_noise(shape):
    open_model("huge.onnx", {"x": (1, shape)}, [node("Relu", "x", "y")], {})
    message = refusal_in_little_memory("inspect", "huge.onnx", "--data", "random")
    assert "input 'x'" in message
    assert "67108864" in message


def test_a_huge_batch_is_not_filled():
    open_model("huge.onnx", {"x": (1, [10**9, 1, 2, 2])}, [node("Relu", "x", "y")], {})
    np.save("x.npy", np.ones((3, 1, 2, 2), np.float32))
    assert "67108864" in refusal_in_little_memory("inspect", "huge.onnx", "--data", "x.npy")
    Image.new("L", (2, 2)).save("x.png")
    os.remove("x.npy")
    assert "268435456" in refusal_in_little_memory("inspect", "huge.onnx", "--data", ".")


def test_a_pipe_among_the_pictures_is_not_waited_for():
    open_model("p.onnx", {"x": (1, [1, 1, 2, 2])}, [node("Relu", "x", "y")], {})
    Image.new("L", (2, 2)).save("x.png")
    os.mkfifo("pipe.png")
    said = cli("compare", "p.onnx", "p.onnx", "--data", ".", timeout=60).stderr
    assert "pipe.png' (it is not a regular file)" in said


def test_names_do_not_steer_the_terminal():
    steering = "\u202e\x9b\u2066\u200f\x85\x7f"
    name = f"ü→{steering}31m"
    model = onnx.load("m.onnx")
    model.graph.node[0].name = model.graph.node[0].output[0] = model.graph.output[0].name = name
    onnx.save(model, "n.onnx")
    shutil.copy("n.onnx", f"{name}.onnx")
    for command in (["layers"], ["quantize", "-o", f"q{name}", "--data", "random"]):
        for style in ([], ["--json"]):
            result = cli(*command, f"{name}.onnx", *style)
            assert not set(steering) & set(result.stdout + result.stderr)
            assert "ü→\\u202e\\u009b" in result.stdout
    assert json.loads(result.stdout)["outputs"][0]["name"] == name
