"""The signatures against the installed onnx's schemas: each is probed through `check`, in every opset that changes it."""

import re

import onnx
import pytest
import slicewise as sw
from onnx import AttributeProto, TensorProto, helper

OLDEST = {"": 7, "ai.onnx.ml": 1}
# onnxruntime has operators of these names before ONNX does.
EARLIER_IN_ONNXRUNTIME = {"LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu"}
SCHEMAS = [schema for schema in onnx.defs.get_all_schemas_with_history() if schema.domain in OLDEST]
OPERATORS = sorted({(schema.domain, schema.name) for schema in SCHEMAS})
TYPES = sorted({text for schema in SCHEMAS for each in schema.type_constraints for text in each.allowed_type_strs})
Option = onnx.defs.OpSchema.FormalParameterOption


def type_proto(text):
    outer, _, inner = text.removesuffix(")").partition("(")
    if outer == "seq":
        return helper.make_sequence_type_proto(type_proto(inner))
    if outer == "optional":
        return helper.make_optional_type_proto(type_proto(inner))
    if outer == "map":
        key, value = inner.split(", ")
        return helper.make_map_type_proto(TensorProto.DataType.Value(key.upper()), type_proto(f"tensor({value})"))
    return helper.make_tensor_type_proto(TensorProto.DataType.Value(inner.upper()), None)


INPUTS = {f"t{index}": text for index, text in enumerate(TYPES)}
GRAPH = helper.make_graph(
    [], "g", [helper.make_value_info(name, type_proto(text)) for name, text in INPUTS.items()], []
)
GRAPH.node.append(helper.make_node("Other", [], ["untyped"], domain="other"))


class Probe:
    """Nodes of one operator in one model, each with a pattern that its faults must match, or must not."""

    def __init__(self, domain, name, opset):
        imports = [helper.make_opsetid(domain, opset), helper.make_opsetid("other", 1)]
        self.model = helper.make_model(GRAPH, opset_imports=imports)
        self.domain, self.name, self.opset = domain, name, opset
        self.expected = {}
        # Without inputs, so that inference stops here and only the signatures speak.
        self.add([], 0, "", None)

    def add(self, inputs, outputs, pattern, is_faulty, attributes=()):
        label = f"n{len(self.expected)}"
        node = self.model.graph.node.add(op_type=self.name, domain=self.domain, name=label, input=inputs)
        node.output.extend(f"{label}_{i}" for i in range(outputs))
        node.attribute.extend(attributes)
        self.expected[label] = (pattern, is_faulty, inputs)

    def verify(self):
        said = {}
        for fault in sw.check(self.model).faults:
            label = re.search(r"'(n\d+)'", fault.message)
            said.setdefault(label and label[1], []).append(fault.message)
        for label, (pattern, is_faulty, inputs) in self.expected.items():
            found = any(re.search(pattern, message) for message in said.get(label, []))
            assert is_faulty in (None, found), (self.opset, pattern, [INPUTS.get(name) for name in inputs])


def allowed_types(schema, parameter):
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    return constraints.get(parameter.type_str, [parameter.type_str])


def probe_counts(probe, schema):
    for count in range(min(schema.max_input, 10) + 2):
        fits = schema.min_input <= count <= schema.max_input
        probe.add(["untyped"] * count, schema.min_output, r"has \d+ inputs?, but", not fits)
    for count in range(min(schema.max_output, 10) + 2):
        fits = schema.min_output <= count <= schema.max_output
        probe.add(["untyped"] * schema.min_input, count, r"has \d+ outputs?, but", not fits)


def probe_inputs(probe, schema):
    def add(changes, pattern, is_faulty):
        count = max(len(schema.inputs), max(changes) + 1)
        probe.add([changes.get(i, "untyped") for i in range(count)], schema.min_output, pattern, is_faulty)

    names = {text: name for name, text in INPUTS.items()}
    for index, parameter in enumerate(schema.inputs):
        allowed = allowed_types(schema, parameter)
        add({index: ""}, "lacks its input", parameter.option == Option.Single)
        for name, text in INPUTS.items():
            add({index: name}, f"cannot have .* '{name}' as", text not in allowed)
        # A variadic parameter is compared with itself too.
        later = [*schema.inputs[index + 1 :], *[parameter] * (parameter.option == Option.Variadic)]
        for other_index, other in enumerate(later, index + 1):
            second = [text for text in allowed_types(schema, other) if text != allowed[0]]
            tied = other.type_str == parameter.type_str and other.is_homogeneous and parameter.is_homogeneous
            if second:
                add({index: names[allowed[0]], other_index: names[second[0]]}, "needs one type", tied)


def probe_attributes(probe, schema, every_name):
    def add(attributes, pattern, is_faulty):
        probe.add(["untyped"] * schema.min_input, schema.min_output, pattern, is_faulty, attributes)

    for name in every_name - set(schema.attributes):
        add([helper.make_attribute(name, 1)], "has no attribute", schema.name != "LayerNormalization")
    for name, attribute in schema.attributes.items():
        add([], f"lacks the attribute '{name}'$", attribute.required)
        given = AttributeProto(name=name, type=int(attribute.type))
        add([given], "has no attribute|of type", False)
        add([AttributeProto(name=name, type=AttributeProto.GRAPHS)], "of type", True)
        if attribute.default_value.name:
            add([attribute.default_value], "not one of|must be at least", False)


@pytest.mark.parametrize(("domain", "name"), OPERATORS)
def test_signature_is_the_schema(domain, name):
    versions = [schema for schema in SCHEMAS if (schema.domain, schema.name) == (domain, name)]
    every_name = {"other", *(attribute for schema in versions for attribute in schema.attributes)}
    opsets = sorted({max(schema.since_version, OLDEST[domain]) for schema in versions})
    if opsets[0] > OLDEST[domain] and name not in EARLIER_IN_ONNXRUNTIME:
        probe = Probe(domain, name, opsets[0] - 1)
        probe.add([], 1, "is not in opset .* comes with opset", True)
        probe.verify()
    for opset in opsets:
        schema = onnx.defs.get_schema(name, opset, domain)
        probe = Probe(domain, name, opset)
        probe.add([], 1, "is not in opset", schema.deprecated)
        if not schema.deprecated:
            probe_counts(probe, schema)
            probe_inputs(probe, schema)
            probe_attributes(probe, schema, every_name)
        probe.verify()
