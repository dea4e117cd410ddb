"""Each fusion fires where it should, and changes no result on the graphs that it almost applies to."""

import numpy as np
import onnx
import oracle
import pytest
import slicewise as sw
from changed_results import examine_near_miss, find_difference, results
from files import run, write
from fusions import CONV, FUSIONS, IMAGE, STATISTICS, Fusion, model_of

each_fusion = pytest.mark.parametrize("fusion", FUSIONS, ids=[fusion.rewrite for fusion in FUSIONS])


def operators(model):
    return " ".join(node.op_type for node in model.graph.node if node.op_type != "Constant")


def points_of(model):
    return [dict.fromkeys(oracle.input_symbols(model), size) for size in (3, 0, 1, 2)]


@each_fusion
def test_fusion(fusion, tmp_path):
    model = model_of(fusion)
    assert fusion.rewrite in sw.simplify(model, tmp_path / "out.onnx").rewrites
    result = onnx.load(tmp_path / "out.onnx")
    assert operators(result) == fusion.left
    assert not find_difference(model, result, points_of(model))
    assert fusion.rewrite not in sw.simplify(model, tmp_path / "out.onnx", skip=fusion.rewrite).rewrites


@each_fusion
def test_exact_changes_no_bit(fusion):
    model = model_of(fusion)
    [before], [after] = (results(each, points_of(model)[:1]) for each in (model, sw.simplify(model, exact=True)))
    assert all(before[name].tobytes() == after[name].tobytes() for name in before)


@pytest.mark.parametrize("seed", range(2 * len(FUSIONS)))
def test_near_miss(seed):
    mistake, _ = examine_near_miss(seed)
    assert not mistake, mistake


@pytest.mark.parametrize(
    "nodes",
    [
        'a = Mul (x, "0.1")  b = Mul (a, "10.0")  y = Floor (b)',
        'a = Div (x, "3.0")  b = Mul (a, "3.0")  y = Cast <to = 7> (b)',
        'a = Add (x, "0.0")  y = Div ("1.0", a)',
        # The sum is there to round, and the product to overflow.
        'a = Add (x, "12582912.0")  y = Sub (a, "12582912.0")',
        'a = Mul (x, "1e30")  y = Mul (a, "1e-30")',
    ],
)
def test_arithmetic_whose_rounding_matters_stays(nodes):
    model = oracle.parse(f"g (float[n] x) => () {{ {nodes} }}")
    assert operators(sw.simplify(model)) == operators(model)


def test_grouped_heads_accept_no_new_count_of_query_heads():
    [fusion] = (each for each in FUSIONS if each.rewrite == "grouped-heads")
    model = model_of(fusion._replace(inputs=fusion.inputs.replace("[2, 4, 3, 8] q", "[2, heads, 3, 8] q")))
    assert sw.analyze(sw.simplify(model)).requirements == sw.analyze(model).requirements != []


def test_external_weights_are_fused(tmp_path):
    model = oracle.parse(
        f'g ({IMAGE}) => () {{ c = Conv (x, "noise(1, 4, 4, 5, 5)")  y = BatchNormalization (c, {STATISTICS}) }}'
    )
    saved = onnx.ModelProto()
    saved.CopyFrom(model)
    onnx.save(saved, tmp_path / "in.onnx", save_as_external_data=True, location="in.data", size_threshold=0)
    sw.simplify(tmp_path / "in.onnx", tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    assert operators(result) == "Conv"
    assert not find_difference(model, result, points_of(model))


def test_explain_gives_each_verdict(tmp_path):
    nodes = CONV + f"y = BatchNormalization (c, {STATISTICS})"
    path = write(tmp_path / "in.onnx", model_of(Fusion("", "", IMAGE, nodes + "  z = Relu (c)")))
    assert "another node reads a value" in run("simplify", path, "--explain", "y", text=True).stdout
    report = sw.simplify(model_of(Fusion("", "", IMAGE, nodes)), tmp_path / "out.onnx", explain="y")
    assert [verdict.rewrite for verdict in report.verdicts if verdict.applied] == ["scale-into-producer"]
    with pytest.raises(sw.InputError, match="no node 'absent'"):
        sw.simplify(path, explain="absent")


def test_numbers_may_be_numpy_scalars():
    model = model_of(FUSIONS[0])
    assert sw.simplify(model, fold_limit=np.int32(100), exact=np.True_) == sw.simplify(model, exact=True)
    with pytest.raises(sw.InputError, match="fold_limit cannot be -1"):
        sw.simplify(model, fold_limit=-1)
