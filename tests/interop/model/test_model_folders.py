"""Which files belong to a model, also in Hugging Face's cache."""

import hashlib
import json
import os

import numpy as np
import onnx
import pytest
from PIL import Image
from support import cli, cli_json, node, normal, open_model, refusal, run, save_model, sqnr


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
    return path


def picture_job(model, tmp_path):
    model.parent.mkdir(parents=True, exist_ok=True)
    inputs = {"pixel_values": (1, ["n", 3, 8, 8])}
    open_model(model, inputs, [node("MatMul", "pixel_values w", "y")], {"w": np.eye(8, dtype="f")})
    (tmp_path / "pictures").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "pictures/a.png")
    return ["inspect", model, "--data", tmp_path / "pictures"]


@pytest.mark.parametrize(
    ("subfolder", "own_type", "inherits"),
    [
        ("onnx", None, True),
        ("onnx_fp16", "vit", True),
        ("onnx", "resnet", False),
        ("detector", None, False),
        ("detector", "vit", False),
    ],
)
def test_only_an_export_takes_its_parents_settings(subfolder, own_type, inherits, tmp_path):
    write(tmp_path / "config.json", {"model_type": "vit"})
    write(tmp_path / "preprocessor_config.json", {"size": 8})
    if own_type:
        write(tmp_path / subfolder / "config.json", {"model_type": own_type})
    report = cli_json(*picture_job(tmp_path / subfolder / "model.onnx", tmp_path))
    assert any("was assumed" in each for each in report["data_warnings"]) != inherits


def test_another_models_tokenizer_is_not_taken(tmp_path):
    write(tmp_path / "tokenizer.json", b"It is never read.")
    model = write(tmp_path / "spam/model.onnx", b"")
    nodes, table = [node("Gather", "table input_ids", "y")], np.eye(4, dtype="f")
    open_model(model, {"input_ids": (7, ["n", "t"])}, nodes, {"table": table})
    message = refusal("inspect", model, "--data", write(tmp_path / "t.txt", b"fox"))
    assert "tokenizer.json" in message
    assert str(tmp_path / "tokenizer.json") not in message


@pytest.mark.parametrize("name", ["preprocessor_config", "processor_config", "config"])
def test_a_dangling_link_is_an_error(name, tmp_path):
    link(tmp_path / f"{name}.json", tmp_path / "blobs/gone")
    model = tmp_path / "onnx/model.onnx"
    assert f"{name}.json' is a link" in refusal(*picture_job(model, tmp_path))
    cli("layers", model)


@pytest.fixture
def split_model(tmp_path):
    """A model and its external data, in a folder of their own."""
    (tmp_path / "plain").mkdir()
    path, rng = tmp_path / "plain/model.onnx", np.random.default_rng(0)
    save_model(
        path, [node("MatMul", "x w", "y")], {"x": normal(rng, 4, 64)}, {"w": normal(rng, 64, 64)}
    )
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx_data")
    return path


def put_in_cache(file, repository, is_shared):
    name = hashlib.sha256(file.read_bytes()).hexdigest()
    blob, store = repository / "blobs" / name, repository.parent / "blobs"
    if is_shared:
        write(store / ".huggingface-shared-blobs", b"1\n")
        link(blob, write(store / name[:2] / name, file.read_bytes()))
    else:
        write(blob, file.read_bytes())
    return link(repository / "snapshots/0123/onnx" / file.name, blob)


@pytest.mark.parametrize("graph_is_shared", [False, True])
@pytest.mark.parametrize("data_is_shared", [False, True])
def test_external_data_in_the_cache(graph_is_shared, data_is_shared, split_model, tmp_path, out):
    repository = tmp_path / "hub/models--acme--tiny"
    model = put_in_cache(split_model, repository, graph_is_shared)
    put_in_cache(split_model.with_suffix(".onnx_data"), repository, data_is_shared)
    np.save(tmp_path / "x.npy", x := normal(np.random.default_rng(1), 4, 64))
    cli("quantize", model.parents[1], "-o", out, "--data", tmp_path / "x.npy")
    assert sqnr(*run(split_model, [{"x": x}]), *run(out, [{"x": x}])) > 30
    cli("layers", link(tmp_path / "shortcut/model.onnx", model))


def test_a_link_to_any_other_folder_is_refused(split_model, tmp_path):
    data, repository = split_model.with_suffix(".onnx_data"), tmp_path / "hub/models--acme--tiny"
    model = put_in_cache(split_model, repository, is_shared=False)
    of_another = put_in_cache(data, tmp_path / "hub/models--acme--other", is_shared=True)
    for target, cause in (
        (data, "outside"),
        (link(repository / "blobs/forward", data), "outside"),
        (of_another, "outside"),
        (of_another.resolve(), "outside"),
        (repository / "blobs/gone", "link to a file that is missing"),
    ):
        link(model.with_name(data.name), target)
        assert cause in refusal("layers", model)
        model.with_name(data.name).unlink()
