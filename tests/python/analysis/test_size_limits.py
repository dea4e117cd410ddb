"""Requirements that come from constant indices, tables and branches, against the sizes that onnxruntime runs.

See oracle.table for the form of a row. `ms.` is short for `com.microsoft.`.
"""

import itertools

import pytest
import slicewise as sw
from oracle import Failed, input_symbols, observe_each, table

INDICES = """
gather_few (float[n] x) { y = Gather(x, "[0, 4, -6, 2, 1, 3]") }
gather_many (float[n] x) { y = Gather(x, "[0] * 200 + [5]") }
gather_many_negative (float[2, n] x) { y = Gather <axis = 1> (x, "int32([-4] + [1] * 200)") }
gather_many_reshaped (float[n] x) {
    wide = Cast <to = 7> ("int32([1] * 199 + [3])") i = Reshape(wide, "[20, 10]") y = Gather(x, i) }
gather_elements (float[n, m] x) { y = GatherElements(x, "[[0, 1]] * 100 + [[4, 0]]") }
gather_nd (float[n, m] x) { y = GatherND(x, "[[5, 1], [0, -3]]") }
gather_nd_many (float[n, m] x) { y = GatherND(x, "[[0, 0]] * 100 + [[1, 4]]") }
gather_nd_batched (float[1, n, m] x) { y = GatherND <batch_dims = 1> (x, "[[2, -4]]") }
gather_nd_of_empty_slices (float[n, m] x) { y = GatherND(x, "[[3]]") }
scatter_elements (float[n, m] x) { y = ScatterElements(x, "[[4, 0]]", "ones(1, 2)") }
scatter_elements_many (float[n] x) { y = ScatterElements(x, "[0] * 200 + [-3]", "ones(201)") }
scatter_nd (float[n, m] x) { y = ScatterND(x, "[[3, 1], [0, -5]]", "ones(2)") }
scatter_nd_many (float[n, 2] x) { y = ScatterND(x, "[[0]] * 200 + [[2]]", "ones(201, 2)") }
"""

# Positions from `p` on, one for each of `s` tokens.
POSITIONS = """s = Size(new) p = Size(old) end = Add(p, s) row = Range(p, end, "1") positions = Unsqueeze(row, "[0]")"""

TABLES = """
rotary_offset (float[1, s, 4] x) { y = ms.RotaryEmbedding(x, "[2]", "ones(6, 2)", "ones(6, 2)") }
rotary_length (float[1, 2, s, 4] x, int64[1, s] i) { y = ms.RotaryEmbedding(x, i, "ones(5, 2)", "ones(5, 2)") }
rotary_packed (float[1, s, 4] x, int64[1, s] i) {
    y = ms.RotaryEmbedding <is_packed_batching = 1> (x, i, "ones(5, 2)", "ones(5, 2)") }
rotary_positions (float[1, s, 4] x, float[s] new, float[p] old) { POSITIONS
    y = ms.RotaryEmbedding(x, positions, "ones(6, 2)", "ones(6, 2)") }
multimodal_rotary (float[1, 1, s, 6] x, int64[3, 1, s] i) {
    y = ms.MRotaryEmbedding <mrope_section = [1, 1, 1]> (x, i, "ones(5, 3)", "ones(5, 3)") }
standard_rotary @23 (float[1, 1, s, 4] x, float[s] new, float[p] old) { POSITIONS
    y = RotaryEmbedding(x, "ones(6, 2)", "ones(6, 2)", positions) }
standard_rotary_by_token @23 (float[1, 1, s, 4] x) { y = RotaryEmbedding(x, "ones(1, 5, 2)", "ones(1, 5, 2)") }
group_query_rotary (float[1, 1, 16] x, float[1, 1, p, 16] past) {
    held = Shape <start = 2, end = 3> (past) last = Cast <to = 6> (held) total = Add(last, "int32(1)")
    y, keys, values = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1, do_rotary = 1>
        (x, x, x, past, past, last, total, "ones(5, 8)", "ones(5, 8)") }
sliding_cache (float[1, 1, 16] x, float[1, 1, p, 16] past) {
    y, keys, values = ms.GroupQueryAttention <num_heads = 1, kv_num_heads = 1, local_window_size = 4,
        sliding_window_cache = 1> (x, x, x, past, past, "int32([9])", "int32(10)") }
""".replace("POSITIONS", POSITIONS)

SIZES = range(8)


def runs(model, points):
    return [not isinstance(values, Failed) for values in observe_each(model, points)]


def all_points(model):
    symbols = input_symbols(model)
    return [dict(zip(symbols, sizes, strict=True)) for sizes in itertools.product(SIZES, repeat=len(symbols))]


def accepted(model, points):
    requirements = sw.analyze(model).requirements
    return [all(eval(requirement, dict(point)) for requirement in requirements) for point in points]


@pytest.mark.parametrize(("model", "_"), table((INDICES + TABLES).replace("= ms.", "= com.microsoft.")))
def test_requirements_are_the_sizes_that_run(model, _):
    points = all_points(model)
    ran = runs(model, points)
    assert any(ran)
    assert accepted(model, points) == ran


def branching(condition, then, otherwise):
    def branch(nodes):
        return f"branch () => (int64 count) {{ {nodes} count = Size(y) }}"

    text = f"""g (float[n] x, float[m] w, bool flag) {{ n = Size(x) is_long = Greater(n, "3") other = Not(flag)
        z = If <then_branch = {branch(then)}, else_branch = {branch(otherwise)}> ({condition}) }}"""
    return table(text)[0].values[0]


SAME_LENGTH = "y = MatMul(x, w)"
IN_TWOS = 'y = Reshape(x, "[-1, 2]")'
IN_THREES = 'y = Reshape(x, "[-1, 3]")'
BRANCHES = {
    "both_need_the_same": (SAME_LENGTH, "y = MatMul(w, x)"),
    "one_needs_more": ('y = Gather(x, "2")', 'y = Gather(x, "4")'),
    "different_multiples": (IN_TWOS, IN_THREES),
    "different_inputs": ('y = Gather(x, "2")', 'y = Gather(w, "4")'),
    "one_needs_nothing": (SAME_LENGTH, "y = Identity(x)"),
}


@pytest.mark.parametrize("name", BRANCHES)
def test_a_branch_that_sizes_choose_has_its_needs_required(name):
    model = branching("is_long", *BRANCHES[name])
    points = all_points(model)
    assert accepted(model, points) == runs(model, points)


@pytest.mark.parametrize("name", BRANCHES)
def test_sizes_must_suit_one_of_the_branches_that_a_value_chooses(name):
    models = [branching(condition, *BRANCHES[name]) for condition in ("flag", "other")]
    points = all_points(models[0])
    either = [any(ran) for ran in zip(*(runs(model, points) for model in models), strict=True)]
    assert accepted(models[0], points) == either
