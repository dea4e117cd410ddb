// The table of dialects, and the reading that they share.
#include "slice/dialects/dialect.h"

#include <numeric>

#include "dim/algebra/context.h"
#include "slice/dialects/lowering.h"
#include "slice/pieces.h"

namespace slicewise {
namespace dialects {
namespace {

Operations write_numpy(const Selection& selection) {
  return selection.is_identity() ? Operations() : Operations{{"getitem", {{"key", to_string(selection.to_slice())}}}};
}

Argument::Value default_value(std::string_view source) {
  if (source == "None") return {};
  if (source.starts_with('\'')) return std::string(source.substr(1, source.size() - 2));
  return Dim(source == "1" ? 1 : 0);
}

// In the order of the parameters, with defaults filled in.
std::vector<Argument> bind(const Dialect& dialect, std::vector<Argument> given) {
  const auto parameters = parameters_of(dialect);
  std::vector<std::string_view> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  if (given.size() > names.size())
    fail("{} takes {}: {}", dialect.name, counted(names.size(), "argument"), join(names));
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].name.empty()) given[i].name = names[i];
    if (!contains(names, given[i].name))
      fail("{} has no argument {}; it takes {}", dialect.name, quote(given[i].name), join(names));
    if (std::ranges::count(given, given[i].name, &Argument::name) > 1) fail("{} is given twice", given[i].name);
  }
  std::vector<Argument> bound;
  for (const Parameter& parameter : parameters) {
    const auto found = std::ranges::find(given, parameter.name, &Argument::name);
    const bool is_given = found != given.end() && found->value.index() != 0;
    if (!is_given && !parameter.fallback) fail("{} needs the argument {}", dialect.name, parameter.name);
    bound.push_back({std::string(parameter.name), is_given ? found->value : default_value(*parameter.fallback)});
  }
  return bound;
}

}  // namespace

const Argument::Value& Arguments::value(std::string_view name) const {
  static const Argument::Value kNone;
  const auto found = std::ranges::find(arguments_, name, &Argument::name);
  return found == arguments_.end() ? kNone : found->value;
}

Dim Arguments::dim(std::string_view name) const {
  const auto* dim = std::get_if<Dim>(&value(name));
  if (dim == nullptr) fail("{} is {}, but must be an integer", name, to_string(value(name)));
  return *dim;
}

std::int64_t Arguments::number(std::string_view name) const {
  if (!dim(name).is_constant()) fail("{} is {}, but must be a number", name, dim(name));
  return dim(name).offset();
}

std::string_view Arguments::word(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const auto* word = std::get_if<std::string>(&value(name));
  if (has(name) && (word == nullptr || !contains(choices, *word)))
    fail("{} is {}, but must be one of {}", name, to_string(value(name)), join(choices));
  return word != nullptr ? std::string_view(*word) : "";
}

List Arguments::list(std::string_view name) const {
  if (const auto* list = std::get_if<List>(&value(name))) return *list;
  return has(name) ? List{dim(name)} : List();
}

List Arguments::list_like(std::string_view name, std::string_view like, Dim fallback) const {
  const std::size_t length = list(like).size();
  if (!has(name)) return List(length, fallback);
  if (list(name).size() != length)
    fail("{} is {} and {} is {}: their lengths differ", like, Dims(list(like)), name, Dims(list(name)));
  return list(name);
}

List Arguments::steps(std::string_view name, std::string_view like) const {
  List steps = list_like(name, like, 1);
  if (contains(steps, Dim(0))) fail("{} is {}, but a step must not be 0", name, Dims(steps));
  return steps;
}

std::vector<std::int64_t> Arguments::axes(std::string_view name, std::string_view like) const {
  std::vector<std::int64_t> axes;
  for (const Dim axis : list_like(name, like, 0)) {
    if (!axis.is_constant()) fail("{} is {}, but must hold numbers", name, Dims(list(name)));
    if (has(name) && contains(axes, axis.offset()))
      fail("{} is {}, which repeats axis {}", name, Dims(list(name)), axis);
    axes.push_back(has(name) ? axis.offset() : std::ssize(axes));
  }
  return axes;
}

std::span<const Dialect> all_dialects() {
  static const std::vector<Dialect> kAll = [] {
    std::vector<Dialect> all{{"numpy", "", nullptr, write_numpy}};
    for (const auto family : {onnx_dialects, tensorflow_dialects, torch_dialects, paddle_dialects, tvm_dialects,
                              tract_dialects, openvino_dialects, stablehlo_dialects, tensorrt_dialects}) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    return all;
  }();
  return kAll;
}

