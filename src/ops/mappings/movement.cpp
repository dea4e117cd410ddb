// The mappings of operators that move or pick elements.
#include "ops/families/slicing.h"
#include "ops/mappings/mappings.h"

namespace slicewise::mappings {
namespace {

void map_transpose(Mapper& m) {
  const auto order = m.op.integers("perm");
  for (std::size_t axis = 0; axis < m.rank(); ++axis) {
    m.input(0, order.empty() ? m.rank() - 1 - axis : m.op.axis(order[axis], m.rank()), axis);
    m.output(0, axis, axis);
  }
  m.spare({0});
}

void map_expand(Mapper& m) {
  for (std::size_t axis = 0; axis < m.rank(); ++axis) m.output(0, axis, axis);
  m.broadcast(0);
  m.spare({});
  m.mapping.size_operand = 1;
}

void map_constant_of_shape(Mapper& m) {
  for (std::size_t axis = 0; axis < m.rank(); ++axis) m.output(0, axis, axis);
  m.mapping.size_operand = 0;
}

void map_tile(Mapper& m) {
  const Dims repeats = m.op.elements(1);
  for (std::size_t axis = 0; axis < m.rank(); ++axis) {
    if (repeats[axis] == 1) m.keep(0, axis, axis + 1);
  }
  m.spare({0});
}

void map_slice(Mapper& m) {
  const Windows windows = rules::slice_windows(m.op);
  m.keep(0, 0, m.rank());
  for (std::size_t axis = 0; axis < m.rank(); ++axis) {
    const Window& window = windows[axis];
    if (!is_whole(window, m.op.shape(0)[axis])) m.input(0, axis, axis, Link::shifted(window.start, window.step));
  }
  m.spare({0});
}

void map_split(Mapper& m) {
  const auto [axis, windows] = rules::split_windows(m.op);
  m.keep(0, 0, m.op.shape(0).size());
  for (std::size_t k = 0; k < windows.size(); ++k) m.output(k, axis, axis, Link::shifted(windows[k].start));
  m.mapping.axis = axis;
  m.spare({0});
}

void join_inputs(Mapper& m, std::size_t first, std::size_t step) {
  const std::size_t axis = m.named_axis(0, m.rank());
  Dim offset = 0;
  for (std::size_t i = first; i < m.op.input_count(); i += step) {
    const Shape shape = m.op.shape(i);
    for (std::size_t other = 0; other < m.rank(); ++other) {
      // An empty operand may have other dims.
      if (other != axis && (shape.size() != m.rank() || !proves_equal(shape[other], m.result()[other])))
        throw Undetermined();
    }
    m.keep(i, 0, m.rank());
    m.input(i, axis, axis, Link::shifted(-offset));
    m.spare({i});
    offset = offset + shape[axis];
  }
}

void map_concat(Mapper& m) { join_inputs(m, 0, 1); }

// After the result's scale and zero point, each part comes with its own.
void map_quantized_concat(Mapper& m) { join_inputs(m, 2, 3); }

void map_pad(Mapper& m) {
  const auto amounts = rules::pad_amounts(m.op);
  const std::string_view mode = m.op.word("mode", "constant");
  for (std::size_t axis = 0; axis < m.rank(); ++axis) {
    const auto [before, after] = amounts[axis];
    const bool is_plain = before == 0 && after == 0;
    if (!is_plain && (mode == "wrap" || !proves(at_least(min(before, after), 0)))) continue;
    m.keep(0, axis, axis + 1);
    if (is_plain) continue;
    // A mirrored or repeated element lies within twice the padding of where the index would read.
    const Link mirrored{-2 * (before + after), before + after};
    m.input(0, axis, axis, mode == "constant" ? Link::shifted(-before) : mirrored);
  }
  m.spare({0});
}

// [before..., size, after...] at [indices...] -> [before..., indices..., after...]
void map_gather(Mapper& m) {
  const std::size_t data_rank = m.op.shape(0).size();
  const std::size_t index_rank = m.op.shape(1).size();
  const std::size_t axis = m.named_axis(0, data_rank);
  for (std::size_t label = 0; label < m.rank(); ++label) {
    const bool is_index = label >= axis && label < axis + index_rank;
    m.input(is_index ? 1 : 0, is_index ? label - axis : (label < axis ? label : label + 1 - index_rank), label);
    m.output(0, label, label);
  }
  m.spare({0});
}

// The indices and the updates have one shape, and may be shorter than the data.
void map_along_elements(Mapper& m) {
  const std::size_t axis = m.named_axis(0, m.rank());
  for (std::size_t other = 0; other < m.rank(); ++other) {
    if (other == axis || !proves_equal(m.op.shape(0)[other], m.op.shape(1)[other])) continue;
    for (std::size_t i = 0; i < m.op.input_count(); ++i) m.keep(i, other, other + 1);
  }
  m.spare({0, 1, 2});
}

// Each tuple of indices picks a block of the data's last axes.
void map_gather_nd(Mapper& m) {
  const auto shared = static_cast<std::size_t>(m.op.integer("batch_dims", 0));
  const std::size_t tuples = m.op.shape(1).size() - 1;
  const std::size_t data_rank = m.op.shape(0).size();
  for (std::size_t axis = 0; axis < shared; ++axis) {
    if (!proves_equal(m.op.shape(0)[axis], m.op.shape(1)[axis])) throw Undetermined();
    m.input(0, axis, axis);
  }
  m.keep(1, 0, tuples);
  for (std::size_t axis = tuples; axis < m.rank(); ++axis) {
    m.input(0, data_rank - (m.rank() - axis), axis);
    m.output(0, axis, axis);
  }
  m.mapping.inputs[1].axes.resize(tuples + 1);
  m.spare({0}, SpareAxis::Last);
}

void map_scatter_nd(Mapper& m) {
  const auto depth = m.op.shape(1).back().constant();
  if (!depth) throw Undetermined();
  for (auto axis = static_cast<std::size_t>(*depth); axis < m.rank(); ++axis) {
    m.keep(0, axis, axis + 1);
    m.input(2, m.op.shape(2).size() - (m.rank() - axis), axis);
  }
  m.spare({0, 2}, SpareAxis::Last);
}

void map_one_hot(Mapper& m) {
  const std::size_t axis = m.named_axis(-1, m.rank());
  for (std::size_t label = 0; label < m.rank(); ++label) {
    if (label == axis) continue;
    m.input(0, label < axis ? label : label - 1, label);
    m.output(0, label, label);
  }
  m.spare({0});
}

void map_trilu(Mapper& m) {
  if (m.rank() < 2) throw Undetermined();
  m.keep(0, 0, m.rank() - 2);
  m.spare({0});
}

void map_reverse_sequence(Mapper& m) {
  const std::size_t batch = m.op.axis(m.op.integer("batch_axis", 1), m.rank());
  m.keep_all_but(0, m.op.axis(m.op.integer("time_axis", 0), m.rank()));
  m.input(1, 0, batch);
}

void map_block_move(Mapper& m) {
  const Dim block = m.op.integer("blocksize");
  const Link link = m.op.node.is("DepthToSpace") ? Link{.divisor = block} : Link{0, block - 1, block};
  m.keep(0, 0, 1);
  for (const std::size_t axis : {2U, 3U}) {
    m.input(0, axis, axis, link);
    m.output(0, axis, axis);
  }
}

// Upsampling by a whole factor treats every part of an axis alike.
std::optional<Link> upsampling_link(const Op& op, std::int64_t factor) {
  const std::string_view mode = op.word("mode", "nearest");
  const std::string_view coordinates = op.word("coordinate_transformation_mode", "half_pixel");
  const bool is_centred = coordinates == "half_pixel" || coordinates == "pytorch_half_pixel";
  if (!is_centred && coordinates != "asymmetric") return std::nullopt;
  if (mode == "nearest") {
    const std::string_view rounding = op.word("nearest_mode", "round_prefer_floor");
    const bool repeats = is_centred ? rounding.starts_with("round") : rounding == "floor";
    return repeats ? Link{.divisor = factor} : Link{-factor, factor, 1, factor};
  }
  // In halves of an output element, so that the centre is whole.
  const Dim centre = is_centred ? 1 - factor : 0;
  const Dim element = 2 * factor;
  const Dim further = mode == "cubic" ? element : 0;
  return Link{centre - further, centre + element + further, 2, element};
}

void map_resize(Mapper& m) {
  constexpr std::int64_t kWithCoordinateModes = 11;
  constexpr std::size_t kScales = 2;
  constexpr std::size_t kSizes = 3;
  Op& op = m.op;
  if (op.opset < kWithCoordinateModes || op.word("coordinate_transformation_mode").starts_with("tf_"))
    throw Undetermined();
  const bool has_sizes = op.has(kSizes) && !contains(op.shape(kSizes), Dim(0));
  const Dims listed = op.list("axes", kSizes + 1).value_or(Dims());
  const auto named = op.axes(listed, m.rank());
  const bool spells_shape = has_sizes && named.empty() && op.word("keep_aspect_ratio_policy", "stretch") == "stretch";
  if (spells_shape) m.mapping.size_operand = kSizes;
  for (std::size_t axis = 0; axis < m.rank(); ++axis) {
    const auto place = named.empty() ? axis : static_cast<std::size_t>(std::ranges::find(named, axis) - named.begin());
    if (place == named.size() && !named.empty()) {
      m.keep(0, axis, axis + 1);
      continue;
    }
    const Dim size = op.shape(0)[axis];
    const auto factor = size == 0 ? std::nullopt : divide_exactly(m.result()[axis], size).value_or(0).constant();
    if (factor < 1 || (has_sizes ? !spells_shape : op.real(kScales, place).constant() != static_cast<double>(*factor)))
      continue;
    const auto link = *factor > 1 ? upsampling_link(op, *factor) : std::nullopt;
    if (*factor > 1 && !link) continue;
    m.input(0, axis, axis, link);
    m.output(0, axis, axis);
  }
}

constexpr auto kMovementRows = std::to_array<Row>({
    {"Transpose", map_transpose},
    {"Expand", map_expand},
    {"ConstantOfShape", map_constant_of_shape},
    {"Tile", map_tile},
    {"Slice", map_slice},
    {"Split", map_split},
    {"Concat", map_concat},
    {"com.microsoft.QLinearConcat", map_quantized_concat},
    {"Pad", map_pad},
    {"Gather", map_gather},
    {"GatherElements ScatterElements", map_along_elements},
    {"GatherND", map_gather_nd},
    {"ScatterND", map_scatter_nd},
    {"OneHot", map_one_hot},
    {"Trilu", map_trilu},
    {"ReverseSequence", map_reverse_sequence},
    {"DepthToSpace SpaceToDepth", map_block_move},
    {"Resize", map_resize},
});

}  // namespace

std::span<const Row> movement_rows() { return kMovementRows; }

}  // namespace slicewise::mappings
