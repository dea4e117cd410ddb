// Tensors whose symbolic values are known, computed in the fewest nodes.
#include "rewrite/lower/lower.h"

namespace slicewise::rewrite {
namespace {

// Thrown where no nodes can be found for a dim.
struct NoRecipe {};

class Builder {
 public:
  Builder(Rewriter& rewriter, std::span<const ValueId> avoided) : rw_(rewriter), avoided_(avoided) {}

  ValueId build(std::span<const Dim> values, bool is_scalar) {
    if (as_constants(values)) return rw_.constant(values, is_scalar);
    if (const auto whole = from_one_source(values, is_scalar)) return *whole;
    if (values.size() == 1) return compute(values[0], is_scalar);
    SmallVector<ValueId> parts;
    while (!values.empty()) {
      std::size_t length = 1;
      const auto extends = [&](std::span<const Dim> run) {
        return values[0].is_constant() ? run.back().is_constant() : has_source(run);
      };
      // All the values as one run were tried above.
      const std::size_t longest = values.size() - std::size_t{parts.empty()};
      while (length < longest && extends(values.first(length + 1))) ++length;
      parts.push_back(build(values.first(length), false));
      values = values.subspan(length);
    }
    return rw_.emit("Concat", parts, std::array{int_attribute("axis", 0)});
  }

 private:
  struct Source {
    ValueId id;
    std::span<const Dim> dims;
  };
  using Sources = SmallVector<Source, 4>;

  // The tensors whose elements, or whose dims, include all the values.
  Sources sources(std::span<const Dim> values, bool as_elements) {
    Sources found;
    const auto& table = as_elements ? rw_.index.with_element : rw_.index.with_dim;
    const auto holders = table.find(*std::ranges::find_if_not(values, &Dim::is_constant));
    if (holders == table.end()) return found;
    for (const ValueId id : holders->second) {
      if (!rw_.can_use(id) || contains(avoided_, id) || is_view_above_limit(rw_, id)) continue;
      const Tensor tensor = rw_.tensor(id);
      const auto dims = as_elements ? tensor.values : tensor.shape;
      if (as_elements && (tensor.dtype != DType::Int64 || tensor.shape.size() > 1)) continue;
      if (std::ranges::all_of(values, [&](Dim value) { return contains(dims, value); })) found.push_back({id, dims});
    }
    return found;
  }

  bool has_source(std::span<const Dim> values) {
    return !sources(values, false).empty() || !sources(values, true).empty();
  }

  ValueId gather(ValueId vector, std::span<const Dim> held, std::span<const Dim> values, bool is_scalar) {
    Dims places;
    for (const Dim value : values) places.push_back(std::ranges::find(held, value) - held.begin());
    return rw_.emit("Gather", {vector, rw_.constant(places, is_scalar)});
  }

  // By cost: it is there already; one node reads it; a Shape and a Gather do.
  std::optional<ValueId> from_one_source(std::span<const Dim> values, bool is_scalar) {
    const Sources vectors = sources(values, true);
    const auto is_vector = [&](const Source& source) { return !rw_.knowledge[source.id].shape.empty(); };
    for (const Source& source : vectors) {
      if (std::ranges::equal(source.dims, values) && is_vector(source) != is_scalar) return source.id;
    }
    const Sources shapes = sources(values, false);
    for (const auto& [id, dims] : is_scalar ? Sources() : shapes) {
      const auto run = std::ranges::search(dims, values);
      if (run.size() == dims.size()) return rw_.emit("Shape", {id});
      if (run.empty() || rw_.opset() < 15) continue;
      return rw_.emit(
          "Shape", {id},
          {int_attribute("start", run.begin() - dims.begin()), int_attribute("end", run.end() - dims.begin())});
    }
    for (const Source& source : vectors) {
      if (is_vector(source)) return gather(source.id, source.dims, values, is_scalar);
    }
    if (!vectors.empty() && values.size() == 1)
      return rw_.emit_with_list("Unsqueeze", vectors[0].id, "axes", Integers{0}, 13);
    if (shapes.empty()) return std::nullopt;
    return gather(rw_.emit("Shape", {shapes[0].id}), shapes[0].dims, values, is_scalar);
  }

  ValueId part(Dim dim, bool is_scalar) { return build({&dim, 1}, is_scalar); }

