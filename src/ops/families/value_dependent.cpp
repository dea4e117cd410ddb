// Operators whose output size depends on the values of their inputs.
#include "ops/families/rules.h"

namespace slicewise::rules {
namespace {

// Nodes that count the true elements of one tensor share a symbol.
Dim count_nonzero(Op& op, std::size_t i) {
  const Tensor& tensor = op.input(i);
  if (tensor.has_integers() && as_constants(tensor.values))
    return tensor.values.size() - std::ranges::count(tensor.values, Dim(0));
  return op.value_dependent(0, tensor.ranked ? product(tensor.shape) : Dim::unknown(), op.node.inputs[i],
                            kNonzeroCount);
}

void infer_nonzero(Op& op) {
  op.output(0).dtype = DType::Int64;
  const Tensor& x = op.input(0);
  Dim rank = x.ranked ? x.shape.size() : Dim::unknown();
  if (rank == 0) rank = op.agreed(0, 1, "NonZero of a scalar has no rows by the text, and one in onnxruntime");
  op.set(0, {rank, count_nonzero(op, 0)});
  if (x.shape.size() != 1 || !x.has_integers() || !as_constants(x.values)) return;
  Dims places;
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    if (x.values[i] != 0) places.push_back(i);
  }
  op.set_values(0, places);
}

// The input flattened, unless an axis is given; and the index of the axis to work on.
std::pair<Dims, std::size_t> along_axis_or_flat(Op& op) {
  const Shape x = op.shape(0);
  if (op.attribute("axis", AttributeType::Int) == nullptr) return {Dims{product(x)}, 0};
  return {x, op.axis(op.integer("axis"), x.size())};
}

void infer_compress(Op& op) {
  auto [shape, axis] = along_axis_or_flat(op);
  // onnxruntime reads flags of any rank.
  const Dim flags = product(op.shape(1));
  // Flags past the end of the axis are ignored.
  shape[axis] =
      proves(at_most(flags, shape[axis])) ? count_nonzero(op, 1) : op.value_dependent(0, min(flags, shape[axis]));
  op.set(0, shape);
}

void infer_unique(Op& op) {
  auto [shape, axis] = along_axis_or_flat(op);
  op.set(2, {shape[axis]});
  shape[axis] = op.value_dependent(0, shape[axis]);
  op.set(0, shape);
  op.set(1, {shape[axis]});
  op.set(3, {shape[axis]});
}

void infer_non_max_suppression(Op& op) {
  op.output(0).dtype = DType::Int64;
  op.set(0, {op.value_dependent(0, op.input(1).ranked ? product(op.shape(1)) : Dim::unknown()), 3});
}

// An input left with no words gives one empty string.
void infer_string_normalizer(Op& op) {
  Dims shape(op.shape(0, 1, 2));
  shape.back() = op.list_length("stopwords") == 0 && proves(at_least(shape.back(), 1))
                     ? shape.back()
                     : op.value_dependent(0, max(shape.back(), 1));
  op.set(0, shape);
}

void infer_string_split(Op& op) {
  op.set(0, concatenate({op.shape(0), Dims{op.value_dependent(0, Dim::unknown())}}));
  op.set(1, op.shape(0));
}

void infer_tf_idf(Op& op) {
  const auto indexes = op.required("ngram_indexes", AttributeType::Ints).integers;
  if (indexes.empty() || std::ranges::min(indexes) < 0) op.malformed("'ngram_indexes' must list indices");
  const Shape x = op.shape(0, 0, 2);
  op.set(0, concatenate({x.first(x.size() / 2), Dims{Dim(std::ranges::max(indexes)) + 1}}));
}

void infer_image_decoder(Op& op) {
  const Dim channels = op.word("pixel_format") == "Grayscale" ? 1 : 3;
  op.set(0, {op.unknown(Reason::ValueDependent), Dim::unknown(), channels});
}

using enum DType;

constexpr auto kValueDependentOperators = std::to_array<Operator>({
    {"NonZero", {}, {kByRule}, infer_nonzero, kDecides},
    {"Compress", {2, 2}, {like(0)}, infer_compress},
    {"Unique", {1, 1, 4}, {like(0), Int64}, infer_unique, kDecides},
    {"NonMaxSuppression", {2, 5}, {kByRule}, infer_non_max_suppression, kDecides},
    {"StringNormalizer", {}, {String}, infer_string_normalizer},
    {"StringSplit", {1, 1, 2}, {String, Int64}, infer_string_split},
    {"TfIdfVectorizer", {}, {Float}, infer_tf_idf},
    {"ImageDecoder", {}, {Uint8}, infer_image_decoder},
});

constexpr auto kValueDependentSignatures = std::to_array<SignatureText>({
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

Family value_dependent_family() { return {"", kValueDependentOperators, kValueDependentSignatures}; }

}  // namespace slicewise::rules
