"""What `check` proves, refutes and leaves undecided."""

import json

import numpy as np
import onnx
import oracle
import pytest
import slicewise as sw
from files import run, write
from oracle import parse


def runs(model, **sizes):
    return not isinstance(oracle.observe_each(model, [sizes])[0], oracle.Failed)


def undecided(report):
    return json.loads(report.json())["undecided"]


BROKEN = """
conv_bias (float[n, 4, 4, 4] x) { y = Conv <group = 2> (x, "ones(4, 2, 3, 3)", "ones(3)") }
conv_transpose_bias (float[n, 4, 4] x) { y = ConvTranspose <group = 2> (x, "ones(4, 2, 3)", "ones(2)") }
conv_kernel_shape (float[n, 1, 4] x) { y = Conv <kernel_shape = [2]> (x, "ones(1, 1, 3)") }
conv_negative_pads (float[n, 1, 4] x) { y = Conv <pads = [-1, 1]> (x, "ones(1, 1, 3)") }
conv_both_paddings (float[n, 1, 4] x) { y = Conv <auto_pad = "VALID", pads = [0, 0]> (x, "ones(1, 1, 3)") }
conv_half_converted (float16[n, 1, 4] x) { y = Conv(x, "ones(1, 1, 3)") }
resize_both (float[n, 2] x) { y = Resize(x, "", "[1.0, 2.0]", "[2, 4]") }
norm_bias (float[n, 4, 2] x) { y = InstanceNormalization(x, "ones(4)", "ones(3)") }
layer_norm_scale (float[n, 4] x) { y = LayerNormalization(x, "ones(5)") }
lstm_bias (float[n, 1, 3] x) { y = LSTM <hidden_size = 2> (x, "ones(1, 8, 3)", "ones(1, 8, 2)", "ones(1, 8)") }
quantize_axis (float[n, 4] x) { y = QuantizeLinear(x, "ones(3)") }
later_operator @17 (float[n] x) { y = Gelu(x) }
earlier_attribute @18 (float[n] x) { y = ReduceMean <axes = [0]> (x) }
type_after_unknown_rank (float[n] x, int64[k] s, double[1] z) { r = Reshape(x, s) y = Add(r, z) }
type_in_a_branch_never_taken (float[n] x) { y = If("True") <then_branch = a () => (p) { p = Relu(x) },
    else_branch = b () => (q) { r = Relu(x) q = Add(r, "1") }> }
type_in_a_function (float[n] x) { y = local.f(x, "1") }
    <domain: "local", opset_import: ["": 21]> f (a, b) => (c) { c = Mul(a, b) }
"""


@pytest.mark.parametrize(("model", "options"), oracle.table(BROKEN))
def test_a_model_that_never_runs_has_a_fault(model, options):
    assert not runs(model, n=2, k=1)
    assert {fault.kind for fault in sw.check(model).faults} & {"invalid", "cannot-run"}


def test_operators_of_onnxruntime_in_the_default_domain_pass():
    model = parse(
        """g (float16[n, 4] x) => () { y = LayerNormalization(x, "ones(4)") z = SimplifiedLayerNormalization(y, y) }""",
        14,
    )
    actual = oracle.observe(model, {"x": np.ones((1, 4), np.float16)})
    assert sw.check(model)
    assert sw.analyze(model)["y"].dtype == actual["y"].dtype.name == "float32"


def test_a_missing_import_and_a_repeated_initializer_are_faults():
    model = parse('g (float[n] x) => () { a = Add(x, "1.0") y = com.microsoft.Gelu(a) }')
    model.graph.initializer.append(model.graph.initializer[0])
    del model.opset_import[1:]
    assert runs(model, n=2)
    assert [fault.message for fault in sw.check(model).faults] == [
        "more than one initializer is named '1.0'",
        "the model imports no opset of the domain 'com.microsoft'",
    ]


