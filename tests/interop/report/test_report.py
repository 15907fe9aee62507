"""The HTML report, and the clip range that the window's drags write into recipes."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import onnx
from support import cli, cli_json, constants, node, normal, refusal, run, save_model, sqnr

NAME = '<img src=x onerror="alert(1)">&amp;'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for key, value in attrs if key in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def dense(folder, weight):
    x = normal(np.random.default_rng(1), 1, len(weight))
    np.save(folder / "x.npy", x)
    layer = onnx.helper.make_node("MatMul", ["x", "w"], ["y"], name=NAME)
    return save_model(folder / "m.onnx", [layer], {"x": x}, {"w": weight}), x


def test_the_report_needs_no_other_file_and_agrees_with_the_export(tmp_path):
    model, x = dense(tmp_path, normal(np.random.default_rng(0), 64, 32))
    options = ["--data", tmp_path / "x.npy", "--weights", "int4"]
    cli("report", model, "-o", tmp_path / "r.html", *options)
    cli("quantize", model, "-o", tmp_path / "q.onnx", *options)
    measured = sqnr(run(model, [{"x": x}])[0], run(tmp_path / "q.onnx", [{"x": x}])[0])

    html = (tmp_path / "r.html").read_text()
    page = Page(html)
    assert f"{measured:.1f} dB" in "".join(page.texts)
    assert NAME in page.texts
    assert "int4:channel" in page.texts
    assert not page.tags & {"script", "link", "iframe"}
    assert not re.search(r"url\(|@import", html)
    assert "Speed" in page.texts
    worst = cli_json("harm", model, *options)["quantizers"][0]
    assert f"{worst['predicted_sqnr_db']:.1f} dB" in page.texts
    assert "The most harmful tensor" in page.texts
    tensor, graph, *pictures = [each for each in page.sources if not each.startswith("#")]
    svg = ElementTree.fromstring(base64.b64decode(graph.removeprefix("data:image/svg+xml;base64,")))
    assert "MatMul" in "".join(svg.itertext())
    assert not [each for each in svg.iter() if each.tag.endswith("script")]
    assert len(pictures) >= 2
    for source in [tensor, *pictures]:
        assert base64.b64decode(source.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"


def test_the_report_does_not_replace_the_model(tmp_path):
    model, _ = dense(tmp_path, np.eye(4, dtype=np.float32))
    assert "same file" in refusal("report", model, "-o", model)
    assert len(cli_json("layers", model)["layers"]) == 1


def test_clip_narrows_only_the_channels_that_reach_beyond_it(tmp_path):
    weight = np.array([[254, 63.5], [1, 2]], np.float32)
    x = np.ones((1, 2), np.float32)
    model = save_model(tmp_path / "m.onnx", [node("MatMul", "x w", "y")], {"x": x}, {"w": weight})
    cli("quantize", model, "-o", tmp_path / "q.onnx", "--weights", "int8:channel:clip=127")
    stored = [each.tolist() for each in constants(onnx.load(tmp_path / "q.onnx").graph).values()]
    assert [1, 0.5] in stored
    assert [[127, 127], [1, 4]] in stored
