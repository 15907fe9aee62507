"""The wheel's Python package, against the command line on the same data in files."""

import base64
import importlib
import itertools
import json
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import time
import weakref

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader
from running import ROOT, output

MODEL = ROOT / "resources/sample/model.onnx"
IMAGES, LABELS = (np.load(ROOT / "resources/sample/test.npz")[x][:24] for x in ("image", "labels"))


@pytest.fixture(scope="module")
def quantscope(venv):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(next(venv.glob("lib/*/site-packages")))
        yield importlib.import_module("quantscope")


@pytest.fixture(scope="module")
def static(venv, tmp_path_factory):
    """The command line's export from a file of the samples, and its JSON."""
    folder = tmp_path_factory.mktemp("static")
    np.savez(folder / "data.npz", image=IMAGES, labels=LABELS)
    flags = ["-o", folder / "out.onnx", "--data", folder / "data.npz", "--form", "qdq", "--json"]
    return folder, json.loads(output(venv / "bin/quantscope-cli", "quantize", MODEL, *flags))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


class Reader(CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([{"image": each[None]} for each in IMAGES])

    def get_next(self):
        return next(self.feeds, None)


class Loader:
    """As PyTorch's DataLoader, whose last batch is short."""

    batch_size = 10

    def __iter__(self):
        return ([IMAGES[i : i + 10]] for i in range(0, 24, 10))


SOURCES = {
    "array": lambda: IMAGES,
    "dict": lambda: {"image": IMAGES, "labels": LABELS},
    "reader": Reader,
    "loader": Loader,
    "single samples": lambda: list(IMAGES),
    "pairs": lambda: ((IMAGES[i : i + 10], LABELS[i : i + 10]) for i in range(0, 24, 10)),
    "dataset": lambda: [(x, int(y)) for x, y in zip(IMAGES, LABELS, strict=True)],
    "dicts": lambda: (
        {"image": x, "label": y, "id": object()} for x, y in zip(IMAGES, LABELS, strict=True)
    ),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_kind_of_data_gives_the_same_export(quantscope, static, kind, tmp_path, scratch):
    folder, expected = static
    result = quantscope.quantize(MODEL, tmp_path / "out.onnx", data=SOURCES[kind](), form="qdq")
    assert (tmp_path / "out.onnx").read_bytes() == (folder / "out.onnx").read_bytes()
    assert result.samples == expected["samples"]
    assert result.outputs[0].sqnr_db == pytest.approx(expected["outputs"][0]["sqnr_db"])
    if kind in ("dict", "pairs", "dataset", "dicts"):
        assert result.top1_float == expected["top1_float"]
    assert not list(scratch.iterdir())


def test_a_result_is_the_commands_json_and_text(quantscope, venv, static):
    data = static[0] / "data.npz"
    command = [venv / "bin/quantscope-cli", "harm", MODEL, "--data", data, "--weights", "int4"]
    result = quantscope.harm(onnx.load(MODEL), data=data, weights="int4")
    assert result.to_dict() == json.loads(output(*command, "--json"))
    assert f"{result}\n" == output(*command)
    assert result.quantizers[0].share == result["quantizers"][0]["share"]
    assert pickle.loads(pickle.dumps(result)) == result
    assert not hasattr(result, "verdict")


def matmul_model(shape, name="layer", inputs=("x",)):
    weight = numpy_helper.from_array(np.float32(np.random.default_rng(0).normal(size=(8, 8))), "w")
    nodes = [
        helper.make_node("Sum", inputs, ["sum"]),
        helper.make_node("MatMul", ["sum", "w"], ["y"], name),
    ]
    values = [helper.make_tensor_value_info(x, TensorProto.FLOAT, shape) for x in (*inputs, "y")]
    graph = helper.make_graph(nodes, "graph", values[:-1], values[-1:], [weight])
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])


def test_each_result_has_plots_and_keeps_names_as_text(quantscope, tmp_path):
    model, data = matmul_model([None, 8], "<b>layer</b>"), np.float32(np.eye(8))
    for result in (
        quantscope.quantize(model, tmp_path / "out.onnx", data=data, form="qdq"),
        quantscope.compare(model, tmp_path / "out.onnx", data=data),
        quantscope.harm(model, data=data, form="qdq"),
        quantscope.inspect(model, weights=["int8:tensor", "int4:channel"]),
    ):
        html = result._repr_html_()
        pictures = re.findall(r'src="data:image/png;base64,([^"]+)"', html)
        assert base64.b64decode(pictures[0]).startswith(b"\x89PNG")
        assert "<b>" not in html
    assert "&lt;b&gt;layer" in html
    assert [each.scheme for each in result.layers[0].weights] == ["int8:tensor", "int4:channel"]


def test_items_are_cut_only_where_their_first_axis_is_the_batch(quantscope):
    items = [np.ones((5, 8), np.float32)] * 3
    assert quantscope.harm(matmul_model([None, 8]), data=items, form="qdq").samples == 3
    assert quantscope.harm(matmul_model([1, 8]), data=items, form="qdq").samples == 15


