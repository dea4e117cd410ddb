// x[:, a:b] = y is exported as a ScatterND to a grid of every index in the slice.
#include "ops/families/slicing.h"
#include "rewrite/exact/plain_forms.h"

namespace slicewise::rewrite {
namespace {

// Exporters build a coordinate of the grid in fewer steps than this.
constexpr int kLongestGridTrail = 8;
// Constant indices are held in memory while they are looked at.
constexpr std::int64_t kMostIndices = std::int64_t{1} << 22;

// The element at each row-major place i is start + i//stride % count.
struct Coordinate {
  Dim start;
  Dim count = 1;
  Dim stride = 1;
};

std::optional<Coordinate> coordinate_in(std::span<const std::int64_t> numbers) {
  const auto is_plausible = [](std::int64_t number) { return number > -kFar && number < kFar; };
  if (numbers.empty() || !std::ranges::all_of(numbers, is_plausible)) return std::nullopt;
  const std::int64_t start = numbers[0];
  const std::int64_t count = std::ranges::max(numbers) - start + 1;
  const auto first_change = std::ranges::find_if(numbers, [&](std::int64_t number) { return number != start; });
  const std::int64_t stride = first_change - numbers.begin();
  for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (numbers[static_cast<std::size_t>(i)] != start + i / stride % count) return std::nullopt;
  }
  return Coordinate{start, count, stride};
}

std::optional<Coordinate> after_expanding(const Coordinate& inner, Shape from, Shape to) {
  if (inner.count == 1) return inner;
  for (std::size_t later = 0; later < from.size(); ++later) {
    const auto has_count = [&](Shape dims) { return proves_equal(dims.last(later + 1)[0], inner.count); };
    if (has_count(from) && has_count(to) && proves_equal(product(from.last(later)), inner.stride))
      return Coordinate{inner.start, inner.count, product(to.last(later))};
  }
  return std::nullopt;
}

std::optional<Coordinate> trace_coordinate(Rewriter& rw, ValueId id, int depth = 0) {
  const Tensor tensor = rw.tensor(id);
  if (tensor.has_integers() && tensor.values.size() == 1) return Coordinate{tensor.values[0]};
  if (const auto numbers = constant_indices_of(rw, id)) return coordinate_in(*numbers);
  const Node* node = rw.producer(id);
  if (node == nullptr || depth == kLongestGridTrail) return std::nullopt;
  const Shape shape = shape_of(rw, id);
  if (node->is("Range")) {
    Op range = rw.op(*node);
    return range.scalar(2) == 1 ? std::optional(Coordinate{range.scalar(0), shape[0]}) : std::nullopt;
  }
  if (node->is("ConstantOfShape") && tensor.extremes != nullptr && tensor.extremes->least == tensor.extremes->greatest)
    return Coordinate{tensor.extremes->least};
  const bool is_view = keeps_order(rw, *node);
  if (!is_view && !node->is("Expand") && !node->is("Slice")) return std::nullopt;
  const auto inner = trace_coordinate(rw, rw.input(*node, 0), depth + 1);
  if (!inner || is_view) return inner;
  const Shape from = shape_of(rw, rw.input(*node, 0));
  if (node->is("Expand")) return after_expanding(*inner, from, shape);
  const auto piece = from.size() == 1 && proves_equal(from[0], inner->count) ? piece_of(rw, id) : std::nullopt;
  if (!piece || piece->windows[0].step != 1 || (inner->stride != 1 && inner->count != 1)) return std::nullopt;
  return Coordinate{inner->start + piece->windows[0].start, piece->windows[0].count};
}

std::optional<Coordinate> coordinate_of(Rewriter& rw, ValueId indices, std::size_t axis, std::size_t depth) {
  if (depth == 1) return trace_coordinate(rw, indices);
  if (const auto numbers = constant_indices_of(rw, indices)) {
    std::vector<std::int64_t> column;
    for (std::size_t i = axis; i < numbers->size(); i += depth) column.push_back((*numbers)[i]);
    return coordinate_in(column);
  }
  const Node* grid = rw.producer(indices, "Concat");
  if (grid == nullptr || grid->inputs.size() != depth) return std::nullopt;
  Dims column(shape_of(rw, indices));
  column.back() = 1;
  const ValueId operand = rw.input(*grid, axis);
  return same_shape(shape_of(rw, operand), column) ? trace_coordinate(rw, operand) : std::nullopt;
}

// The slice of the data whose elements the indices name, each once and in order.
std::optional<Windows> assigned_slice(Rewriter& rw, const Node& scatter) {
  const Shape shape = shape_of(rw, scatter.input(0));
  const Shape indices = shape_of(rw, scatter.input(1));
  const auto depth = static_cast<std::size_t>(indices.empty() ? 0 : indices.back().constant().value_or(0));
  if (depth == 0 || depth > shape.size() || rw.op(scatter).word("reduction", "none") != "none") return std::nullopt;
  Windows windows = rules::whole_windows(shape);
  Dim places = 1;
  for (std::size_t axis = depth; axis-- > 0;) {
    const auto coordinate = coordinate_of(rw, scatter.input(1), axis, depth);
    if (!coordinate || (coordinate->count != 1 && !proves_equal(coordinate->stride, places))) return std::nullopt;
    const Dim start = wrap_index(coordinate->start, shape[axis]);
    if (!proves(at_least(start, 0)) || !proves(at_most(start + coordinate->count, shape[axis]))) return std::nullopt;
    windows[axis] = {start, 1, coordinate->count};
    places = places * coordinate->count;
  }
  return proves_equal(places, product(indices.first(indices.size() - 1))) ? std::optional(windows) : std::nullopt;
}

// The windows lie inside their axes, so their own ends will do where no simpler bounds are found.
std::optional<ValueId> emit_inside(Rewriter& rw, ValueId source, const Windows& windows) {
  if (const auto sliced = emit_piece(rw, {source, windows})) return sliced;
  const Shape shape = shape_of(rw, source);
  Dims starts;
  Dims ends;
  Dims axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (is_whole(windows[axis], shape[axis])) continue;
    starts.push_back(shorten(windows[axis].start));
    ends.push_back(shorten(windows[axis].at(windows[axis].count)));
    axes.push_back(axis);
  }
  const auto built_starts = build_sizes(rw, starts);
  const auto built_ends = build_sizes(rw, ends);
  if (!built_starts || !built_ends) return std::nullopt;
  return emit_slice(rw, source, std::array{*built_starts, *built_ends, rw.constant(axes)});
}

