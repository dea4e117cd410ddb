"""Shapes of If, Loop, Scan and local functions. check_shapes also judges every tensor inside their subgraphs.

See oracle.table for the form of a row.
"""

import numpy as np
import pytest
import slicewise
from oracle import check_shapes, claimed_dims, judge, load, observe, parse, run, subgraphs, table

IF = """
if_same_shapes (float[n, m] x, bool c) {
    y = If (c) <then_branch = t () => (p) { p = Relu(x) }, else_branch = e () => (q) { q = Neg(x) }> }
if_decided_by_constant (float[n, m] x) {
    y = If ("True") <then_branch = t () => (p) { p = Transpose(x) }, else_branch = e () => (q) { q = ReduceSum(x) }> }
if_decided_by_rank (float[n, m] x) { s = Shape(x) rank = Size(s) c = Equal(rank, "3")
    y = If (c) <then_branch = t () => (p) { p = Neg(x) }, else_branch = e () => (q) { q = Unsqueeze(x, "[0]") }> }
if_decided_by_bound (float[n] x) { n = Size(x) c = Less(n, "0")
    y = If (c) <then_branch = t () => (p) { p = Unsqueeze(x, "[0]") }, else_branch = e () => (q) { q = Neg(x) }> }
if_joined_on_size (float[n] x) { n = Size(x) c = Greater(n, "4")
    y = If (c) <then_branch = t () => (p) { p = Slice(x, "[0]", "[4]") },
        else_branch = e () => (q) { q = Tile(x, "[2]") }> }
if_joined_on_value inexact (float[n, k] x, float[m, k] z, bool c, bool d) {
    y = If (c) <then_branch = t () => (p) { p = Neg(x) }, else_branch = e () => (q) { q = Neg(z) }>
    w = If (d) <then_branch = t () => (p) { p = Neg(x) }, else_branch = e () => (q) { q = Neg(z) }> }
if_differing_ranks unranked (float[n, m] x) { m = Shape <start = 1> (x) c = Equal(m, "1")
    y = If (c) <then_branch = t () => (p) { p = Squeeze(x, "[1]") }, else_branch = e () => (q) { q = Neg(x) }>
    z = Relu(y) }
if_branch_must_fail (float[n, 3] x, bool c) { zeros = Slice(x, "[0]", "[0]", "[1]") columns = Shape(zeros)
    y = If (c) <then_branch = t () => (p) { w = ConstantOfShape(columns) v = Transpose(w) p = MatMul(x, v) },
        else_branch = e () => (q) { q = Neg(x) }> }
if_branch_must_fail_downstream inexact (float[n, 3] x, bool c) {
    y = If (c) <then_branch = t () => (p) { p = Concat <axis = 1> (x, x) }, else_branch = e () => (q) { q = Neg(x) }>
    z = MatMul(y, "ones(3, 2)") }
if_rank_must_fail_downstream unranked (float[n, m] x) { m = Shape <start = 1> (x) c = Equal(m, "1")
    y = If (c) <then_branch = t () => (p) { p = Squeeze(x, "[1]") }, else_branch = e () => (q) { q = Neg(x) }>
    z = Transpose <perm = [1, 0]> (y) }
if_equality_stays_inside (float[n, k] x, bool c) {
    y = If (c) <then_branch = t () => (p) { p = MatMul(x, "ones(4, 1)") },
        else_branch = e () => (q) { q = ReduceSum(x, "[1]") }>
    after = Neg(x) }
if_bound_stays_inside (float[n] x, bool c) {
    y = If (c) <then_branch = t () => (p) { p = Gather(x, "[5]") },
        else_branch = e () => (q) { head = Slice(x, "[0]", "[3]") q = ReduceSum(head) }>
    after = Slice(x, "[0]", "[3]") }
if_condition_stays_inside (float[n] x) { n = Size(x) c = Equal(n, "2")
    y = If (c) <then_branch = t () => (p) { p = Add(x, "ones(2)") }, else_branch = e () => (q) { q = Neg(x) }>
    after = Tile(x, "[2]") }
if_yields_a_shape (float[n, m] x) { s = Shape(x) size = Size(x) c = Less(size, "9")
    target = If (c) <then_branch = t () => (p) { p = Add(s, "1") }, else_branch = e () => (q) { q = Identity(s) }>
    y = ConstantOfShape(target) }
if_nested (float[n] x) { n = Size(x) small = Less(n, "6") odd = Mod(n, "2") c = Equal(odd, "1")
    y, z = If (small) <else_branch = e () => (q, r) { q = Neg(x) r = Abs(x) }, then_branch = t () => (p, o) {
        p = If (c) <then_branch = tt () => (u) { u = Pad(x, "[0, 1]") }, else_branch = te () => (v) { v = Neg(x) }>
        o = Tile(p, "[2]") }> }
if_value_dependent_inside inexact (float[n] x, float[n] z, bool c) { outside = NonZero(x)
    y = If (c) <then_branch = t () => (p) { p = NonZero(x) }, else_branch = e () => (q) { q = NonZero(z) }> }
"""