def test_an_iterable_is_never_held_whole_and_need_not_end(quantscope):
    made = []

    def endless():
        for i in itertools.count():
            assert sum(each() is not None for each in made) < 4
            made.append(weakref.ref(item := np.full((1, 8), i, np.float32)))
            yield item

    quantscope.inspect(matmul_model([None, 8]), data=endless(), samples=20)
    assert len(made) == 20


def test_texts_are_data(quantscope, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model, text = (ROOT / "tests/fixtures/gguf" / name for name in ("model.gguf", "text.txt"))
    expected = quantscope.harm(model, data=text).task.kl
    words = text.read_text()
    for data in ([words], [[words]], [{"text": words, "id": np.int64(7)}]):
        assert quantscope.harm(model, data=data).task.kl == pytest.approx(expected, rel=0.1)


def test_keywords_follow_the_flags(quantscope, tmp_path):
    out = tmp_path / "-out.onnx"
    result = quantscope.quantize(
        MODEL,
        out,
        weights="int8",
        skip=["op:Gemm"],
        shape={"image": (2, 1, 28, 28)},
        verify=False,
        auto=False,
    )
    assert "latency_ms" not in result
    assert not [each for each in result.quantized if "fc" in each]
    assert onnx.load(out).graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2
    first = quantscope.quantize(MODEL, out)
    quantscope.quantize(MODEL, tmp_path / "again.onnx", recipe=first.allocation.recipe)
    assert (tmp_path / "again.onnx").read_bytes() == out.read_bytes()
    with pytest.raises(TypeError, match="'wieghts'"):
        quantscope.quantize(MODEL, out, wieghts=None)


def test_a_missed_threshold_is_a_result(quantscope, static, capsys):
    result = quantscope.compare(MODEL, static[0] / "out.onnx", data=IMAGES, min_sqnr=99)
    assert not result.ok
    assert result.missed[0] in capsys.readouterr().err
    assert quantscope.compare(MODEL, static[0] / "out.onnx", data=IMAGES, min_sqnr=9).ok


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("missing.onnx", {}, "'missing.onnx'"),
        (MODEL, {"weights": "int7"}, "int7"),
        (MODEL, {"threads": 0}, "whole number"),
        (MODEL, {"data": IMAGES[:, 0, 0]}, r"^'data\.npy' has the shape"),
        (MODEL, {"data": iter([])}, "empty"),
        (MODEL, {"data": [{"pixels": IMAGES}]}, "'image'"),
        (matmul_model([1, 8], inputs=("a", "b")), {"data": [(IMAGES, IMAGES)]}, "Give a dict"),
    ],
)
def test_errors_are_exceptions(quantscope, model, options, words, tmp_path, scratch):
    with pytest.raises(quantscope.InputError, match=words):
        quantscope.quantize(model, tmp_path / "out.onnx", **options)
    assert list(tmp_path.rglob("*")) == [scratch]


@pytest.fixture
def keyboard():
    """A shell starts a background job with Ctrl+C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("keyboard")
def test_ctrl_c_stops_the_job_and_leaves_nothing(quantscope, tmp_path, scratch):
    def interrupt(progress):
        assert progress.text.startswith(progress.stage)
        signal.raise_signal(signal.SIGINT)

    data = ROOT / "resources/sample/calibration.npz"
    with pytest.raises(KeyboardInterrupt):
        quantscope.quantize(onnx.load(MODEL), tmp_path / "out.onnx", data=data, progress=interrupt)
    assert list(tmp_path.rglob("*")) == [scratch]
    assert subprocess.run(["pgrep", "-f", tmp_path]).returncode == 1


def test_the_installed_runtime_measures(quantscope, static, monkeypatch):
    newest = next((ROOT / "build/newest-runtime").glob("onnxruntime-*"), None)
    if newest is None:
        pytest.skip("packaging/dev.sh test fetches another release of ONNX Runtime")
    monkeypatch.delitem(sys.modules, "onnxruntime")
    monkeypatch.syspath_prepend(newest.parent)
    result = quantscope.compare(MODEL, static[0] / "out.onnx", data=IMAGES, runtime="installed")
    assert newest.name == f"onnxruntime-{result.runtime_version}.dist-info"
    assert result.runtime_version != onnxruntime.__version__


def test_show_returns_and_its_files_last_as_long_as_the_window(
    quantscope, display, scratch, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(quantscope.InputError, match="no display"):
        quantscope.show(MODEL)
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.setenv("QT_QPA_PLATFORM_PLUGIN_PATH", "/of/another/qt")
    with quantscope.show(onnx.load(MODEL), data=Reader()) as window:
        try:
            search = ["xdotool", "search", "--sync", "--name", "^model.onnx .* QuantScope$"]
            assert output("timeout", "60", *search, DISPLAY=display)
            assert len(list(scratch.glob("quantscope-*/data/*"))) == len(IMAGES)
        finally:
            window.terminate()
    deadline = time.monotonic() + 60
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not list(scratch.iterdir())