const Dialect& find_dialect(std::string_view name) {
  std::string plain(name);
  std::ranges::transform(plain, plain.begin(),
                         [](unsigned char c) { return c == '-' ? '_' : static_cast<char>(std::tolower(c)); });
  for (const auto& [nickname, full] : {std::pair("tf", "tensorflow"), {"pytorch", "torch"}, {"trt", "tensorrt"}}) {
    if (plain == nickname) plain = full;
  }
  const auto found = std::ranges::find(all_dialects(), plain, &Dialect::name);
  if (found != all_dialects().end()) return *found;
  fail("there is no dialect {}; there are {}", quote(name), join(all_dialects(), ", ", std::mem_fn(&Dialect::name)));
}

std::vector<Parameter> parameters_of(const Dialect& dialect) {
  std::vector<Parameter> parameters;
  for (const std::string_view part : split_outside_brackets(dialect.parameters, ',')) {
    const std::size_t equals = part.find('=');
    parameters.push_back({part.substr(0, part.find_first_of("[=")), part.find('[') != std::string_view::npos,
                          equals == std::string_view::npos ? std::nullopt : std::optional(part.substr(equals + 1))});
  }
  return parameters;
}

Items items_by_axis(const Arguments& arguments, std::string_view starts, std::string_view stops, std::string_view steps,
                    std::string_view axes, SliceItem::Reader reader) {
  const List start = arguments.list(starts);
  const List stop = arguments.list_like(stops, starts);
  const List step = arguments.steps(steps, starts);
  Items items;
  for (const std::int64_t axis : arguments.axes(axes, starts)) {
    const std::size_t i = items.size();
    items.push_back({SliceItem::Kind::Range, start[i], stop[i], step[i], reader, axis});
  }
  return items;
}

Items items_by_masks(const List& begin, const List& end, const List& strides, const Masks& masks,
                     SliceItem::Reader reader) {
  Items items;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const auto is_set = [&](std::uint64_t mask) { return i < Masks::kBits && (mask >> i & 1U) != 0; };
    if (is_set(masks.ellipsis)) {
      if (std::ranges::count(items, SliceItem::Kind::Ellipsis, &SliceItem::kind) > 0)
        fail("ellipsis_mask is {}, which marks more than one ellipsis", masks.ellipsis);
      items.push_back(SliceItem::ellipsis());
    } else if (is_set(masks.new_axis)) {
      items.push_back(SliceItem::new_axis());
    } else if (strides[i] == 0) {
      fail("strides is {}, but a step must not be 0", Dims(strides));
    } else if (is_set(masks.shrink_axis)) {
      items.push_back({.kind = SliceItem::Kind::Index, .start = begin[i], .step = strides[i]});
    } else {
      const auto unless = [&](std::uint64_t mask, Dim bound) {
        return is_set(mask) ? std::nullopt : std::optional(bound);
      };
      items.push_back(
          {SliceItem::Kind::Range, unless(masks.begin, begin[i]), unless(masks.end, end[i]), strides[i], reader});
    }
  }
  return items;
}

Window read_with_onnx_clamp(const SliceItem& item, Dim size, Validity& /*validity*/) {
  return read_range(item, size, Clamp::Onnx);
}

Window read_not_reversed(const SliceItem& item, Dim size, Validity& validity) {
  const Bounds bounds{item.start, item.stop, item.step};
  const Dim distance =
      clamped_start(size, bounds.closed_stop(), item.step) - clamped_start(size, bounds.closed_start(), item.step);
  validity.require(at_least(select(greater(item.step, 0), distance, -distance), 0),
                   "on axis {}, the end {} lies behind the begin {}", validity.axis, bounds.closed_stop(),
                   bounds.closed_start());
  return read_range(item, size);
}

Window read_counted(const SliceItem& item, Dim size, Validity& validity) {
  const Window window{*item.start, item.step, *item.stop};
  validity.require(at_least(window.count, 0), "on axis {}, the size {} is negative", validity.axis, window.count);
  for (const Dim index : {window.start, window.last()}) {
    const Condition exists = both(at_least(index, 0), less(index, size));
    validity.require(index.is_unknown() ? at_most(window.count, 0) : either(at_most(window.count, 0), exists),
                     "{} elements from {} in steps of {} leave axis {}, which has size {}", window.count, window.start,
                     window.step, validity.axis, size);
  }
  return window;
}

