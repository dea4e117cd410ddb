// A slice before it meets a shape, and the meeting.
#include "dim/algebra/context.h"
#include "slice/resolve.h"

namespace slicewise {
namespace {

std::size_t count_kind(std::span<const SliceItem> items, SliceItem::Kind kind) {
  return static_cast<std::size_t>(std::ranges::count(items, kind, &SliceItem::kind));
}

std::size_t checked_axis(std::int64_t axis, std::size_t rank) {
  const std::int64_t wrapped = wrap_index(axis, rank).offset();
  if (wrapped < 0 || wrapped >= static_cast<std::int64_t>(rank))
    fail("axis {} is out of range for rank {}", axis, rank);
  return static_cast<std::size_t>(wrapped);
}

bool is_symbolic(const SliceItem& item) {
  return !item.step.is_constant() || !item.start.value_or(0).is_constant() || !item.stop.value_or(0).is_constant();
}

template <class Size, class Visit>
void resolve_slice(const Slice& slice, std::span<const SliceItem> items, std::optional<std::int64_t> rank,
                   std::span<const Size> shape, Validity& validity, const Visit& visit) {
  try {
    if (rank && *rank != std::ssize(shape))
      fail("the lists are for rank {}, but the shape has rank {}", *rank, shape.size());
    resolve(items, shape, validity, visit);
  } catch (const InputError& error) {
    // Items no longer know their arguments' names, so the call is quoted.
    if (slice.source() == nullptr) throw;
    fail("{}, in {}", error.what(), to_string(slice));
  }
}

}  // namespace

bool Validity::record(const Condition& condition) {
  const auto holds = decide(condition);
  if (!holds && open_ == nullptr) fail("a slice with symbolic bounds needs symbolic sizes, or numbers for its symbols");
  if (!holds) push_unique(*open_, normalize(condition));
  return holds != false;
}

void refuse_rank(std::size_t indexed, std::size_t rank) {
  fail("too many indices: the slice has {}, but the shape has rank {}", indexed, rank);
}

void check_items(std::span<const SliceItem> items) {
  if (const std::size_t count = count_kind(items, SliceItem::Kind::Ellipsis); count > 1)
    fail("a slice may have one ellipsis ('...'), not {}", count);
  for (const SliceItem& item : items) {
    if (item.step == 0) fail("step is 0 at position {}; it must not be 0", &item - items.data());
    if (item.axis.has_value() != items[0].axis.has_value())
      fail("either every item of a slice names its axis, or none does");
    if (item.kind == SliceItem::Kind::Index && !item.start && item.reader == nullptr) fail("an index needs a value");
  }
}

SmallVector<SliceItem, 8> by_position(std::span<const SliceItem> items, std::size_t rank) {
  SmallVector<SliceItem, 8> key(rank);
  SmallVector<std::size_t> inserted;
  const std::size_t output_rank =
      rank + count_kind(items, SliceItem::Kind::NewAxis) - std::min(rank, count_kind(items, SliceItem::Kind::Index));
  for (const SliceItem& item : items) {
    if (!reads_axis(item)) {
      inserted.push_back(checked_axis(*item.axis, output_rank));
      continue;
    }
    SliceItem& slot = key[checked_axis(*item.axis, rank)];
    if (slot.axis) fail("axes {} and {} are the same axis at rank {}", *slot.axis, *item.axis, rank);
    slot = item;
  }
  std::sort(inserted.begin(), inserted.end());
  for (const std::size_t position : inserted) {
    auto at = key.begin();
    for (std::size_t passed = 0; at != key.end() && passed < position; ++at)
      passed += std::size_t{at->kind != SliceItem::Kind::Index};
    key.insert(at, SliceItem::new_axis());
  }
  for (SliceItem& item : key) item.axis.reset();
  return key;
}

Atoms symbols_in(std::span<const Dim> dims) {
  Clause all;
  for (const Dim dim : dims) all.push_back({dim});
  return symbols_of(all);
}

Dim prefer_sizes(Dim dim, const Atoms& sizes) {
  Context* context = context_of(dim);
  if (context == nullptr) return dim;
  return map_terms(dim, [&](const Atom& atom) {
    if (atom.kind != Kind::Symbol) {
      Dims operands;
      for (const Dim operand : atom.operands) operands.push_back(prefer_sizes(operand, sizes));
      return std::ranges::equal(std::span<const Dim>(operands), atom.operands) ? atom.self : rebuild(atom, operands);
    }
    const auto size = context->find_symbol(context->info(atom).name);
    return size && contains(sizes, as_atom(*size)) ? *size : atom.self;
  });
}

Slice::Slice(std::vector<SliceItem> items) : items_(std::move(items)) { check_items(items_); }

Selection Slice::on(std::span<const Dim> shape) const {
  Selection selection{.input_shape = {shape.begin(), shape.end()}};
  Validity validity(&selection.conditions);
  for (const Dim size : shape) {
    if (size.is_unknown() || range(size).high < 0) fail("the shape {} has the dim {}, which is no size", shape, size);
  }
  SmallVector<SliceItem, 8> items(items_);
  const Atoms sizes = conditions_.empty() && std::ranges::none_of(items_, is_symbolic) ? Atoms() : symbols_in(shape);
  for (SliceItem& item : items) {
    item.step = prefer_sizes(item.step, sizes);
    for (auto* bound : {&item.start, &item.stop}) {
      if (!*bound) continue;
      const Dim preferred = prefer_sizes(**bound, sizes);
      *bound = preferred;
      selection.hints.push_back(preferred);
    }
  }
  for (const auto [value, relation] : conditions_) {
    validity.require({prefer_sizes(value, sizes), relation}, "the slice was composed for a shape where {}",
                     to_string(Condition{value, relation}));
  }
  selection.windows.reserve(shape.size());
  selection.axes.reserve(shape.size());
  resolve_slice(*this, items, rank_, shape, validity, [&](int source, Window window, bool is_kept) {
    if (window.start.is_unknown() || window.count.is_unknown())
      fail("the slice of axis {} overflows 64 bits or is too complex", source);
    window.count = shorten(window.count);
    if (source >= 0) selection.windows.push_back(window);
    if (is_kept) selection.axes.push_back({source, window.count});
  });
  return selection;
}

std::size_t Slice::shape(std::span<const std::int64_t> sizes, std::span<std::int64_t> out) const {
  Validity validity;
  std::size_t rank = 0;
  for (const std::int64_t size : sizes)
    validity.require(at_least(size, 0), "the shape has the dim {}, which is no size", size);
  resolve_slice(*this, items_, rank_, sizes, validity, [&](int, const Window& window, bool is_kept) {
    if (!is_kept) return;
    if (!window.count.is_constant() || rank == out.size())
      fail("the output's shape is symbolic, or has more than {} dims", out.size());
    out[rank] = window.count.offset();
    ++rank;
  });
  return rank;
}

std::vector<Dim> Slice::output_from(std::span<const Dim> input_shape, Symbols& symbols) const {
  Dims sizes(input_shape);
  for (Dim& size : sizes) {
    if (size.is_unknown()) size = symbols.context().unbacked_symbol("unknown", kSizes);
  }
  std::vector<Dim> shape = on(sizes).shape();
  for (Dim& dim : shape) {
    if (traits_of(dim).unbacked) dim = Dim::unknown();
  }
  return shape;
}

InputFacts Slice::input_from(std::span<const Dim> output_shape, Symbols& symbols) const {
  Context& context = symbols.context();
  const std::size_t added = count_kind(items_, SliceItem::Kind::NewAxis);
  if (output_shape.size() < added) fail("the output {} has fewer axes than the slice adds", output_shape);
  // Unbacked symbols, since equations are solved for those first.
  Dims sizes;
  while (sizes.size() < output_shape.size() - added + count_kind(items_, SliceItem::Kind::Index)) {
    sizes.push_back(context.unbacked_symbol(text("axis_{}", sizes.size()), kSizes));
  }
  const Facts::Scope scope(context.facts);
  const Selection selection = on(sizes);
  std::vector<Condition> facts = selection.conditions;
  for (std::size_t i = 0; i < output_shape.size(); ++i) facts.push_back(equal(selection.axes[i].size, output_shape[i]));
  for (const Condition& fact : facts) {
    if (!context.facts.assume({fact})) fail("no input gives the output {}", output_shape);
  }
  InputFacts input;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const Dim size = simplify(sizes[axis]);
    const bool is_settled = !traits_of(size).unbacked;
    const Interval bounds = range(size);
    Dim least = is_settled ? size : bounds.low;
    std::optional<Dim> most =
        is_settled ? std::optional(size) : (bounds.high < kMaxSize ? std::optional<Dim>(bounds.high) : std::nullopt);
    const auto kept = std::ranges::find(selection.axes, static_cast<int>(axis), &Selection::Axis::source);
    const Dim count =
        kept != selection.axes.end() ? output_shape[static_cast<std::size_t>(kept - selection.axes.begin())] : 1;
    if (!is_settled && context_of(count) != nullptr) {
      // The input is near count * |step|, as far off as the bounds are from the ends.
      const Dim span = count * max(selection.windows[axis].step, -selection.windows[axis].step);
      constexpr std::int64_t kFurthest = 1 << 16;  // Each doubling costs the bisections one more proof.
      const auto offsets = std::views::iota(-kFurthest, kFurthest);
      const auto below =
          std::ranges::partition_point(offsets, [&](std::int64_t k) { return proves(at_least(size, span + k)); });
      const auto above =
          std::ranges::partition_point(offsets, [&](std::int64_t k) { return !proves(at_most(size, span + k)); });
      if (below != offsets.begin()) least = max(span + (*below - 1), least);
      if (above != offsets.end() && !most) most = span + *above;
    }
    input.shape.push_back(is_settled ? std::optional(size) : std::nullopt);
    input.least.push_back(least);
    input.most.push_back(most);
  }
  return input;
}

}  // namespace slicewise
