// Nodes whose result is the same in every run.
#include <bit>

#include "ir/weights.h"
#include "ops/operators.h"
#include "rewrite/rewrites.h"

namespace slicewise::rewrite {
namespace {

// The most that one fold may add to the file.
constexpr std::int64_t kMostGrowth = 1024;
constexpr std::size_t kLargestMoved = 1 << 16;

ValueId add_constant(Rewriter& rw, const Tensor& tensor, std::string_view bytes) {
  return rw.constant({.dtype = tensor.dtype, .dims = *as_constants(tensor.shape), .bytes = bytes});
}

// The elements that inference has computed.
std::optional<ValueId> from_values(Rewriter& rw, ValueId id) {
  const Tensor tensor = rw.tensor(id);
  if (!tensor.has_values || !tensor.has_constants()) return std::nullopt;
  if (!tensor.has_integers() && tensor.dtype != DType::Float && tensor.dtype != DType::Double) return std::nullopt;
  std::string bytes;
  const auto append = [&](auto number) {
    bytes.append(reinterpret_cast<const char*>(&number), static_cast<std::size_t>(bits_of(tensor.dtype) / 8));
  };
  for (const Dim value : tensor.values) append(value.offset());
  for (const Real* real : tensor.reals) {
    const auto number = real->constant();
    if (!number) return std::nullopt;
    if (tensor.dtype == DType::Float) append(static_cast<float>(*number));
    if (tensor.dtype == DType::Double) append(*number);
  }
  return add_constant(rw, tensor, rw.model.arena.copy_text(bytes));
}

// Runs the operator's own rule on element numbers in place of elements, and so learns where each goes.
SmallVector<ValueId> move_elements(Rewriter& rw, const Node& node, std::span<const Literal* const> sources) {
  Op numbered = rw.op(node);
  std::vector<Dim> numbers;
  std::string all_bytes;
  for (const Literal* source : sources) all_bytes += *source->bytes;
  const auto width = static_cast<std::size_t>(bits_of(sources[0]->dtype) / 8);
  while (numbers.size() < all_bytes.size() / width) numbers.emplace_back(numbers.size());
  std::span<const Dim> rest = numbers;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto count = static_cast<std::size_t>(sources[i]->count());
    numbered.set_input(i, {.dtype = DType::Int64,
                           .ranked = true,
                           .has_values = true,
                           .shape = numbered.shape(i),
                           .values = rest.first(count)});
    rw.model.weights().release(*sources[i]->bytes);
    rest = rest.subspan(count);
  }
  const auto limit = rw.knowledge.limit_values(kLargestMoved);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) numbered.output(i).dtype = DType::Int64;
  find_operator(node.domain, node.op_type)->rule(numbered);
  SmallVector<ValueId> results;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const Tensor& moved = numbered.output(i);
    if (!moved.has_values || !std::ranges::all_of(moved.values, &Dim::is_constant)) throw Undetermined();
    const auto bytes = rw.model.arena.allocate<char>(moved.values.size() * width);
    for (std::size_t k = 0; k < moved.values.size(); ++k)
      all_bytes.copy(&bytes[k * width], width, static_cast<std::size_t>(moved.values[k].offset()) * width);
    const auto usual = rw.knowledge.limit_values(kMaxValues);
    results.push_back(
        add_constant(rw, {.dtype = sources[0]->dtype, .shape = moved.shape}, {bytes.data(), bytes.size()}));
  }
  return results;
}

// Weights that are only rearranged, if the file does not grow by it.
bool fold_movement(Rewriter& rw, const Node& node) {
  if (!has_trait(node, kMovesData)) return false;
  const bool keeps_order = has_trait(node, kKeepsOrder);
  SmallVector<const Literal*> sources;
  std::int64_t growth = 0;
  std::int64_t elements = 0;
  for (const ValueId id : node.inputs.first(node.is("Concat") ? node.inputs.size() : 1)) {
    const Literal* source = sources.emplace_back(rw.literal(id));
    if (source == nullptr || bits_of(source->dtype) % 8 != 0 || source->dtype != sources[0]->dtype) return false;
    const bool is_freed = rw.uses.count(id) == 1 && !rw.model[id].is_input && source->location.empty();
    growth -= is_freed ? std::ssize(*source->bytes) : 0;
    elements += source->count();
  }
  for (const ValueId id : node.outputs) {
    const auto count = small_volume(shape_of(rw, id), keeps_order ? kMaxSize : kLargestMoved);
    if (!count) return false;
    growth += static_cast<std::int64_t>(*count) * bits_of(sources[0]->dtype) / 8;
  }
  if (growth > kMostGrowth) return false;
  if (keeps_order)
    return rw.replace(node, add_constant(rw, rw.tensor(node.output(0)), *sources[0]->bytes), Gain::NoLoss);
  if (elements > std::int64_t{kLargestMoved} || rw.fold_budget < 0) return false;
  rw.fold_budget -= elements;
  return rw.replace(std::array{&node}, move_elements(rw, node, sources), Gain::NoLoss);
}

}  // namespace

bool fold_constant(Rewriter& rw, const Node& node) {
  if (node.is("Constant") || node.is("Identity") || node.inputs.empty()) return false;
  SmallVector<ValueId> results;
  for (const ValueId id : node.outputs) {
    const auto folded = rw.knowledge[id].has_values ? from_values(rw, id) : std::nullopt;
    if (!folded) return rw.literal(node.inputs[0]) != nullptr && fold_movement(rw, node);
    results.push_back(*folded);
  }
  return rw.replace(std::array{&node}, results, Gain::NoLoss);
}

}  // namespace slicewise::rewrite
