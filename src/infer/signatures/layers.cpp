// The signatures of the layer operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"Attention", R"(
      23: Q: T1, K: T1, V: T2, attn_mask?: U, past_key?: T1, past_value?: T2 -> Y: T1, present_key?: T1,
            present_value?: T2, qk_matmul_output?: T1; T1 = floats bfloat16; T2 = floats bfloat16;
          U = numbers bfloat16 bool;
          with is_causal?: int, kv_num_heads?: int, q_num_heads?: int, qk_matmul_output_mode?: int, scale?: float,
            softcap?: float, softmax_precision?: int;
      24: Q: T1, K: T1, V: T2, attn_mask?: U, past_key?: T1, past_value?: T2, nonpad_kv_seqlen?: int64 -> Y: T1,
            present_key?: T1, present_value?: T2, qk_matmul_output?: T1;
      25: with left_window_size?: int, right_window_size?: int;)"},
    {"BatchNormalization", R"(
       7: X: T, scale: T, B: T, mean: T, var: T -> Y: T, mean?: T, var?: T, saved_mean?: T, saved_var?: T;
          T = floats; with epsilon?: float, momentum?: float, spatial?: int;
       9: without spatial;
      14: X: T, scale: T, B: T, input_mean: U, input_var: U -> Y: T, running_mean?: U, running_var?: U;
          T += bfloat16; U = floats bfloat16; with training_mode?: int;
      15: X: T, scale: T1, B: T1, input_mean: T2, input_var: T2 -> Y: T, running_mean?: T2, running_var?: T2;
          T1 = floats bfloat16; T2 = floats bfloat16;)"},
    {"GRU", R"(
       7: X: T, W: T, R: T, B?: T, sequence_lens?: T1, initial_h?: T -> Y?: T, Y_h?: T; T = floats; T1 = int32;
          with activation_alpha?: floats, activation_beta?: floats, activations?: strings, clip?: float,
            direction?: forward|reverse|bidirectional, hidden_size?: int >= 1, linear_before_reset?: int;
      14: with layout?: int;
      22: T += bfloat16;)"},
    {"GroupNormalization", R"(
      18: removed;
      21: X: T, scale: T, bias: T -> Y: T; T = floats bfloat16;
          with epsilon?: float, num_groups: int, stash_type?: int;)"},
    {"InstanceNormalization", R"(
       7: input: T, scale: T, B: T -> output: T; T = floats; with epsilon?: float;
      22: T += bfloat16;)"},
    {"LRN", R"(
       7: X: T -> Y: T; T = floats; with alpha?: float, beta?: float, bias?: float, size: int >= 1;
      13: T += bfloat16;)"},
    {"LSTM", R"(
       7: X: T, W: T, R: T, B?: T, sequence_lens?: T1, initial_h?: T, initial_c?: T, P?: T -> Y?: T, Y_h?: T,
            Y_c?: T; T = floats; T1 = int32;
          with activation_alpha?: floats, activation_beta?: floats, activations?: strings, clip?: float,
            direction?: forward|reverse|bidirectional, hidden_size?: int >= 1, input_forget?: int;
      14: with layout?: int;
      22: T += bfloat16;)"},
    {"LayerNormalization", R"(
       7: X: T, Scale: V, B?: V -> Y: V, Mean?: U, InvStdDev?: U; T = floats bfloat16; U = float32 float64;
          V = floats bfloat16; with axis?: int, epsilon?: float, stash_type?: int, ...;
      17: X: T, Scale: T, B?: T -> Y: T, Mean?: U, InvStdDev?: U; U = bfloat16 float32;)"},
    {"LinearAttention", R"(
      27: query: T, key: T, value: T, past_state?: S, decay?: T, beta?: T -> output: T, present_state: S;
          T = bfloat16 float16 float32; S = bfloat16 float16 float32;
          with chunk_size?: int, kv_num_heads: int, q_num_heads: int, scale?: float, update_rule?: string;
      29: query: T, key: T, value: T, past_state?: S, decay?: T, beta?: T -> output: T, present_state: S,
            states?: S; with v_num_heads?: int;)"},
    {"MeanVarianceNormalization", R"(
       7: input: T -> output: T; T = floats; with across_channels?: int, normalize_variance?: int;
       9: X: T -> Y: T; with axes?: ints; without across_channels, normalize_variance;
      13: T += bfloat16;
      29: with epsilon?: float;)"},
    {"RMSNormalization", R"(
      23: X: T, scale: V -> Y: V; T = floats bfloat16; V = floats bfloat16;
          with axis?: int, epsilon?: float, stash_type?: int;)"},
    {"RNN", R"(
       7: X: T, W: T, R: T, B?: T, sequence_lens?: T1, initial_h?: T -> Y?: T, Y_h?: T; T = floats; T1 = int32;
          with activation_alpha?: floats, activation_beta?: floats, activations?: strings, clip?: float,
            direction?: forward|reverse|bidirectional, hidden_size?: int >= 1;
      14: with layout?: int;
      22: T += bfloat16;)"},
    {"RotaryEmbedding", R"(
      23: X: T, cos_cache: T, sin_cache: T, position_ids?: M -> Y: T; T = bfloat16 float16 float32; M = int64;
          with interleaved?: int, num_heads?: int, rotary_embedding_dim?: int;)"},
    {"SimplifiedLayerNormalization", R"(
       7: X: T, scale: V -> Y: V, inv_std_var?: U; T = floats bfloat16; U = float32 float64; V = floats bfloat16;
          with axis?: int, epsilon?: float, stash_type?: int, ...;)"},
});

}  // namespace

Rows layer_rows() { return kRows; }

}  // namespace slicewise::signatures
