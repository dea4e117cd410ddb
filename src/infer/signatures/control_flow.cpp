// The signatures of the control flow operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"If", R"(
       7: cond: B -> outputs+: any V; V = basic; B = bool; with else_branch: graph, then_branch: graph;
      13: V += seq/basic;
      16: V += bfloat16 seq/bfloat16 optional/basic optional/bfloat16 optional/seq/basic optional/seq/bfloat16;
      19: V += float8s seq/float8s optional/float8s;
      21: V += int4s seq/int4s optional/int4s;
      23: V += float4e2m1 seq/float4e2m1 optional/float4e2m1;
      24: V += float8e8m0 seq/float8e8m0 optional/float8e8m0;
      25: V += int2s seq/int2s optional/int2s;)"},
    {"Loop", R"(
       7: M?: I, cond?: B, v_initial+: any V -> v_final_and_scan_outputs+: any V; V = basic; I = int64; B = bool;
          with body: graph;
      11: M?: I, cond?: B, v_initial*: any V -> v_final_and_scan_outputs+: any V;
      13: V += seq/basic;
      16: V += bfloat16 seq/bfloat16 optional/basic optional/bfloat16 optional/seq/basic optional/seq/bfloat16;
      19: V += float8s seq/float8s optional/float8s;
      21: V += int4s seq/int4s optional/int4s;
      23: V += float4e2m1 seq/float4e2m1 optional/float4e2m1;
      24: V += float8e8m0 seq/float8e8m0 optional/float8e8m0;
      25: V += int2s seq/int2s optional/int2s;)"},
    {"Scan", R"(
       8: sequence_lens?: I, initial_state_and_scan_inputs+: any V -> final_state_and_scan_outputs+: any V;
          I = int64; V = basic; with body: graph, directions?: ints, num_scan_inputs: int;
       9: initial_state_and_scan_inputs+: any V -> final_state_and_scan_outputs+: any V;
          with scan_input_axes?: ints, scan_input_directions?: ints, scan_output_axes?: ints,
            scan_output_directions?: ints; without directions;
      16: V += bfloat16;
      19: V += float8s;
      21: V += int4s;
      23: V += float4e2m1;
      24: V += float8e8m0;
      25: V += int2s;)"},
});

}  // namespace

Rows control_flow_rows() { return kRows; }

}  // namespace slicewise::signatures
