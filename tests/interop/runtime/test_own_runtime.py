"""--runtime and --provider, ONNX Runtime's errors, and stopping while it loads a model."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto
from support import CLI, ROOT, SAMPLE, cli, cli_json, node, normal, open_model, refusal

MODEL = SAMPLE / "model.onnx"
DATA = ("--data", SAMPLE / "calibration.npz", "--samples", 8)
PACKAGE = Path(ort.__file__).parent
LIBRARY = next(PACKAGE.glob("capi/libonnxruntime.so.*"))
NEWEST = ROOT / "build/newest-runtime"
RAW = re.compile(r"::|\.(cc|h):\d|onnxruntime_src|/core/|was false|ONNXRuntimeError|Status Message")

PEER = """
import json, sys, numpy as np, onnxruntime as ort
x = np.load(sys.argv[1])
a, b = (ort.InferenceSession(p).run(None, {"x": x})[0].astype(float) for p in sys.argv[2:])
print(json.dumps([ort.__version__, 10 * np.log10((a**2).sum() / ((a - b) ** 2).sum())]))
"""


@pytest.fixture
def newest():
    if not (NEWEST / "onnxruntime").is_dir():
        pytest.skip("packaging/dev.sh has not installed the newest ONNX Runtime")
    return NEWEST


def small_model(folder, nodes=None, weights=None, *, opsets=None, ir_version=8):
    """Gives the model, and the flags for its data."""
    rng = np.random.default_rng(0)
    path = open_model(
        folder / "small.onnx",
        {"x": (TensorProto.FLOAT, ["N", 32])},
        [node("MatMul", "x w", "m"), *(nodes or [node("Tanh", "m", "y")])],
        {"w": normal(rng, 32, 32, scale=0.2)} | (weights or {}),
    )
    model = onnx.load(path)
    model.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info("y", TensorProto.FLOAT, ["rows", "columns"])
    )
    model.ir_version = ir_version
    del model.opset_import[:]
    for domain, version in ({"": 17} | (opsets or {})).items():
        model.opset_import.add(domain=domain, version=version)
    onnx.save(model, path)
    np.save(folder / "x.npy", normal(rng, 16, 32))
    return path, "--data", folder / "x.npy", "--eval-data", folder / "x.npy"


def compiled(folder, name, source, *flags):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-xnone", *flags, "-o", folder / name]
    subprocess.run(command, input=source, text=True, check=True)
    return folder / name


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    header = next((ROOT / "build/prefix/include/onnxruntime").rglob("onnxruntime_c_api.h"), None)
    if header is None:
        pytest.skip("the libraries are not from packaging/dev.sh")
    source = Path(__file__).with_name("stand_in_runtime.c").read_text()
    folder = tmp_path_factory.mktemp("environment") / "onnxruntime/capi"
    folder.mkdir(parents=True)
    return compiled(folder, "libonnxruntime.so", source, f"-I{header.parent}")


def posing_as(version, **more):
    return os.environ | {"REAL": str(LIBRARY), "VERSION": version} | more


@pytest.mark.parametrize(
    "place", [LIBRARY, LIBRARY.parent, PACKAGE, PACKAGE.parents[1], sys.prefix, sys.executable]
)
def test_the_library_is_found(place):
    report = cli_json("devices", "--runtime", place)
    assert (report["runtime_version"], report["provider"]) == (ort.__version__, "cpu")


def test_copies_of_one_library_count_once(stand_in, tmp_path):
    for name in ("libonnxruntime.so", "libonnxruntime.so.1", "libonnxruntime.so.1.26.0"):
        shutil.copy(stand_in, tmp_path / name)
    assert "1.26.0" in cli("devices", "--runtime", tmp_path, env=posing_as("1.26.0")).stdout


def test_the_newest_runtime_runs_an_opset_that_the_bundled_one_cannot(newest, tmp_path, out):
    model, *data = small_model(tmp_path, opsets={"": 27}, ir_version=13)
    report = cli_json("quantize", model, "-o", out, *data, "--runtime", newest)
    version, decibels = json.loads(
        subprocess.check_output(
            [sys.executable, "-c", PEER, data[1], model, out],
            env=os.environ | {"PYTHONPATH": str(newest)},
        )
    )
    assert f"onnxruntime=={version}" in (ROOT / "packaging/newest-runtime.txt").read_text()
    assert report["runtime_version"] == version
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(decibels, abs=0.01)


def test_the_newest_runtime_names_its_kernels_and_times_them(newest, out):
    report = cli_json("quantize", MODEL, "-o", out, *DATA, "--runtime", newest)
    assert "QLinearConv" in {each["kernel"] for each in report["kernels"]}
    nodes = cli_json("profile", MODEL, *DATA, "--runtime", newest)["nodes"]
    assert any("QLinearConv" in each["kernel"] and each["quantized_ms"] > 0 for each in nodes)


@pytest.mark.parametrize("command", ["inspect", "quantize", "profile", "diagnose", "tune"])
def test_every_result_names_the_runtime(command, tmp_path, out):
    model, *data = small_model(tmp_path)
    flags = {"quantize": ["-o", out], "tune": ["-o", out, "--min-sqnr", 10, *data], "profile": []}
    arguments = [command, model, *flags.get(command, data), "--runtime", LIBRARY]
    assert f"ONNX Runtime {ort.__version__} on the CPU" in cli(*arguments).stdout
    report = cli_json(*arguments)
    assert (report["runtime_version"], report["provider"]) == (ort.__version__, "cpu")


def test_what_is_no_runtime_is_refused(tmp_path):
    noisy = '#include <stdio.h>\n__attribute__((constructor)) void f(void) { puts("ran"); }'
    (tmp_path / "short.so").write_bytes(LIBRARY.read_bytes()[:3_000_000])
    (tmp_path / "empty.so").touch()
    (tmp_path / "old/onnxruntime/capi").mkdir(parents=True)
    (tmp_path / "old/onnxruntime/capi/onnxruntime_pybind11_state.so").touch()
    (tmp_path / "two").mkdir()
    for version in ("1.20.1", "1.22.0"):
        (tmp_path / f"two/libonnxruntime.so.{version}").touch()
    used = compiled(tmp_path, "used.so", "void* OrtGetApiBase(void) { __builtin_trap(); }")
    user = "void* OrtGetApiBase(void); void* f(void) { return OrtGetApiBase(); }"
    for place, reason in {
        tmp_path / "absent.so": "does not exist",
        tmp_path: "holds no ONNX Runtime",
        tmp_path / "old": "too old",
        tmp_path / "two": "more than one",
        MODEL: "is not ONNX Runtime",
        tmp_path / "empty.so": "is not ONNX Runtime",
        tmp_path / "short.so": "cut short",
        compiled(tmp_path, "other.so", noisy): "is not ONNX Runtime",
        compiled(tmp_path, "user.so", user, used): "is not ONNX Runtime",
    }.items():
        message = refusal("devices", "--runtime", place)
        assert reason in message
        assert place.name in message


def test_a_runtime_that_is_too_old_is_refused(stand_in):
    result = cli("devices", "--runtime", stand_in, expect=2, env=posing_as("1.16.3"))
    assert "1.16.3, which is too old. Use 1.20 or newer." in result.stderr


def test_a_recipe_cannot_choose_the_library(tmp_path, out):
    model, *data = small_model(tmp_path)
    recipe = tmp_path / "recipe.json"
    cli("quantize", model, "-o", out, *data, "--save-recipe", recipe, "--runtime", LIBRARY)
    assert b"libonnxruntime" not in recipe.read_bytes() + out.read_bytes()
    report = cli_json("quantize", model, "-o", out, *data, "--recipe", recipe)
    assert report["runtime_version"] == cli_json("devices")["runtime_version"]


@pytest.mark.parametrize(
    ("opsets", "ir_version", "words"),
    [
        ({"": 27}, 13, "uses opset 27, but ONNX Runtime 1.26.0 goes only up to opset 26"),
        ({"": 27}, 14, "uses opset 27, but"),
        ({"ai.onnx.ml": 9}, 8, "opset 9 of the domain 'ai.onnx.ml'"),
        ({}, 14, "uses IR version 14, but ONNX Runtime 1.26.0 goes only up to IR version 13"),
    ],
)
def test_a_model_that_is_too_new_gets_one_sentence(opsets, ir_version, words, tmp_path, out):
    model, *data = small_model(tmp_path, opsets=opsets, ir_version=ir_version)
    message = refusal("quantize", model, "-o", out, *data, "--runtime", LIBRARY)
    assert words in message
    assert "--runtime" in message
    assert ". " not in message
    assert len(message) < 240


@pytest.mark.parametrize(
    ("nodes", "weights", "words"),
    [
        ([node("Foo", "m", "y", domain="vendor")], {}, "does not know the operator 'vendor:Foo'"),
        ([node("Reshape", "m s", "y")], {"s": [5, 5]}, "'y'. The input tensor cannot be reshaped"),
        ([node("Gather", "m i", "y")], {"i": [99]}, "the Gather node 'y'. Indices element out"),
        ([node("Add", "m b", "y")], {"b": np.ones(7, "f4")}, "It refuses the Add node 'y'."),
        ([node("LRN", "m", "y", size=2)], {}, "Its check 'size_ % 2 == 1' failed."),
        (
            [node("Transpose", "m", "t"), node("MatMul", "t v", "y")],
            {"v": np.ones((7, 3), "f4")},
            "'y'. MatMul dimension mismatch.",
        ),
    ],
)
def test_its_errors_hold_nothing_of_its_source(nodes, weights, words, tmp_path, out):
    model, *data = small_model(tmp_path, nodes, weights, opsets={"vendor": 1})
    message = refusal("quantize", model, "-o", out, *data)
    assert words in message
    assert not RAW.search(message), message


def test_cuda_needs_a_gpu_build():
    assert "has no CUDA provider" in refusal("devices", "--provider", "cuda", "--runtime", LIBRARY)
    assert "cpu, cuda and the path" in refusal("devices", "--provider", "rocm")


def test_a_cuda_provider_that_fails_gives_its_reason(stand_in, tmp_path):
    compiled(tmp_path, "libcuda.so.1", "")
    error = (
        "/onnxruntime_src/onnxruntime/core/providers/cuda/cuda_call.cc:129 "
        "std::conditional_t<THRW, void, onnxruntime::common::Status> onnxruntime::CudaCall(T, "
        "const char*) [with T = cudaError; bool THRW = true] CUDA failure 100: no "
        "CUDA-capable device is detected ; GPU=-1 ; file=/onnxruntime_src/b.cc ; line=1"
    )
    environment = posing_as("1.26.0", CUDA_ERROR=error, LD_LIBRARY_PATH=str(tmp_path))
    result = cli("devices", "--runtime", stand_in, "--provider", "cuda", expect=2, env=environment)
    assert result.stderr.endswith(
        "cannot use a GPU through CUDA. CUDA failure 100: no CUDA-capable device is detected.\n"
    )


def test_cuda_is_asked_for_in_full_precision_and_is_named(stand_in, tmp_path, out):
    """The stand-in's provider takes no node, so this checks only what is asked of it."""
    folder = stand_in.parents[2] / "nvidia/cudnn/lib"
    folder.mkdir(parents=True)
    noisy = '#include <stdio.h>\n__attribute__((constructor)) void f() { fputs("cuDNN", stderr); }'
    compiled(folder, "libcudnn.so.9", noisy)
    model, *data = small_model(tmp_path)
    flags = [*data, "--runtime", stand_in, "--provider", "cuda"]
    environment = posing_as("1.26.0")
    result = cli("quantize", model, "-o", out, *flags, env=environment)
    assert "ONNX Runtime 1.26.0 on the GPU (CUDA)" in result.stdout
    assert "Latency on the GPU" in result.stdout
    assert result.stderr.startswith("cuDNN")
    # The trial at the start, the calibration, the float model, the export, and finding its kernels.
    assert result.stderr.count("cuda: use_tf32=0") == 5
    result = cli("compare", model, out, *flags, "--json", env=environment)
    assert json.loads(result.stdout)["provider"] == "cuda"
    assert "only on the CPU" in cli("profile", model, *flags, expect=2, env=environment).stderr


def test_an_interrupt_does_not_wait_for_a_deep_graph_to_load(tmp_path, out):
    rng = np.random.default_rng(0)
    nodes, value = [], "m"
    for i in range(3000):
        nodes += [node("MatMul", f"{value} w{i}", f"m{i}"), node("Tanh", f"m{i}", f"t{i}")]
        nodes.append(node("Add", f"t{i} {value}", value := f"a{i}"))
    weights = {f"w{i}": normal(rng, 32, 32, scale=0.01) for i in range(3000)}
    model, *data = small_model(tmp_path, [*nodes, node("Tanh", value, "y")], weights)
    before = set(tmp_path.iterdir())
    command = [CLI, "quantize", model, "-o", out, *data]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        time.sleep(4)
        process.send_signal(signal.SIGINT)
        sent = time.monotonic()
        message = process.communicate()[1]
    assert time.monotonic() - sent < 1
    assert (process.returncode, message) == (130, "Interrupted. Nothing was written.\n")
    assert set(tmp_path.iterdir()) == before