LOOP = """
loop_invariant_state (float[n, m] x, int64 trips) {
    y = Loop (trips, "", x) <body = b (COUNTERS, s) => (go, next) {
        t = Transpose(s) u = MatMul(s, t) next = MatMul(u, x) }> }
loop_growing_state inexact (float[n, m] x, float[k] z) { k = Size(z)
    y = Loop (k, "", x) <body = b (COUNTERS, s) => (go, next) { next = Concat <axis = 0> (s, x) }> }
loop_doubling_state inexact (float[n] x, int64 trips) {
    y = Loop (trips, "", x) <body = b (COUNTERS, s) => (go, next) { next = Tile(s, "[2]") }> }
loop_shrinking_state inexact (float[n] x) {
    y = Loop ("4", "", x) <body = b (COUNTERS, s) => (go, next) { next = Slice(s, "[1]", "[MAX]") }> }
loop_state_changes_once inexact (float[n] x, float[m] z, int64 trips) {
    y = Loop (trips, "", x) <body = b (COUNTERS, s) => (go, next) { seen = Neg(s) next = Neg(z) }> }
loop_change_reaches_state_late inexact (float[n] x) { p, q, r = Loop ("4", "", x, x, x)
    <body = b (COUNTERS, s, t, u) => (go, d, e, f) { d = Neg(t) e = Neg(u) f = Pad(u, "[0, 1]") }> }
loop_swaps_dims inexact (float[n, m] x, int64 trips) {
    y = Loop (trips, "", x) <body = b (COUNTERS, s) => (go, next) { next = Transpose(s) }> }
loop_growing_rank unranked (float[n] x, int64 trips) {
    y = Loop (trips, "", x) <body = b (COUNTERS, s) => (go, next) { next = Unsqueeze(s, "[0]") }> }
loop_carries_a_size inexact (float[n] x) { n = Shape(x)
    last = Loop ("3", "", n) <body = b (COUNTERS, s) => (go, next) { inner = ConstantOfShape(s) next = Add(s, "1") }>
    y = ConstantOfShape(last) }
loop_size_follows_iteration inexact (float[n] x) { y = Loop ("3", "", x) <body = b (COUNTERS, s) => (go, next) {
    end = Unsqueeze(i, "[0]") head = Slice(x, "[0]", end) counted = Range("0", i, "1") next = Neg(s) }> }
loop_value_dependent_inside inexact (float[n] x) {
    y = Loop ("3", "", x) <body = b (COUNTERS, s) => (go, next) { found = NonZero(s) next = Sub(s, "1.0") }> }
loop_stacks_outputs (float[n, m] x, float[k] z) { k = Size(z) trips = Add(k, "1")
    y = Loop (trips, "") <body = b (COUNTERS) => (go, row) { row = Transpose(x) }> }
loop_may_stack_nothing inexact (float[n, 3] x) { n = Shape <end = 1> (x) trips = Squeeze(n)
    y = Loop (trips, "") <body = b (COUNTERS) => (go, float[?, 3] row) { row = Neg(x) }> }
loop_negative_trip_count inexact (float[n] x) { n = Size(x) trips = Sub(n, "3")
    y = Loop (trips, "") <body = b (COUNTERS) => (go, int64 row) { row = Identity(i) }> }
loop_zero_iterations inexact (float[n] x) {
    y = Loop ("0", "", x) <body = b (COUNTERS, s) => (go, next) { next = Pad(s, "[1, 1]") }> }
loop_facts_stay_inside (float[n, k] x, int64 trips) {
    y = Loop (trips, "", x) <body = b (COUNTERS, s) => (go, next) { p = MatMul(x, "ones(4, 1)") next = Neg(s) }>
    after = Neg(x) }
loop_may_not_start inexact (float[n] x, bool c) { y, rows = Loop ("3", c, x)
    <body = b (COUNTERS, s) => (go, next, int64 row) { next = Pad(s, "[0, 1]") row = Identity(i) }> }
loop_exits_early inexact (float[n] x, int64 stop) { y, rows = Loop ("5", "True", x)
    <body = b (COUNTERS, s) => (more, next, row) { more = Less(i, stop) next = Pad(s, "[0, 1]") row = Neg(x) }> }
loop_without_trip_count inexact (float[n] x) { y = Loop ("", "True", x)
    <body = b (COUNTERS, s) => (more, next) { next = Pad(s, "[0, 2]") size = Size(next) more = Less(size, "7") }> }
loop_nested inexact (float[n] x) { y = Loop ("3", "", x) <body = b (COUNTERS, s) => (go, next) {
    next = Loop (i, "", s) <body = c (int64 j, bool on, t) => (on, grown) { grown = Concat <axis = 0> (t, x) }> }> }
loop_branches_on_iteration inexact (float[n] x) { y = Loop ("3", "", x) <body = b (COUNTERS, s) => (go, next) {
    first = Equal(i, "0") next = If (first) <then_branch = t () => (p) { p = Neg(s) },
        else_branch = e () => (q) { q = Pad(s, "[1, 0]") }> }> }
loop_fills_a_sequence inexact (float[n] x) { empty = SequenceEmpty() full = Loop ("3", "", empty)
    <body = b (COUNTERS, s) => (go, next) { row = Neg(x) next = SequenceInsert(s, row) }>
    y = ConcatFromSequence <axis = 0, new_axis = 1> (full) }
""".replace("COUNTERS", "int64 i, bool go")

