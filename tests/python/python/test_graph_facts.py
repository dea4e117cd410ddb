"""The graph as `analyze` gives it, and the report of `simplify`."""

import gc
import json

import onnx
import onnx.parser
import pytest
import slicewise as sw

MODEL = """
<ir_version: 9, opset_import: ["" : 18]>
g (float[n, 3] x, bool flag, float[3] bias, seq(float[2]) items) => (float[?, ?] y, float[?, ?] twice)
<float[3] bias = {1, 2, 3}, float top = {6}> {
    [double] twice = Add(x, x)
    same = Identity(twice)
    clipped = Clip(same, "", top)
    y = If(flag) <
        then_branch = a () => (float[?, ?] shifted) { shifted = Add(clipped, bias) },
        else_branch = b () => (float[?, ?] negated) { negated = Neg(clipped) }
    >
}
"""


@pytest.fixture
def model():
    return onnx.parser.parse_model(MODEL)


def test_inputs_and_outputs_are_mappings_in_order(model):
    facts = sw.analyze(model)
    assert list(facts.inputs) == ["x", "flag", "bias", "items"]
    assert {name: each.shape for name, each in facts.outputs.items()} == {"y": ("n", 3), "twice": ("n", 3)}
    assert [name for name, each in facts.inputs.items() if each.has_default] == ["bias"]
    assert [name for name, each in facts.inputs.items() if each.is_container] == ["items"]
    assert facts.dtypes == {"float32", "bool"}
    assert sw.analyze(model, assume="n <= 4").assumptions == ["n <= 4"]


def test_nodes_are_the_models_then_the_subgraphs(model):
    branches = [node for each in model.graph.node[-1].attribute for node in each.g.node]
    expected = [(n.name, n.op_type, n.domain, list(n.input), list(n.output)) for n in [*model.graph.node, *branches]]
    nodes = sw.analyze(model).nodes
    assert [(n.name, n.op_type, n.domain, n.inputs, n.outputs) for n in nodes] == expected
    assert [node.index for node in nodes] == list(range(len(expected)))


def test_tensors_lead_to_their_nodes(model):
    facts = sw.analyze(model)
    for name, tensor in facts.items():
        assert tensor.producer == next((node for node in facts.nodes if name in node.outputs), None)
        assert tensor.consumers == [node for node in facts.nodes if name in node.inputs]
    assert {node.op_type for node in set(facts["clipped"].consumers)} == {"Add", "Neg"}


def test_a_tensor_outlives_its_facts(model):
    tensor = sw.analyze(model).outputs["twice"]
    gc.collect()
    assert tensor.producer.name == "double"


def test_a_dim_takes_some_of_its_sizes():
    dim = sw.Dim("zeta * alpha + mid")
    assert dim.symbols == ["alpha", "mid", "zeta"]
    assert dim.substitute(zeta=2) == "2*alpha + mid"
    assert dim.substitute({"zeta": 2}, mid="alpha").substitute(alpha=5) == 15


def test_simplify_reports_when_it_writes(model, tmp_path):
    report = sw.simplify(model, tmp_path / "out.onnx")
    assert report.nodes_before["Identity"] == 1
    assert "Identity" not in report.nodes_after
    assert sum(report.rewrites.values()) > 0
    assert report.not_lowered == []
    assert repr(report).endswith("6 -> 5 nodes, not counting constants")
    written = json.loads(sw.analyze(tmp_path / "out.onnx").json())
    assert written["counts"]["nodes"] == sum(report.nodes_after.values())
