"""The model functions take their arguments as Python programs hold them."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import slicewise as sw

ATTENTION = Path(__file__).parents[3] / "examples/attention.onnx"
CUSTOM = onnx.parser.parse_model(
    '<ir_version: 10, opset_import: ["": 18, "acme": 1]> g (float[n] x) => (float[] y) { y = acme.Twice (x) }'
)


@pytest.mark.parametrize("integer", [np.int64, np.uint8, np.array])
def test_numpy_integers_are_sizes(integer):
    facts = sw.analyze(ATTENTION, set={"past": integer(3)}, input_shapes={"x": [integer(1), "s", integer(8)]})
    assert facts["present"].shape == (1, "s + 3", 8)
    assert facts.nearest_sizes(s=integer(70)) == [{"s": 61}]
    assert facts.requirements[0].holds(s=integer(61))
    n = sw.Dim("n")
    assert (n + integer(2), integer(2) * n, sw.Dim(integer(2))) == ("n + 2", "2*n", 2)
    assert sw.maximum(n, integer(2)).evaluate(n=integer(1)) == 2
    assert sw.Slice.from_onnx([integer(1)], np.array([4])).shape([integer(9)]) == (3,)


@pytest.mark.parametrize("size", [np.True_, np.float32(2), np.array(2.5), 2.5], ids=repr)
def test_other_scalars_are_no_sizes(size):
    for call in [
        lambda: sw.analyze(ATTENTION, set={"past": size}),
        lambda: sw.analyze(ATTENTION, input_shapes={"x": [1, size, 8]}),
        lambda: sw.analyze(ATTENTION).nearest_sizes(past=size),
        lambda: sw.Dim("n").evaluate(n=size),
        lambda: sw.Slice(":").shape([size]),
    ]:
        with pytest.raises(TypeError, match="integer"):
            call()


def test_a_rule_may_answer_with_an_array():
    assert sw.analyze(CUSTOM, rules={"acme.Twice": lambda call: np.array([2, 3])})["y"].shape == (2, 3)


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("infer", "input_shape", "input_shapes"),
        ("analyze", "nonempty", "non_empty"),
        ("simplify", "skips", "skip"),
        ("check", "max_shape", "max_shapes"),
        ("verify", "optimisation", "optimization"),
    ],
)
def test_a_wrong_keyword_names_the_nearest(name, wrong, right):
    models = [ATTENTION] * (2 if name == "verify" else 1)
    with pytest.raises(TypeError, match=rf"^{name}\(\) .* '{wrong}'; did you mean '{right}'"):
        getattr(sw, name)(*models, **{wrong: ()})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_rule_file_as_editors_save_it(encoding, tmp_path):
    path = tmp_path / "rules.txt"
    path.write_bytes("# durée\r\nacme.Twice(x[n]) -> [2*n]\r\n".encode(encoding))
    assert sw.analyze(CUSTOM, rules=path)["y"].shape == sw.analyze(CUSTOM, rules=[path])["y"].shape == ("2*n",)


def test_a_bad_rule_file(tmp_path):
    path = tmp_path / "rules.txt"
    with pytest.raises(sw.InputError, match="cannot read"):
        sw.analyze(CUSTOM, rules=path)
    path.write_bytes("durée(x[n]) ->".encode("cp1252"))
    with pytest.raises(sw.InputError):
        sw.analyze(CUSTOM, rules=path)


def test_check_reports_the_requirements():
    report = sw.check(ATTENTION)
    assert (bool(report), report.faults, report.undecided) == (True, [], [])
    assert [(each, each.node) for each in report.requirements] == [("past + sequence <= 64", "Add 'add_positions'")]
    assert not sw.check(ATTENTION, set={"past": 60, "sequence": 5})


def test_references_to_external_data_are_kept(tmp_path):
    onnx.save(onnx.load(ATTENTION), tmp_path / "a.onnx", save_as_external_data=True)
    unloaded = onnx.load(tmp_path / "a.onnx", load_external_data=False)
    for result in [sw.infer(unloaded), sw.simplify(unloaded)]:
        assert any(tensor.external_data for tensor in result.graph.initializer)
        onnx.load_external_data_for_model(result, str(tmp_path))
        assert sw.verify(ATTENTION, result, optimization="none")
    with pytest.raises(sw.InputError, match="external"):
        sw.infer(unloaded, tmp_path / "b.onnx")


def test_dims_may_be_assumed_non_empty():
    assert sw.analyze(ATTENTION, non_empty=True)["others"].shape[1] == "past + sequence - 2"
    facts = sw.analyze(ATTENTION, may_be_empty="past")
    assert facts["earlier"].shape[1] == "past + sequence - 1"
    assert facts["others"].shape[1] == "max(past + sequence - 2, 0)"
