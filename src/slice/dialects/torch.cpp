// PyTorch's slicing operators, and the single-axis slice_tensor.
#include "slice/dialects/lowering.h"
#include "slice/pieces.h"

namespace slicewise::dialects {
namespace {

constexpr Reshaping kReshaping{"squeeze", "unsqueeze", "dim", "view", "size", true};

SliceItem on_dim(SliceItem item, const Arguments& arguments, SliceItem::Reader reader = nullptr) {
  item.axis = arguments.number("dim");
  item.reader = reader;
  return item;
}

Window read_forward(const SliceItem& item, Dim size, Validity& validity) {
  validity.require(greater(item.step, 0), "step is {}, but must be positive", item.step);
  return read_range(item, size);
}

Items read_slice(const Arguments& arguments) {
  if (proves(at_most(arguments.dim("step"), 0))) fail("step is {}, but must be positive", arguments.dim("step"));
  return {on_dim(SliceItem::range(arguments.optional("start"), arguments.optional("end"), arguments.dim("step")),
                 arguments, read_forward)};
}

Items read_slice_tensor(const Arguments& arguments) {
  return {on_dim(SliceItem::range(arguments.optional("start"), arguments.optional("stop"), arguments.dim("step")),
                 arguments)};
}

Items read_narrow(const Arguments& arguments) {
  const auto read = [](const SliceItem& item, Dim size, Validity& validity) {
    const Dim start = wrap_index(*item.start, size);
    for (const Condition& fits : {at_least(start, 0), at_least(*item.stop, 0), at_most(*item.stop, size - start)}) {
      validity.require(fits, "start {} and length {} do not fit axis {}, which has size {}", *item.start, *item.stop,
                       validity.axis, size);
    }
    return Window{start, 1, *item.stop};
  };
  return {on_dim(SliceItem::range(arguments.dim("start"), arguments.dim("length")), arguments, read)};
}

Items read_select(const Arguments& arguments) { return {on_dim(SliceItem::index(arguments.dim("index")), arguments)}; }

Items read_flip(const Arguments& arguments) {
  Items items;
  for (const std::int64_t axis : arguments.axes("dims", "dims")) items.push_back({.step = -1, .axis = axis});
  return items;
}

Dim size_along_dim(const Arguments& arguments) {
  const List shape = arguments.list("shape");
  const Dim axis = wrap_index(arguments.number("dim"), shape.size());
  if (axis.offset() < 0 || axis.offset() >= std::ssize(shape))
    fail("dim {} is out of range for rank {}", arguments.dim("dim"), shape.size());
  return shape[static_cast<std::size_t>(axis.offset())];
}

std::vector<Items> pieces_of_length(Dim length, Dim count, const Arguments& arguments) {
  std::vector<Items> pieces(piece_count("the number of pieces", count));
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces[i] = {on_dim(SliceItem::range(length * i, length * (i + 1)), arguments)};
  return pieces;
}

std::vector<Items> read_split(const Arguments& arguments) {
  constexpr std::string_view kName = "split_size_or_sections";
  if (arguments.is_list(kName)) return pieces_of_lengths(arguments.list(kName), arguments.number("dim"));
  const Dim size = size_along_dim(arguments);
  const Dim length = arguments.dim(kName);
  if (proves(less(length, 0)) || (length == 0 && size != 0)) fail("{} is {}, but must be positive", kName, length);
  return pieces_of_length(length, length == 0 ? 1 : max(ceil_div(size, length), 1), arguments);
}

// There may be fewer pieces than were asked for.
std::vector<Items> read_chunk(const Arguments& arguments) {
  const Dim size = size_along_dim(arguments);
  const auto chunks = static_cast<std::int64_t>(piece_count("chunks", arguments.dim("chunks")));
  const Dim length = ceil_div(size, chunks);
  const bool fills_all = proves_any({equal(size, 0), less(length * (chunks - 1), size)});
  return pieces_of_length(length, fills_all ? chunks : ceil_div(size, length), arguments);
}

std::vector<Items> read_tensor_split(const Arguments& arguments) {
  constexpr std::string_view kName = "indices_or_sections";
  std::vector<Items> pieces;
  if (arguments.is_list(kName)) {
    std::optional<Dim> start;
    for (const Dim index : arguments.list(kName)) {
      pieces.push_back({on_dim(SliceItem::range(start, index), arguments)});
      start = index;
    }
    pieces.push_back({on_dim(SliceItem::range(start), arguments)});
    return pieces;
  }
  // The item holds its index and the number of pieces. The first size % pieces are one longer.
  const auto read = [](const SliceItem& item, Dim size, Validity&) {
    const auto boundary = [&](Dim i) { return i * floor_div(size, *item.stop) + min(i, floor_mod(size, *item.stop)); };
    return Window{boundary(*item.start), 1, ceil_div(size - *item.start, *item.stop)};
  };
  pieces.resize(piece_count(kName, arguments.dim(kName)));
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces[i] = {on_dim(SliceItem::range(i, pieces.size()), arguments, read)};
  return pieces;
}

std::vector<Items> read_unbind(const Arguments& arguments) {
  const Dim size = size_along_dim(arguments);
  std::vector<Items> pieces(size == 0 ? 0 : piece_count("the number of pieces", size));
  for (std::size_t i = 0; i < pieces.size(); ++i) pieces[i] = {on_dim(SliceItem::index(i), arguments)};
  return pieces;
}

// Last axis first, so that a select does not move the axes that are still to come.
template <class WriteCut>
Operations write_axis_by_axis(const Selection& selection, const WriteCut& write_cut) {
  Lowering lowering(selection);
  lowering.flip_backward_cuts("flip", "dims");
  const std::vector<Cut> cuts = lowering.all_cuts();
  for (const Cut& cut : std::views::reverse(cuts)) {
    if (contains(lowering.dropped, Dim(cut.axis))) {
      lowering.add("select", {{"dim", Dim(cut.axis)}, {"index", index_of(cut, selection.hints)}});
    } else if (std::ranges::count(lowering.cuts, cut.axis, &Cut::axis) > 0) {
      write_cut(lowering, cut);
    }
  }
  lowering.dropped.clear();
  return lowering.finish(kReshaping);
}

void add_slice(Lowering& lowering, const Cut& cut, std::string_view name, std::string stop_name) {
  const auto [start, stop, step] = lowering.clamped(cut);
  const auto value = [](const std::optional<Dim>& bound) {
    return bound ? Argument::Value(*bound) : Argument::Value();
  };
  lowering.add(name,
               {{"dim", Dim(cut.axis)}, {"start", value(start)}, {std::move(stop_name), value(stop)}, {"step", step}});
}

Operations write_slice(const Selection& selection) {
  return write_axis_by_axis(selection,
                            [](Lowering& lowering, const Cut& cut) { add_slice(lowering, cut, "slice", "end"); });
}

Operations write_slice_tensor(const Selection& selection) {
  return write_axis_by_axis(
      selection, [](Lowering& lowering, const Cut& cut) { add_slice(lowering, cut, "slice_tensor", "stop"); });
}

Operations write_narrow(const Selection& selection) {
  return write_axis_by_axis(selection, [](Lowering& lowering, const Cut& cut) {
    if (cut.window.step != 1) return add_slice(lowering, cut, "slice", "end");
    lowering.add("narrow",
                 {{"dim", Dim(cut.axis)}, {"start", *inside_bounds(cut).start}, {"length", cut.window.count}});
  });
}

constexpr auto kDialects = std::to_array<Dialect>({
    {"torch", "dim=0, start=None, end=None, step=1", read_slice, write_slice},
    {"torch_narrow", "dim, start, length", read_narrow, write_narrow},
    {"torch_select", "dim, index", read_select},
    {"torch_flip", "dims[]", read_flip},
    {"torch_split", "shape[], split_size_or_sections, dim=0", nullptr, nullptr, read_split},
    {"torch_chunk", "shape[], chunks, dim=0", nullptr, nullptr, read_chunk},
    {"torch_tensor_split", "indices_or_sections, dim=0", nullptr, nullptr, read_tensor_split},
    {"torch_unbind", "shape[], dim=0", nullptr, nullptr, read_unbind},
    {"slice_tensor", "dim, start=None, stop=None, step=1", read_slice_tensor, write_slice_tensor},
});

}  // namespace

std::span<const Dialect> torch_dialects() { return kDialects; }

}  // namespace slicewise::dialects