// The only axis that the windows cut, if they cut it at fixed places.
std::optional<std::size_t> only_fixed_cut(const Windows& windows, Shape shape) {
  SmallVector<std::size_t> cut;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!is_whole(windows[axis], shape[axis])) cut.push_back(axis);
  }
  if (cut.size() != 1 || !as_constants(Dims{shape[cut[0]], windows[cut[0]].start, windows[cut[0]].count}))
    return std::nullopt;
  return cut[0];
}

// The pieces that make up a part of the data. After an earlier assignment they are in the operands of its Concat.
std::vector<Piece> kept_pieces(Rewriter& rw, ValueId data, const Windows& windows) {
  const Shape shape = shape_of(rw, data);
  const Node* concat = rw.has_one_reader(data) ? rw.producer(data, "Concat") : nullptr;
  const auto axis = concat != nullptr ? only_fixed_cut(windows, shape) : std::nullopt;
  if (!axis || wrap_index(rw.op(*concat).integer("axis"), shape.size()) != *axis) return {{data, windows}};
  std::vector<Piece> pieces;
  Dim offset = 0;
  for (std::size_t i = 0; i < concat->inputs.size(); ++i) {
    Piece piece{rw.input(*concat, i), windows};
    Dims others(shape_of(rw, piece.source));
    if (others.size() != shape.size()) return {{data, windows}};
    const Dim length = std::exchange(others[*axis], shape[*axis]);
    if (!length.is_constant() || !same_shape(others, shape)) return {{data, windows}};
    const Dim start = max(windows[*axis].start - offset, 0);
    const Dim end = min(windows[*axis].at(windows[*axis].count) - offset, length);
    piece.windows[*axis] = {start, 1, end - start};
    if (start.offset() < end.offset()) pieces.push_back(piece);
    offset = offset + length;
  }
  return pieces;
}

