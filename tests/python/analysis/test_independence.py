"""What `check` says of a batch."""

import json

import pytest
import slicewise as sw
from files import run, write
from oracle import parse


def check(inputs, nodes, **options):
    return sw.check(parse(f"g ({inputs}) => () {{ {nodes} }}"), independent={"x": 0}, **options)


@pytest.mark.parametrize("batch", ["3", "n"])
def test_items_that_stay_apart(batch):
    report = check(f"float[{batch}, 4, 2] x", 'a = Reshape(x, "[-1, 2]") y = Softmax(a)')
    assert report
    assert report.independent == ["x:0"]


@pytest.mark.parametrize("batch", ["3", "n"])
@pytest.mark.parametrize("node", ["Softmax <axis = 0> (x)", 'ReduceMean(x, "[0]")', "Gemm <transB = 1> (x, x)"])
def test_the_node_that_mixes_is_named(batch, node):
    report = check(f"float[{batch}, 4] x", f"[mixer] y = {node}")
    assert [(fault.kind, "'mixer'" in fault.message) for fault in report.faults] == [("mixes-items", True)]
    assert report.independent == []


def test_inputs_with_the_same_symbol_follow():
    assert check("float[n, 4] x, float[4, n] z", "t = Transpose(z) y = Add(x, t)").independent == ["x:0", "z:1"]


@pytest.mark.parametrize(
    ("inputs", "nodes", "words"),
    [
        ("float[1, 4] x", "y = Softmax <axis = 0> (x)", "a fixed batch of 1 shows nothing"),
        ("float[n, n] x", "y = Relu(x)", "on two axes"),
        ("float[3, 4] x, float[3, 4] z", "y = Add(x, z)", "'z' may differ from item to item"),
        ("float[n] x", "s = Shape(x) f = Cast <to = 1> (s) y = Div(x, f)", "how many items"),
    ],
)
def test_undecided_is_no_success(inputs, nodes, words):
    report = check(inputs, nodes)
    assert not report
    assert (report.faults, report.independent) == ([], [])
    assert words in report.undecided[0]


def test_an_axis_that_does_not_exist():
    with pytest.raises(sw.InputError, match="no axis 0"):
        check("float x", "y = Relu(x)")


def test_a_dim_that_is_only_declared_free_is_a_warning(tmp_path):
    path = tmp_path / "traced.onnx"
    write(path, parse('g (float[n, 4] x) => () { y = Reshape(x, "[1, 2, 2]") }'))
    done = run("check", path, "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout)["warnings"] == [
        "'n' is declared free, but the graph accepts only 1; `slicewise make-dynamic` can free it"
    ]
    assert sw.check(sw.make_dynamic(path)).warnings == []


def test_a_dim_that_the_caller_fixes_is_no_warning():
    model = parse("g (float[n, 4] x) => () { y = Relu(x) }")
    assert sw.check(model, set="n=1").warnings == sw.check(model, assume="n == 1").warnings == []
