// The signatures of the value dependent operators. signature.h describes the text.
#include "infer/signatures/rows.h"

namespace slicewise::signatures {
namespace {

constexpr auto kRows = std::to_array<Row>({
    {"Compress", "9: input: T, condition: T1 -> output: T; T = basic; T1 = bool; with axis?: int; 28: T += bfloat16;"},
    {"ImageDecoder", "20: encoded_stream: T1 -> image: T2; T1 = uint8; T2 = uint8; with pixel_format?: string;"},
    {"NonMaxSuppression", R"(
      10: boxes: float32, scores: float32, max_output_boxes_per_class?: int64, iou_threshold?: float32,
            score_threshold?: float32 -> selected_indices: int64; with center_point_box?: 0|1;)"},
    {"NonZero", "9: X: T -> Y: int64; T = basic; 13: T += bfloat16;"},
    {"StringNormalizer", R"(
      10: X: string -> Y: string;
          with case_change_action?: LOWER|UPPER|NONE, is_case_sensitive?: int, locale?: string, stopwords?: strings;)"},
    {"StringSplit", R"(
      20: X: T1 -> Y: T2, Z: T3; T1 = string; T2 = string; T3 = int64; with delimiter?: string, maxsplit?: int;)"},
    {"TfIdfVectorizer", R"(
       9: X: T -> Y: T1; T = int32 int64 string; T1 = float32;
          with max_gram_length: int, max_skip_count: int, min_gram_length: int >= 1, mode: TF|IDF|TFIDF,
            ngram_counts: ints, ngram_indexes: ints, pool_int64s?: ints, pool_strings?: strings, weights?: floats;)"},
    {"Unique", R"(
      11: X: T -> Y: T, indices?: int64, inverse_indices?: int64, counts?: int64; T = basic;
          with axis?: int, sorted?: int;
      28: T += bfloat16;)"},
});

}  // namespace

Rows value_dependent_rows() { return kRows; }

}  // namespace slicewise::signatures