// In x[a:b] = f(x[a:b]), the slice that is read and those that are kept become one Split, so they cost nothing.
bool completes_a_split(Rewriter& rw, const Node& scatter) {
  const ValueId data = scatter.input(0);
  const auto siblings = rw.index.slices.find(data);
  if (siblings == rw.index.slices.end() || !rw.settings.has_rewrite("slices-to-split")) return false;
  const auto windows = assigned_slice(rw, scatter);
  if (!windows || !only_fixed_cut(*windows, shape_of(rw, data)) || rw.producer(data, "Concat") != nullptr) return false;
  const auto reads_the_slice = [&](const Node* slice) {
    if (rw.uses.is_removed(*slice) || rw.model[slice->output(0)].graph != rw.model[scatter.output(0)].graph)
      return false;
    const auto piece = piece_of(rw, slice->output(0));
    return piece && std::ranges::equal(piece->windows, *windows, same_elements);
  };
  return std::ranges::equal(shape_of(rw, scatter.input(2)), *windows, proves_equal, {}, &Window::count) &&
         std::ranges::any_of(siblings->second, reads_the_slice);
}

}  // namespace

std::optional<std::vector<std::int64_t>> constant_indices_of(Rewriter& rw, ValueId id) {
  const Literal* stored = rw.weights(id);
  if (stored == nullptr) {
    const Tensor tensor = rw.tensor(id);
    const auto numbers = tensor.has_integers() ? as_constants(tensor.values) : std::nullopt;
    return numbers ? std::optional(std::vector(numbers->begin(), numbers->end())) : std::nullopt;
  }
  if (!is_integer(stored->dtype) || stored->count() > kMostIndices) return std::nullopt;
  const TensorBytes bytes = rw.model.weights().read(*stored);
  const Literal at_hand{.dtype = stored->dtype, .dims = stored->dims, .bytes = bytes.bytes()};
  std::vector<std::int64_t> numbers(static_cast<std::size_t>(stored->count()));
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = at_hand.integer_at(i);
  return numbers;
}

std::optional<ValueId> emit_slice_assignment(Rewriter& rw, const Node& scatter) {
  auto windows = assigned_slice(rw, scatter);
  if (!windows) return std::nullopt;
  const Shape shape = shape_of(rw, scatter.input(0));
  Dims counts;
  std::ranges::transform(*windows, std::back_inserter(counts), &Window::count);
  auto result = emit_reshaped(rw, scatter.input(2), shape_of(rw, scatter.input(2)), counts);
  // From the last axis to the first, the result grows to the whole of each.
  for (std::size_t axis = shape.size(); result && axis-- > 0;) {
    const Window assigned = (*windows)[axis];
    const Dim end = assigned.at(assigned.count);
    SmallVector<ValueId> parts;
    const auto keep = [&](Dim start, Dim count) {
      if (proves(at_most(count, 0))) return true;
      (*windows)[axis] = {start, 1, count};
      for (const Piece& piece : kept_pieces(rw, scatter.input(0), *windows)) {
        const auto kept = emit_inside(rw, piece.source, piece.windows);
        if (!kept) return false;
        parts.push_back(*kept);
      }
      return true;
    };
    if (!keep(0, assigned.start)) return std::nullopt;
    parts.push_back(*result);
    if (!keep(end, shape[axis] - end)) return std::nullopt;
    (*windows)[axis] = {0, 1, shape[axis]};
    if (parts.size() > 1)
      result = rw.emit("Concat", parts, std::array{int_attribute("axis", static_cast<std::int64_t>(axis))});
  }
  return result;
}

bool drop_whole_scatter(Rewriter& rw, const Node& node) {
  if (!same_shape(shape_of(rw, node.input(0)), shape_of(rw, node.input(2))))
    return rw.decline("its updates do not have the data's shape");
  const auto windows = assigned_slice(rw, node);
  if (!windows || !std::ranges::equal(*windows, shape_of(rw, node.input(0)), is_whole))
    return rw.decline("it is not known to assign every element, in order");
  return rw.replace(node, node.input(2), Gain::Some);
}

bool assign_by_concat(Rewriter& rw, const Node& node) {
  const auto assigned = emit_slice_assignment(rw, node);
  if (!assigned) return rw.decline("it is not known to assign a slice with steps of 1");
  return rw.replace(node, *assigned, completes_a_split(rw, node) ? Gain::Any : Gain::NoLoss);
}

}  // namespace slicewise::rewrite