def test_an_unknown_operator_is_undecided_until_it_has_a_rule(tmp_path):
    path = write(tmp_path / "m.onnx", parse("g (float[n] x) => () { y = local.Mystery(x) }"))
    result = run("check", path)
    assert result.returncode == 1
    assert b"Undecided" in result.stdout
    assert b"No faults" not in result.stdout
    report = json.loads(run("check", path, "--json").stdout)
    assert (report["ok"], report["faults"], len(report["undecided"])) == (False, [], 1)
    assert run("check", path, "--rule", "local.Mystery(x[n]) -> [n]").returncode == 0


@pytest.mark.parametrize(
    ("node", "shape"),
    [
        ('Gemm(r, "ones(4, 5)")', [None, 5]),
        ('Conv(r, "ones(8, 3, 1, 1)")', [None, 8, None, None]),
        ('ConvTranspose(r, "ones(8, 3, 1)")', [None, 3, None]),
        ("MaxPool <kernel_shape = [2]> (r)", [None] * 3),
        ("DepthToSpace <blocksize = 2> (r)", [None] * 4),
        ('GRU <hidden_size = 2> (r, "ones(1, 6, 3)", "ones(1, 6, 2)")', [None, 1, None, 2]),
    ],
)
def test_a_rank_survives_an_input_without_one(node, shape):
    facts = sw.analyze(parse(f"g (float[n] x, int64[k] s) => () {{ r = Reshape(x, s) y = {node} }}"))
    assert facts["y"].dtype == "float32"
    assert [int(str(dim)) if str(dim).isdigit() else None for dim in facts["y"].shape] == shape


# Fails exactly when n * m is a multiple of the block.
RARE = """g (float[n, m] x) => () {{
    size = Size(x) left = Mod(size, "[{}]") flat = Reshape(x, "[-1]")
    rest = Slice(flat, "[0]", left) y = Gather(rest, "0") }}"""


@pytest.mark.parametrize(("block", "most"), [(3000, [5000, 1]), (1_000_003, [1, 2_000_000]), (211 * 223, [220, 230])])
def test_a_profile_is_violated_however_rare_the_size(block, most):
    model = parse(RARE.format(block))
    (fault,) = sw.check(model, min_shapes={"x": [1, 1]}, max_shapes={"x": most}).faults
    assert fault.sizes["n"] * fault.sizes["m"] % block == 0
    assert not runs(model, **fault.sizes)


@pytest.mark.parametrize(("block", "most"), [(3000, [2999, 1]), (101, [100, 100])])
def test_a_profile_is_proven(block, most):
    report = sw.check(parse(RARE.format(block)), min_shapes={"x": [1, 1]}, max_shapes={"x": most})
    assert (report.faults, undecided(report)) == ([], [])


def test_a_profile_that_leaves_out_a_size_is_undecided():
    model = parse("g (float[n, 2] x, float[m, 3] z) => () { t = Transpose(x) y = MatMul(t, z) }")
    report = sw.check(model, min_shapes={"x": [1, 2]}, max_shapes={"x": [4, 2]})
    assert not report.faults
    assert "does not give m" in undecided(report)[0]


def test_a_profile_counts_only_the_sizes_that_are_assumed():
    model = parse('g (float[n] x) => () { y = Reshape(x, "[-1, 8]") }')
    profile = {"min_shapes": {"x": [8]}, "max_shapes": {"x": [4096]}}
    assert sw.check(model, **profile).faults
    assert sw.check(model, assume="n % 16 == 0 or n == 8", **profile)


def decoder(mask_name, second_part):
    model = parse(f"""g (float[new, 4] x, float[past, 4] cache, float[total] mask)
        => (float[total, 4] keys, float[total, 4] values, float[total] gate) {{
        keys = Concat <axis = 0> (cache, x) values = Concat <axis = 0> (cache, {second_part}) gate = Relu(mask) }}""")
    for value in (model.graph.input[2], *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = mask_name
    onnx.checker.check_model(model, full_check=True)
    return model


@pytest.mark.parametrize("name", ["past + new", "past + 1", "total_sequence_length"])
def test_a_mask_may_share_its_name_with_the_new_cache(name):
    assert sw.check(decoder(name, "x"))
    assert [fault.kind for fault in sw.check(decoder(name, "cache")).faults] == ["stored-shape"]