Window read_piece(const SliceItem& item, Dim size, Validity& validity) {
  const Dim start = *item.start;
  const Dim stop = item.stop.value_or(size);
  for (const Condition& ordered : {at_least(start, 0), at_least(stop, start), at_least(size, stop)}) {
    validity.require(stop.is_unknown() ? Condition::of(false) : ordered,
                     "{} to {} does not lie in axis {}, which has size {}", start, stop, validity.axis, size);
  }
  validity.require(greater(item.step, 0), "on axis {}, the stride {} is not positive", validity.axis, item.step);
  return {start, item.step, ceil_div(stop - start, item.step)};
}

Window require_one_element(const Window& window, Validity& validity) {
  validity.require(equal(window.count, 1), "axis {} is dropped, but has {} elements", validity.axis, window.count);
  return {window.start, 1, 1};
}

std::size_t piece_count(std::string_view what, Dim count) {
  constexpr std::int64_t kMostPieces = 1 << 20;  // Each piece takes memory.
  count = shorten(count);
  if (!count.is_constant()) fail("{} is {}, which depends on the size; fix or assume the size", what, count);
  if (count.offset() < 1 || count.offset() > kMostPieces)
    fail("{} is {}, but must be from 1 to {}", what, count, kMostPieces);
  return static_cast<std::size_t>(count.offset());
}

std::vector<Items> pieces_of_lengths(const List& lengths, std::int64_t axis) {
  // The step carries the total, plus 1 so that it is never 0.
  const auto read = [](const SliceItem& item, Dim size, Validity& validity) {
    validity.require(equal(item.step - 1, size), "the split sizes add up to {}, but axis {} has size {}", item.step - 1,
                     validity.axis, size);
    return read_piece(SliceItem::range(item.start, item.stop), size, validity);
  };
  if (std::ranges::any_of(lengths, [](Dim length) { return proves(less(length, 0)); }))
    fail("the split sizes {} include a negative one", Dims(lengths));
  const Dim total = std::accumulate(lengths.begin(), lengths.end(), Dim(0));
  std::vector<Items> pieces;
  for (const Window& piece : consecutive_windows(lengths)) {
    pieces.push_back({{SliceItem::Kind::Range, piece.start, piece.start + piece.count, total + 1, read, axis}});
  }
  return pieces;
}

}  // namespace dialects

std::vector<Slice> Slice::pieces_from(std::string_view dialect, std::vector<Argument> arguments) {
  const dialects::Dialect& entry = dialects::find_dialect(dialect);
  if (entry.read == nullptr && entry.read_pieces == nullptr) fail("{} has no arguments to read", entry.name);
  Operation source{std::string(entry.name), dialects::bind(entry, std::move(arguments))};
  const dialects::Arguments bound(source.arguments);
  std::vector<Slice> slices;
  for (dialects::Items& items :
       entry.read != nullptr ? std::vector<dialects::Items>{entry.read(bound)} : entry.read_pieces(bound)) {
    auto own = std::make_shared<Operation>(source);
    if (entry.read == nullptr) own->arguments.push_back({"output", Dim(slices.size())});
    Slice& slice = slices.emplace_back(std::move(items));
    slice.source_ = own;
    if (entry.covers_every_axis && !bound.has("axes") && !slice.items_.empty())
      slice.rank_ = *slice.items_.back().axis + 1;
  }
  return slices;
}

Slice Slice::from(std::string_view dialect, std::vector<Argument> arguments) {
  if (dialects::find_dialect(dialect).read_pieces != nullptr)
    fail("{} has several outputs; read it with pieces_from", dialect);
  return pieces_from(dialect, std::move(arguments))[0];
}

std::vector<Operation> Selection::to(std::string_view dialect) const {
  const dialects::Dialect& entry = dialects::find_dialect(dialect);
  if (entry.write == nullptr) fail("{} can only be read; write the framework's own slice instead", entry.name);
  // What is written need only be right where the slice is valid.
  std::optional<Facts::Scope> scope;
  for (const Condition& condition : conditions) {
    Facts& facts = context_of(condition.value)->facts;
    if (!scope) scope.emplace(facts);
    if (!facts.assume({condition})) fail("the slice is valid at no size: it needs {}", to_string(condition));
  }
  // No dialect can add an axis and empty it at once.
  Selection first = *this;
  std::vector<SliceItem> emptied;
  for (Axis& axis : first.axes) {
    const bool is_emptied = axis.source < 0 && axis.size != 1;
    emptied.push_back(is_emptied ? SliceItem::range(0, axis.size) : SliceItem::range());
    if (is_emptied) axis.size = 1;
  }
  std::vector<Operation> operations = entry.write(first);
  if (first.shape() != shape())
    std::ranges::copy(entry.write(Slice(emptied).on(first.shape())), std::back_inserter(operations));
  return operations;
}

}  // namespace slicewise