SCAN = """
scan_state_and_output (float[t, n] x, float[n] start) { last, rows = Scan (start, x) <num_scan_inputs = 1,
    body = b (s, row) => (next, out) { next = Add(s, row) out = Tile(next, "[2]") }> }
scan_axes (float[n, t, m] x) { y = Scan (x) <num_scan_inputs = 1, scan_input_axes = [-2], scan_output_axes = [-1],
    scan_input_directions = [1], body = b (row) => (out) { out = Transpose(row) }> }
scan_two_inputs @11 (float[t, n] x, float[u, m] z) {
    y = Scan (x, z) <num_scan_inputs = 2, body = b (p, q) => (out) { out = Concat <axis = 0> (p, q) }> }
scan_reads_outer_scope (float[t, k] x, float[k, m] w) { m = Shape <start = 1> (w) half = Div(m, "2")
    y = Scan (x) <num_scan_inputs = 1, body = b (row) => (out) { p = MatMul(row, w) out = Slice(p, "[0]", half) }> }
scan_value_dependent_inside inexact (float[t, n] x) {
    y = Scan (x) <num_scan_inputs = 1, body = b (row) => (out) { found = NonZero(row) out = Size(found) }> }
scan_state_broadcasts inexact (float[t, a, b, c] x, float[d, e, f] start) {
    last = Scan (start, x) <num_scan_inputs = 1, body = b (s, row) => (next) { u = Mul(s, row) next = Add(u, row) }> }
scan_batched @8 (float[b, t, n] x, float[b, n] start) { last, rows = Scan ("", start, x) <num_scan_inputs = 1,
    body = b (float[?] s, float[?] row) => (next, out) { next = Add(s, row) out = Neg(row) }> }
"""

