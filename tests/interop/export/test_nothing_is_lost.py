"""No output destroys an earlier export, an input or a shared file, and none is broken."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from chains import declare_outputs, noise, save_arrays, save_chain, save_huge_chain
from onnx import TensorProto
from support import CLI, cli, cli_json, node, open_model, refusal, run

X = noise(2, 4, 256)
FINER = ("--weights", "int16:channel")


def answers(path):
    return run(path, [{"x": X}])[0]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def export(tmp_path):
    """The words of a command whose export has external data, in an empty folder."""
    (tmp_path / "out").mkdir()
    model = save_huge_chain(tmp_path / "m.onnx")
    return ("quantize", model, "-o", tmp_path / "out/q.onnx", "--no-verify", "--threads", 1)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
def test_the_old_or_the_new_export_stands_after_a_fault_at_any_step(export, tmp_path, fault):
    output, trace = export[3], tmp_path / "trace"

    def replace(*options):
        shutil.rmtree(output.parent)
        output.parent.mkdir()
        cli(*export)
        words = ("strace", "-fo", trace, *options, CLI, *export, *FINER)
        return subprocess.run(list(map(str, words)), capture_output=True, check=False).returncode

    cli(*export)
    old = answers(output)
    if replace("-etrace=rename,renameat,renameat2,unlink,unlinkat") != 0:
        pytest.skip("strace may not trace here")
    new = answers(output)
    assert not np.array_equal(old, new)
    assert names_in(output.parent) == ["q.onnx", "q.onnx.data"]
    for call, count in Counter(re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.M)).items():
        for step in range(1, count + 1):
            code = replace(f"-einject={call}:{fault}:when={step}")
            left = answers(output)
            assert np.array_equal(left, new) or (code != 0 and np.array_equal(left, old))


@pytest.mark.parametrize("keep", [os.rename, shutil.copy, os.link])
@pytest.mark.parametrize("name", ["best.onnx", "q.onnx.bak"])
def test_an_export_that_was_kept_under_another_name_keeps_its_data(export, keep, name):
    output = export[3]
    cli(*export)
    before = answers(output)
    keep(output, output.with_name(name))
    for _ in range(2):
        result = cli_json(*export, *FINER)
    assert np.array_equal(answers(output.with_name(name)), before)
    assert not np.array_equal(answers(output), before)
    assert set(names_in(output.parent)) == {name, "q.onnx", "q.onnx.data", result["data_file"]}


def test_a_model_that_has_lost_its_data_does_not_get_the_next_exports(export):
    output = export[3]
    cli(*export)
    output.rename(output.with_name("best.onnx"))
    output.with_name("q.onnx.data").rename(output.with_name("best.onnx.data"))
    assert cli_json(*export, *FINER)["data_file"] == "q.onnx.2.data"
    assert not output.with_name("q.onnx.data").exists()


def test_an_export_in_one_file_takes_the_replaced_exports_data_away(export, tmp_path):
    cli(*export)
    cli("quantize", save_chain(tmp_path / "small.onnx", noise(0, 8, 8)), "-o", export[3])
    assert names_in(export[3].parent) == ["q.onnx"]


@pytest.mark.parametrize("is_chained", [False, True])
def test_a_link_into_a_shared_store_is_replaced_itself(tmp_path, out, is_chained):
    blob = tmp_path / "blobs" / hashlib.sha256(b"theirs").hexdigest()
    blob.parent.mkdir()
    blob.write_bytes(b"theirs")
    blob.chmod(0o444)
    (tmp_path / "snapshot.onnx").symlink_to(blob)
    out.symlink_to(tmp_path / "snapshot.onnx" if is_chained else blob)
    cli("quantize", save_chain(tmp_path / "m.onnx", noise(0, 8, 8)), "-o", out)
    assert blob.read_bytes() == b"theirs"
    assert not out.is_symlink()
    assert out.stat().st_mode & 0o200


def test_any_other_link_keeps_pointing_at_its_file(tmp_path, out):
    (tmp_path / "deployed.onnx").write_bytes(b"old")
    out.symlink_to("deployed.onnx")
    cli("quantize", save_chain(tmp_path / "m.onnx", noise(0, 8, 8)), "-o", out)
    assert out.is_symlink()
    assert out.read_bytes() != b"old"


@pytest.mark.parametrize(
    "name", ["config.json", "tokenizer.json", "tokenizer_config.json", "preprocessor_config.json"]
)
@pytest.mark.parametrize(
    "command",
    [
        ("quantize", "-o", "q.onnx", "--save-recipe"),
        ("quantize", "-o"),
        ("report", "-o"),
        ("tune", "--min-sqnr", 20, "-o"),
    ],
    ids=lambda words: words[0] + words[-1],
)
def test_no_output_replaces_the_models_settings(tmp_path, monkeypatch, name, command):
    monkeypatch.chdir(tmp_path)
    save_chain(tmp_path / "model/onnx/model.onnx", noise(0, 8, 8))
    victim = tmp_path / "model" / name
    victim.write_text(json.dumps({}))
    data = save_arrays(tmp_path / "x.npz", x=noise(1, 8, 8))
    assert name in refusal(command[0], "model", "--data", data, *command[1:], victim)
    assert victim.read_text() == "{}"


def save_normalizer(path):
    """A sample that is rounded to zero is then divided by its length."""
    nodes = [node("MatMul", "x w", "h"), node("ReduceL2", "h", "length", axes=[1])]
    nodes.append(node("Div", "h length", "y"))
    inputs = {"x": (TensorProto.FLOAT, ["N", 64])}
    return declare_outputs(open_model(path, inputs, nodes, {"w": noise(0, 64, 64)}))


@pytest.mark.parametrize("target", ["ort", "onnx", "tensorrt"])
@pytest.mark.parametrize("quiet_set", ["--data", "--eval-data"])
def test_an_export_that_gives_nan_is_not_written(tmp_path, out, target, quiet_set):
    loud = noise(1, 32, 64)
    quiet = loud.copy()
    quiet[5] /= 1e4
    sets = dict.fromkeys(("--data", "--eval-data"), save_arrays(tmp_path / "loud.npz", x=loud))
    words = ("quantize", save_normalizer(tmp_path / "m.onnx"), "-o", out, "--target", target)
    cli(*words, *sum(sets.items(), ()))
    before = out.read_bytes()
    sets[quiet_set] = save_arrays(tmp_path / "quiet.npz", x=quiet)
    assert "NaN" in cli(*words, *sum(sets.items(), ()), expect=3).stderr
    assert out.read_bytes() == before


def test_nan_that_the_float_model_gives_too_does_not_stop_an_export(tmp_path, out):
    x = noise(1, 32, 64)
    x[5] = 0
    words = ("quantize", save_normalizer(tmp_path / "m.onnx"), "-o", out, "--form", "storage")
    cli(*words, "--data", save_arrays(tmp_path / "x.npz", x=x))
    assert out.exists()


def test_without_data_nan_on_made_up_inputs_stops_an_export(tmp_path, out):
    weight = np.full((64, 2), 1e-4, np.float32)
    weight[:, 1] = 1
    nodes = [node("MatMul", "x w", "h"), node("Div", "h h", "y")]
    model = open_model(
        tmp_path / "m.onnx", {"x": (TensorProto.FLOAT, [1, 64])}, nodes, {"w": weight}
    )
    words = ("quantize", declare_outputs(model), "-o", out, "--weights")
    assert "NaN" in cli(*words, "int8:tensor", expect=3).stderr
    assert not out.exists()
    cli(*words, "int8:channel")