  ValueId compute(Dim dim, bool is_scalar) {
    constexpr std::uint32_t kLargestComputed = 60;
    if (dim.is_unknown() || traits_of(dim).unbacked || traits_of(dim).size > kLargestComputed || rw_.opset() < 10)
      throw NoRecipe();
    const auto apply = [&](std::string_view op, Dim a, Dim b) {
      return rw_.emit(op, {part(a, is_scalar), part(b, is_scalar)});
    };
    const auto terms = terms_of(dim);
    if (dim.offset() != 0) {
      return terms[0].coefficient < 0 ? apply("Sub", dim.offset(), -without_offset(dim))
                                      : apply("Add", without_offset(dim), dim.offset());
    }
    const Term last = terms.back();
    if (terms.size() > 1)
      return last.coefficient < 0 ? apply("Sub", dim - last.dim(), -last.dim())
                                  : apply("Add", dim - last.dim(), last.dim());
    if (last.coefficient != 1) return apply("Mul", last.atom->self, last.coefficient);

    const auto operands = last.atom->operands;
    switch (last.atom->kind) {
      case Kind::Symbol: throw NoRecipe();
      case Kind::Product: return apply("Mul", operands[0], product(operands.subspan(1)));
      case Kind::Quotient: {
        if (!proves(greater(operands[1], 0)) || target::Quirks::misreads_quotient_of(operands[0])) throw NoRecipe();
        if (proves(at_least(operands[0], 0))) return apply("Div", operands[0], operands[1]);
        // Div rounds towards zero, so the remainder is taken off first.
        const ValueId multiple =
            rw_.emit("Sub", {part(operands[0], is_scalar), apply("Mod", operands[0], operands[1])});
        return rw_.emit("Div", {multiple, part(operands[1], is_scalar)});
      }
      case Kind::Select: {
        const ValueId test =
            last.atom->relation == Relation::Zero ? apply("Equal", operands[0], 0) : apply("Greater", operands[0], -1);
        return rw_.emit("Where", {test, part(operands[1], is_scalar), part(operands[2], is_scalar)});
      }
      default: {
        const bool largest = last.atom->kind == Kind::Max;
        ValueId result = part(operands[0], is_scalar);
        for (const Dim operand : operands.subspan(1)) {
          const ValueId next = part(operand, is_scalar);
          // Min and Max take integers from opset 12.
          result = rw_.opset() >= 12
                       ? rw_.emit(largest ? "Max" : "Min", {result, next})
                       : rw_.emit("Where", {rw_.emit(largest ? "Greater" : "Less", {result, next}), result, next});
        }
        return result;
      }
    }
  }

  Rewriter& rw_;
  std::span<const ValueId> avoided_;
};

bool has_recipe(Dim dim) { return !dim.is_unknown() && !traits_of(dim).unbacked; }

}  // namespace

std::optional<ValueId> build_sizes(Rewriter& rw, std::span<const Dim> values, bool is_scalar,
                                   std::span<const ValueId> avoided) {
  if (!std::ranges::all_of(values, has_recipe)) return std::nullopt;
  try {
    return Builder(rw, avoided).build(values, is_scalar);
  } catch (const NoRecipe&) {
    return std::nullopt;
  }
}

bool rebuild_sizes(Rewriter& rw, const Node& node) {
  if (node.outputs.size() != 1 || !rw.knowledge[node.outputs[0]].has_integers())
    return rw.decline("its result is no known list of sizes");
  const Tensor tensor = rw.tensor(node.outputs[0]);
  const auto symbolic = std::ranges::find_if_not(tensor.values, &Dim::is_constant);
  if (symbolic == tensor.values.end() || !std::ranges::all_of(tensor.values, has_recipe))
    return rw.decline("its values are constants, or do not follow from sizes alone");
  for (const ValueId id : rw.index.with_element[*symbolic]) {
    const Tensor other = rw.tensor(id);
    const bool is_same = other.dtype == tensor.dtype && std::ranges::equal(other.shape, tensor.shape) &&
                         std::ranges::equal(other.values, tensor.values);
    if (is_same && rw.can_use(id)) return rw.replace(node, id, Gain::Some);
  }
  // Anything else takes a node, so it pays only if an operand's node goes too.
  SmallVector<ValueId> freed;
  std::ranges::copy_if(node.inputs, std::back_inserter(freed), [&](ValueId id) {
    return rw.uses.count(id) <= std::ranges::count(node.inputs, id) && rw.model[id].producer != nullptr &&
           rw.producer(id, "Constant") == nullptr;
  });
  if (freed.empty() || tensor.shape.size() > 1 || (tensor.dtype != DType::Int64 && tensor.dtype != DType::Int32))
    return rw.decline("no other node would go with it, or it is no int32 or int64 vector");
  const auto rebuild_without = [&](std::span<const ValueId> avoided) {
    const auto built = build_sizes(rw, tensor.values, tensor.shape.empty(), avoided);
    const Attribute to = int_attribute("to", static_cast<std::int64_t>(tensor.dtype));
    if (!built) return rw.decline("no tensor before it has the sizes that it needs");
    return rw.replace(node, tensor.dtype == DType::Int64 ? *built : rw.emit("Cast", {*built}, {to}), Gain::Some);
  };
  return rebuild_without({}) || rebuild_without(freed);
}

}  // namespace slicewise::rewrite