FUNCTIONS = """
function_at_different_shapes (float[n] x, float[m, k] z) { p = local.Twice(x) q = local.Twice(z) r = local.Twice(p) }
    Twice (v) => (w) { w = Concat <axis = 0> (v, v) }
function_attribute_reference (float[n, m] x) { p = local.Join <along = 0> (x) q = local.Join <along = 1> (x) }
    Join <along> (v) => (w) { w = Concat <axis: int = @along> (v, v) }
function_attribute_default (float[n, m, k] x) { p = local.Flat(x) q = local.Flat <at = 0> (x) }
    Flat <at: int = 2> (v) => (w) { w = Flatten <axis: int = @at> (v) }
function_attribute_left_out (float[n, m, k] x) { p = local.Flat(x) q = local.Flat <at = 2> (x) }
    Flat <at> (v) => (w) { w = Flatten <axis: int = @at> (v) }
function_forwards_attribute (float[n, m] x) {
    p = local.Outer <times = [2, 1]> (x) q = local.Outer <times = [1, 3]> (p) }
    Outer <times> (v) => (w) { t = Transpose(v) w = local.Inner <repeats: ints = @times> (t) }
    Inner <repeats> (v) => (w) { r = Constant <value_ints: ints = @repeats> () w = Tile(v, r) }
function_passes_sizes (float[n, m] x) { s = local.Grown(x) y = ConstantOfShape(s) }
    Grown (v) => (w) { s = Shape(v) w = Add(s, s) }
function_input_left_out (float[n, m] x) { p = local.Cut(x, "[1]", "[3]") q = local.Cut(x, "[1]", "[3]", "[1]") }
    Cut (v, start, end, axes) => (w) { w = Slice(v, start, end, axes) }
function_value_dependent inexact (float[n] x, float[n] z) { p = local.Find(x) q = local.Find(z) }
    Find (v) => (w) { w = NonZero(v) }
function_with_branches (float[n, m] x, bool c) {
    p = local.Either <along = 0> (x, c) q = local.Either <along = 1> (p, c) }
    Either <along> (v, c) => (w) { w = If (c) <then_branch = t () => (p) { p = Concat <axis: int = @along> (v, v) },
        else_branch = e () => (q) { u = Neg(v) q = Concat <axis: int = @along> (u, v) }> }
"""


@pytest.mark.parametrize(("model", "options"), table(IF + LOOP + SCAN + FUNCTIONS))
def test_control_flow(model, options):
    check_shapes(model, **options)


def growing_loop(state="s", result="next", output="y"):
    return parse(f"""grow (float[n, m] x) => ({output}) {{ y = Loop ("3", "", x)
        <body = b (int64 i, bool go, {state}) => (bool go, {result}) {{ next = Pad(s, "[0, 0, 1, 0]") }}> }}""")


def test_only_the_dim_that_changes_between_iterations_is_nameless():
    [body] = subgraphs(check_shapes(growing_loop(), exact=False).graph.node[0])
    assert claimed_dims(body.output[1].type) == [None, "m"]


@pytest.mark.parametrize(("rows", "is_wrong"), [("?", False), ("n", True), ("made_up", True), ("2", True)])
def test_the_oracle_sees_every_iteration(rows, is_wrong):
    claims = growing_loop(f"float[{rows}, m] s", "float[?, m] next", 'float["n + 3", m] y')
    assert bool(judge(growing_loop(), claims, [{"n": 2, "m": 3}]).mistake) == is_wrong


HIDDEN_SIZES = "s = Shape(x) t = Max(s, s) v = Reshape(x, t) r = Relu(v)"
HIDDEN_RANK = 's = Shape(x) e = Size(s) f = Unsqueeze(e, "[0]") t = Slice(s, "[0]", f) v = Reshape(x, t) r = Relu(v)'


@pytest.mark.parametrize("job", [slicewise.infer, slicewise.simplify])
@pytest.mark.parametrize("condition", ['z = Shape(r) d = Gather(z, "1") c = Equal(d, "1")', "c = Identity(given)"])
@pytest.mark.parametrize(("source", "axis"), [(HIDDEN_SIZES, 1), (HIDDEN_RANK, 2)])
def test_a_branch_that_must_fail_does_not_stop_the_model_from_loading(job, condition, source, axis):
    model = parse(f"""squeeze (float[n, 8] x, bool given) => (y) {{ {source} {condition} y = If (c)
        <then_branch = t () => (p) {{ p = Squeeze(r, "[{axis}]") }}, else_branch = e () => (q) {{ q = Neg(r) }}> }}""")
    inputs = {"x": np.ones((3, 8), np.float32), "given": np.array(False)}
    assert np.array_equal(run(load(job(model), expose=False), inputs)["y"], observe(model, inputs)["y"])
    assert [str(dim) for dim in claimed_dims(job(model).graph.output[0].type)] == ["n", "8"]
