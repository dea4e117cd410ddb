// The mappings of elementwise operators, reductions and products.
#include "ops/mappings/mappings.h"

namespace slicewise::mappings {
namespace {

void broadcast_inputs(Mapper& m, std::initializer_list<std::size_t> inputs) {
  for (std::size_t axis = 0; axis < m.rank(); ++axis) m.output(0, axis, axis);
  for (const std::size_t i : inputs) m.broadcast(i);
  m.spare({});
}

// The result has the first axes of the first input. The others are single numbers, or only give a type.
void map_first_input(Mapper& m) {
  m.keep(0, 0, m.rank());
  m.spare({0});
}

// The slope broadcasts one way, though runtimes let the input broadcast too.
void map_prelu(Mapper& m) {
  if (!std::ranges::equal(m.op.shape(0), m.result(), proves_equal)) return map_elementwise(m);
  map_first_input(m);
  m.broadcast(1);
}

void map_quantized_binary(Mapper& m) { broadcast_inputs(m, {0, 3}); }

// There is one scale, or one for each index of an axis, or one for each block along it.
void map_quantization(Mapper& m) {
  if (m.op.integer("block_size", 0) != 0) {
    const std::size_t blocked = m.named_axis(1, m.rank());
    for (const std::size_t i : {0U, 1U, 2U}) {
      if (m.op.has(i) && m.op.shape(i).size() != m.rank()) throw Undetermined();
      if (m.op.has(i)) m.keep_all_but(i, blocked);
    }
    return m.spare({0, 1, 2});
  }
  map_first_input(m);
  if (product(m.op.shape(1)) == 1) return;
  if (m.op.shape(1).size() != 1) throw Undetermined();
  const std::size_t axis = m.named_axis(1, m.rank());
  for (const std::size_t i : {1U, 2U}) m.input(i, 0, axis);
}

void reduce_axes(Mapper& m, std::span<const std::size_t> reduced) {
  const bool keeps_dims = m.op.flag("keepdims", true);
  std::size_t label = 0;
  for (std::size_t axis = 0; axis < m.op.shape(0).size(); ++axis) {
    if (contains(reduced, axis)) {
      label += std::size_t{keeps_dims};
      continue;
    }
    m.input(0, axis, label);
    m.output(0, label, label);
    ++label;
  }
  m.spare({0});
}

void map_reduction(Mapper& m) {
  const std::size_t rank = m.op.shape(0).size();
  const Dims listed = m.op.list("axes", 1).value_or(Dims());
  if (!as_constants(listed) || rank == 0 || (listed.empty() && m.op.flag("noop_with_empty_axes"))) throw Undetermined();
  SmallVector<std::size_t> reduced;
  for (const Dim axis : listed) reduced.push_back(m.op.axis(axis.offset(), rank));
  for (std::size_t axis = 0; listed.empty() && axis < rank; ++axis) reduced.push_back(axis);
  reduce_axes(m, reduced);
}

void map_arg_extreme(Mapper& m) { reduce_axes(m, std::array{m.named_axis(0, m.op.shape(0).size())}); }

void map_along_axis(Mapper& m) {
  m.keep_all_but(0, m.named_axis(-1, m.op.shape(0).size()));
  m.spare({0});
}

void map_softmax(Mapper& m) {
  // Before, it works on all the axes from its own on.
  constexpr std::int64_t kAlongOneAxis = 13;
  if (m.op.opset >= kAlongOneAxis) return map_along_axis(m);
  m.keep(0, 0, m.named_axis(1, m.rank()));
  m.spare({0});
}

void map_running_total(Mapper& m) {
  m.keep_all_but(0, m.op.axis(m.op.constants(1).at(0), m.rank()));
  m.spare({0});
}

// [batch..., rows, k] x [batch..., k, columns] -> [batch..., rows, columns]
void multiply_matrices(Mapper& m, std::size_t a, std::size_t b) {
  if (m.op.shape(a).size() < 2 || m.op.shape(b).size() < 2) throw Undetermined();
  broadcast_inputs(m, {a, b});
  const std::size_t columns = m.rank() - 1;
  const std::size_t rows = columns - 1;
  m.mapping.inputs[a].axes[rows].broadcasts = false;
  m.mapping.inputs[a].axes[columns] = {};
  m.mapping.inputs[b].axes[rows] = {};
  m.mapping.inputs[b].axes[columns].broadcasts = false;
}

// A vector is read whole, and the other operand gives all the result's axes.
void map_matmul(Mapper& m) {
  if (m.op.shape(1).size() == 1) return m.keep(0, 0, m.rank());
  if (m.op.shape(0).size() != 1) return multiply_matrices(m, 0, 1);
  const std::size_t columns = m.rank() - 1;
  m.keep(1, 0, columns);
  m.input(1, columns + 1, columns);
  m.output(0, columns, columns);
}

// Only the rows: the weights are packed, or have scales for each column.
void map_rows(Mapper& m) {
  if (m.rank() == 0 || m.op.shape(0).size() != m.rank()) throw Undetermined();
  m.keep(0, 0, m.rank() - 1);
}

void require_single(const Mapper& m, std::initializer_list<std::size_t> inputs) {
  for (const std::size_t i : inputs) {
    if (m.op.has(i) && product(m.op.shape(i)) != 1) throw Undetermined();
  }
}

void map_matmul_integer(Mapper& m) {
  require_single(m, {2});
  if (m.op.shape(1).size() != 2) throw Undetermined();
  map_rows(m);
}

void map_quantized_matmul(Mapper& m) {
  require_single(m, {1, 2, 4, 5, 6, 7});
  multiply_matrices(m, 0, 3);
}

void map_gemm(Mapper& m) {
  if (m.rank() != 2) throw Undetermined();
  m.input(0, m.op.flag("transA") ? 1 : 0, 0);
  m.input(1, m.op.flag("transB") ? 0 : 1, 1);
  for (const std::size_t axis : {0U, 1U}) m.output(0, axis, axis);
  m.broadcast(2);
}

void map_quantized_gemm(Mapper& m) {
  constexpr std::size_t kBias = 6;
  m.input(0, m.op.flag("transA") ? 1 : 0, 0);
  m.output(0, 0, 0);
  m.broadcast(kBias);
}

// A term with its ellipsis spelled out, in characters that are no letters.
std::string with_axes_named(std::string_view term, std::size_t rank) {
  std::string letters(term);
  const std::size_t dots = letters.find("...");
  if (dots == std::string::npos) return letters;
  std::string unnamed;
  for (std::size_t left = rank - (letters.size() - 3); left > 0; --left) unnamed += static_cast<char>(left);
  return letters.replace(dots, 3, unnamed);
}

// Without an arrow, the result has the ellipsis, and then in order the letters that occur once.
std::string implied_result(std::string_view terms) {
  std::string letters;
  for (const char letter : terms) {
    if (letter != '.' && letter != ',' && std::ranges::count(terms, letter) == 1) letters += letter;
  }
  std::ranges::sort(letters);
  return terms.find("...") == std::string_view::npos ? letters : "..." + letters;
}

void map_einsum(Mapper& m) {
  std::string equation(m.op.word("equation"));
  std::erase(equation, ' ');
  // Runtimes differ on whether capitals sort first.
  const bool has_capitals = std::ranges::any_of(equation, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
  if (equation.find("->") == std::string::npos && !has_capitals) equation += "->" + implied_result(equation);
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string::npos) throw Undetermined();
  const std::string result = with_axes_named(equation.substr(arrow + 2), m.rank());
  const auto terms = split_outside_brackets(std::string_view(equation).substr(0, arrow), ',');
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::string letters = with_axes_named(terms[i], m.op.shape(i).size());
    for (std::size_t axis = 0; axis < letters.size(); ++axis) {
      const std::size_t label = result.find(letters[axis]);
      if (std::ranges::count(letters, letters[axis]) > 1) throw Undetermined();
      if (label == std::string::npos) continue;
      m.input(i, axis, label);
      m.output(0, label, label);
      m.mapping.inputs[i].axes[axis].broadcasts = true;
    }
  }
}

constexpr auto kArithmeticRows = std::to_array<Row>({
    {"Mean BitShift BitwiseAnd BitwiseOr BitwiseXor", map_elementwise},
    {"CastLike Clip Identity com.microsoft.Gelu com.microsoft.QuickGelu com.microsoft.QLinearSigmoid "
     "com.microsoft.QLinearLeakyRelu",
     map_first_input},
    {"PRelu", map_prelu},
    {"com.microsoft.QLinearAdd com.microsoft.QLinearMul", map_quantized_binary},
    {"QuantizeLinear DequantizeLinear com.microsoft.QuantizeLinear com.microsoft.DequantizeLinear", map_quantization},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare",
     map_reduction},
    {"ArgMax ArgMin", map_arg_extreme},
    {"LpNormalization TopK", map_along_axis},
    {"Hardmax LogSoftmax Softmax", map_softmax},
    {"CumProd CumSum", map_running_total},
    {"MatMul", map_matmul},
    {"Det", map_first_input},
    {"MatMulInteger", map_matmul_integer},
    {"QLinearMatMul", map_quantized_matmul},
    {"com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.MatMulNBits", map_rows},
    {"Gemm com.microsoft.FusedGemm", map_gemm},
    {"com.microsoft.QGemm", map_quantized_gemm},
    {"Einsum", map_einsum},
});

}  // namespace

void map_elementwise(Mapper& m) {
  broadcast_inputs(m, {});
  for (std::size_t i = 0; i < m.op.input_count(); ++i) m.broadcast(i);
}

std::span<const Row> arithmetic_rows() { return kArithmeticRows; }

}  // namespace slicewise::mappings
