"""The operator table against the installed onnx's schemas, so that a new release shows what is missing."""

import json

import onnx
import pytest
from files import run, shapes, write
from onnx import TensorProto, helper

SCHEMAS = onnx.defs.get_all_schemas_with_history()
OLDEST = {"": 7}
NEWEST = {schema.domain: schema.since_version for schema in sorted(SCHEMAS, key=lambda schema: schema.since_version)}


def in_use(schema):
    opset = max(schema.since_version, OLDEST.get(schema.domain, 1))
    current = onnx.defs.get_schema(schema.name, opset, schema.domain)
    return not schema.deprecated and current.since_version == schema.since_version


def report(path, name, domain, opset, inputs=1, outputs=1):
    """Of one node whose inputs are of an unknown operator, so that little but its arity can be wrong."""
    names = [f"y{i}" for i in range(outputs)]
    nodes = [
        helper.make_node("Other", [], ["x"], domain="other"),
        helper.make_node(name, ["x"] * inputs, names, domain=domain),
    ]
    graph = helper.make_graph(nodes, "g", [], [onnx.ValueInfoProto(name=name) for name in names])
    write(path, helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)]))
    return json.loads(run("infer", path, "--json").stdout)


@pytest.mark.parametrize(("domain", "name"), sorted({(s.domain, s.name) for s in SCHEMAS if in_use(s)}))
def test_every_schema_has_a_rule_for_its_arities(tmp_path, domain, name):
    for schema in (s for s in SCHEMAS if (s.domain, s.name) == (domain, name) and in_use(s)):
        opset = max(schema.since_version, OLDEST.get(domain, 1))
        fewest = (schema.min_input, schema.min_output)
        for inputs, outputs in {fewest, (min(schema.max_input, 30), min(schema.max_output, 30))}:
            found = report(tmp_path / "model.onnx", name, domain, opset, inputs, max(outputs, 1))
            assert "is malformed: it has" not in found.get("error", ""), opset
            codes = {cause["code"] for cause in found.get("causes", []) if cause["tensor"] != "x"}
            assert not codes & {"unknown-operator", "newer-opset"}, opset


@pytest.mark.parametrize(("domain", "name"), [("", "Relu"), ("ai.onnx.ml", "Binarizer")])
def test_a_newer_opset_is_unknown(tmp_path, domain, name):
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n"])]
    node = helper.make_node(name, ["x"], ["y"], domain=domain)
    graph = helper.make_graph([node], "g", inputs, [onnx.ValueInfoProto(name="y")])
    for opset, expected in (NEWEST[domain], ["n"]), (1000, None):
        path = write(tmp_path / "m.onnx", helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)]))
        summary = run("infer", path, "-o", path).stdout.decode()
        assert shapes(onnx.load(path))["y"] == expected
        assert ("the newest known is" in summary) == (expected is None)
