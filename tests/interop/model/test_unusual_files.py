"""Valid files that are written in rare ways, and files past the stated limits."""

import networks
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import cli, cli_json, constants, node, normal, refusal, run, worst_sqnr


@pytest.fixture
def dense(tmp_path):
    rng = np.random.default_rng(0)
    nodes = [node("MatMul", "x w", "dense"), node("Tanh", "dense", "y")]
    feeds = [{"x": normal(rng, 4, 32)} for _ in range(4)]
    return networks.finish(tmp_path, nodes, feeds, {"w": normal(rng, 32, 32, scale=0.1)})


def edited(network, edit):
    model = onnx.load(network.model)
    edit(model)
    network.model.write_bytes(model.SerializeToString())
    return network.model


def add_function(model, name, nodes):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    model.functions.append(helper.make_function("local", name, ["a", "b"], ["c"], nodes, opsets))


def call(model, name):
    model.opset_import.add(domain="local", version=1)
    model.graph.node[0].op_type, model.graph.node[0].domain = name, "local"


def in_a_function(model):
    add_function(model, "Dense", [node("MatMul", "a b", "c")])
    call(model, "Dense")


def with_a_vendor_operator(model):
    model.opset_import.add(domain="com.microsoft", version=1)
    model.graph.node[1].op_type, model.graph.node[1].domain = "Gelu", "com.microsoft"


def with_the_opset_twice(model):
    model.opset_import.add(domain="ai.onnx", version=17)


def in_a_typed_field(model):
    values = numpy_helper.to_array(model.graph.initializer[0])
    model.graph.initializer[0].CopyFrom(
        helper.make_tensor("w", TensorProto.FLOAT, values.shape, values.ravel())
    )


@pytest.mark.parametrize(("weights", "least"), [("int8", 30), ("int4", 14)])
@pytest.mark.parametrize(
    "edit", [in_a_function, with_a_vendor_operator, with_the_opset_twice, in_a_typed_field]
)
def test_a_rare_spelling(dense, edit, weights, least, out):
    report = cli_json(
        "quantize", edited(dense, edit), "-o", out, "--data", dense.data, "--weights", weights
    )
    assert len(report["quantized"]) == 1
    onnx.checker.check_model(out)
    assert worst_sqnr(run(dense.model, dense.feeds), run(out, dense.feeds)) > least


def test_metadata_survives_an_upgrade(dense, out):
    def annotate(model):
        model.producer_name, model.doc_string, model.graph.doc_string = "maker", "about", "graph"
        helper.set_model_props(model, {"classes": "a,b"})
        model.graph.node[1].doc_string = "node"
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"

    before = onnx.load(edited(dense, annotate))
    cli("quantize", dense.model, "-o", out, "--weights", "int4")
    after = onnx.load(out)
    assert (after.producer_name, after.doc_string, after.graph.doc_string) == (
        "maker",
        "about",
        "graph",
    )
    assert after.metadata_props == before.metadata_props
    assert (after.graph.input, after.graph.output) == (before.graph.input, before.graph.output)
    assert after.graph.node[-1].doc_string == "node"


def test_a_bfloat16_model(dense, out):
    def narrow(model):
        kind = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
        values = numpy_helper.to_array(model.graph.initializer[0]).astype(kind)
        model.graph.initializer[0].CopyFrom(numpy_helper.from_array(values, "w"))
        for value in (*model.graph.input, *model.graph.output):
            value.type.tensor_type.elem_type = TensorProto.BFLOAT16

    weight = constants(onnx.load(edited(dense, narrow)).graph)["w"].astype(np.float32)
    cli("quantize", dense.model, "-o", out)
    onnx.checker.check_model(out, full_check=True)
    stored = constants(onnx.load(out).graph)
    np.testing.assert_array_equal(stored["w_quantized"], np.rint(weight / stored["w_scale"]))


def nested_deeply(model):
    graph = model.graph
    for _ in range(40):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    graph.name = "innermost"


def recursive(model):
    add_function(model, "Again", [node("Again", "a b", "c", domain="local")])
    call(model, "Again")


def doubling(model):
    add_function(model, "F0", [node("Add", "a b", "c")])
    for i in range(40):
        twice = [
            node(f"F{i}", "a b", "d", domain="local"),
            node(f"F{i}", "d b", "c", domain="local"),
        ]
        add_function(model, f"F{i + 1}", twice)
    call(model, "F40")


def claiming_terabytes(model):
    model.graph.initializer[0].dims[0] = 2**40


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (nested_deeply, "more than 30 deep"),
        (recursive, "call themselves"),
        (doubling, "5000000 nodes"),
        (claiming_terabytes, "'w'"),
    ],
)
def test_a_file_past_a_limit_is_refused(dense, edit, cause):
    assert cause in refusal("layers", edited(dense, edit))


def test_constants_that_would_grow_without_bound_are_not_folded(dense):
    def grow(model):
        chain = [node("Concat", f"w{i or ''} w{i or ''}", f"w{i + 1}", axis=1) for i in range(40)]
        model.graph.node[0].input[1] = "w40"
        model.graph.node.extend(chain)

    report = cli_json("layers", edited(dense, grow))
    assert report["layers"] == []
    assert "Concat" in report["skipped"][0]["reason"]
