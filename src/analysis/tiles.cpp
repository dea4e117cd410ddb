#include "analysis/tiles.h"

#include "analysis/requirements.h"
#include "analysis/sizes.h"
#include "analysis/tiled_axis.h"

namespace slicewise {
namespace {

// A model that takes none of so many aligned sizes in a row is taken to refuse them all.
constexpr std::int64_t kTriedSizes = 256;
// The plan for more would take gigabytes.
constexpr std::size_t kMostTiles = 1'000'000;

class TilePlanner {
 public:
  TilePlanner(Inference& inference, const TileOptions& options)
      : inference_(inference),
        model_(inference.result().model),
        max_size_(options.max_size),
        demands_(find_requirements(inference.result(), symbols_)),
        constraints_(find_constraints(inference.result(), demands_, symbols_)) {
    if (max_size_ < 1) fail("the largest size of a tile is at least 1, not {}", max_size_);
    read_shapes(options);
    if (const auto why = unmet_requirement(whole_)) throw ModelError(*why);
  }

  Tiling plan() {
    const Facts::Scope scope(inference_.knowledge().facts());
    const auto groups = find_long_axes();
    assume_sizes();
    for (const auto& names : groups) cuts_.push_back({TiledAxis(inference_, names, whole_)});
    choose_tile_sizes();
    Tiling tiling;
    for (const ValueId id : inputs_) tiling.inputs.push_back(whole_of(id, declared(id)));
    for (const Port& output : model_.main->outputs)
      tiling.outputs.push_back(whole_of(output.value, inference_.knowledge().current(output.value)));
    tiling.tiles.push_back({all_of(tiling.inputs), all_of(tiling.outputs), all_of(tiling.outputs)});
    for (const Cut& cut : cuts_) divide(cut, tiling);
    check_corners(whole_, 0);
    return tiling;
  }

 private:
  struct Cut {
    TiledAxis axis;
    std::int64_t tile_size = 0;
    std::int64_t last_size = 0;
  };

  const Tensor& declared(ValueId input) const { return inference_.result().interface.declared(input); }

  ValueId find_input(const std::string& name) const {
    std::vector<std::string_view> names;
    for (const ValueId id : inputs_) {
      if (model_[id].name == name || (name.empty() && inputs_.size() == 1)) return id;
      names.push_back(model_[id].name);
    }
    if (name.empty()) fail("give each shape with its input's name: {}", printable(join(names)));
    fail("the model has no input {}{}", quote(name), suggest(name, names));
  }

  void read_shapes(const TileOptions& options) {
    for (const Port& input : model_.main->inputs) {
      const bool is_given = options.shapes.contains(std::string(model_[input.value].name));
      if (model_[input.value].initializer == nullptr || is_given) inputs_.push_back(input.value);
    }
    for (const auto& [name, sizes] : options.shapes) {
      const Shape shape = declared(find_input(name)).shape;
      for (std::size_t axis = 0; axis < std::min(shape.size(), sizes.size()); ++axis) {
        if (!kSizes.contains(sizes[axis])) fail("{} is no size", sizes[axis]);
        const Atom* atom = as_atom(shape[axis]);
        if (atom != nullptr && atom->kind == Kind::Symbol)
          whole_.try_emplace(symbol_names(shape[axis])[0], sizes[axis]);
      }
    }
    for (const auto& [name, sizes] : options.shapes) {
      const ValueId id = find_input(name);
      const auto is_met = [&](Dim dim, std::int64_t size) { return value_at(dim, whole_) == size; };
      if (!std::ranges::equal(declared(id).shape, sizes, is_met)) {
        fail("{} is {}, so it cannot have the shape {}", quote(model_[id].name), to_string(declared(id)),
             to_string(Dims(sizes.begin(), sizes.end())));
      }
    }
    for (const ValueId id : inputs_) {
      if (std::ranges::any_of(declared(id).shape, [&](Dim dim) { return !value_at(dim, whole_); }))
        fail("the shape of {} is needed too", quote(model_[id].name));
    }
  }

  // Axes of several inputs are cut together if they have one name, or one size and one place from the end.
  std::vector<std::vector<std::string>> find_long_axes() {
    std::vector<std::vector<std::string>> groups;
    std::map<std::pair<std::size_t, std::int64_t>, std::size_t> by_place;
    for (const ValueId id : inputs_) {
      const Shape shape = declared(id).shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        for (const std::string& name : symbol_names(shape[axis])) {
          if (whole_.at(name) <= max_size_ || !long_.insert(name).second) continue;
          const auto [entry, is_new] = by_place.try_emplace({shape.size() - axis, whole_.at(name)}, groups.size());
          if (is_new) groups.emplace_back();
          groups[entry->second].push_back(name);
        }
      }
    }
    refuse_fixed_sizes();
    return groups;
  }

  // A long fixed axis beside free ones holds channels. With no more than a free batch, it is what was to be cut.
  void refuse_fixed_sizes() const {
    const auto is_fixed = [&](ValueId id) {
      return std::ranges::all_of(declared(id).shape | std::views::drop(1), &Dim::is_constant);
    };
    if (!long_.empty() || !std::ranges::all_of(inputs_, is_fixed)) return;
    for (const ValueId id : inputs_) {
      if (std::ranges::any_of(declared(id).shape, [&](Dim dim) { return dim.constant() > max_size_; })) {
        fail<ModelError>("cannot tile {}: its sizes are fixed at {}; free them with make-dynamic --free",
                         quote(model_[id].name), to_string(declared(id).shape));
      }
    }
  }

  // That leaves the shapes in terms of the axes that are cut, without their cases for empty tensors.
  void assume_sizes() {
    for (const auto& [name, size] : whole_) {
      const Dim symbol = inference_.knowledge().context().find_symbol(name).value();
      const Condition known = long_.contains(name) ? at_least(symbol, 1) : equal(symbol, size);
      if (!inference_.knowledge().facts().assume({known}))
        fail<ModelError>("the model cannot run where {} is {}", printable(name), size);
    }
  }

  std::optional<std::string> unmet_requirement(const Sizes& sizes) const {
    const auto is_met = [&](const Clause& clause) { return may_hold(clause, sizes); };
    const auto found = std::ranges::find_if_not(constraints_, is_met);
    if (found == constraints_.end()) return std::nullopt;
    const auto demand = std::ranges::find(demands_, *found, &Demand::clause);
    return text("the model cannot run at {}: {} needs {}",
                join(sizes, ", ", [](const auto& each) { return text("{}={}", printable(each.first), each.second); }),
                demand != demands_.end() ? model_.describe(*demand->node) : "an assumption",
                join(*found, " or ", [](const Condition& each) { return to_string(each); }));
  }

  static Sizes with_size(Sizes sizes, const TiledAxis& axis, std::int64_t size) {
    for (const std::string& name : axis.names()) sizes[name] = size;
    return sizes;
  }

  std::optional<std::string> objection(const TiledAxis& axis, std::int64_t size) const {
    if (auto why = unmet_requirement(with_size(whole_, axis, size))) return why;
    return axis.objection(size);
  }

  // The largest size that fits, or else the least that works.
  std::int64_t find_tile_size(const TiledAxis& axis) const {
    const std::int64_t period = axis.alignment();
    const std::int64_t least = axis.overlap() + period;
    const std::int64_t most = max_size_ - floor_mod(max_size_ - axis.size(), period).offset();
    std::optional<std::string> why;
    const auto works = [&](std::int64_t size) {
      auto found = objection(axis, size);
      if (found) why = found;
      return !found;
    };
    for (std::int64_t size = most; size >= least && size > most - kTriedSizes * period; size -= period) {
      if (works(size)) return size;
    }
    const std::int64_t next = std::max(least, most + period);
    for (std::int64_t size = next; size < axis.size() && size < next + kTriedSizes * period; size += period) {
      if (works(size)) return size;
    }
    if (why) throw ModelError(*why);
    return axis.size();
  }

  void choose_tile_sizes() {
    for (Cut& cut : cuts_) cut.tile_size = find_tile_size(cut.axis);
    const auto largest = std::ranges::max_element(cuts_, {}, &Cut::tile_size);
    if (largest != cuts_.end() && largest->tile_size > max_size_) {
      fail<ModelError>(
          "tiles of at most {} are too small: along {} they overlap by {}; the least size that works is {}", max_size_,
          printable(largest->axis.names()[0]), largest->axis.overlap(), largest->tile_size);
    }
    for (Cut& cut : cuts_) {
      cut.last_size = cut.axis.size() - (count_of(cut) - 1) * step_of(cut);
      while (cut.last_size < 1 || objection(cut.axis, cut.last_size)) cut.last_size += cut.axis.alignment();
    }
  }

  static std::int64_t step_of(const Cut& cut) { return cut.tile_size - cut.axis.overlap(); }
  static std::int64_t count_of(const Cut& cut) {
    return ceil_div(cut.axis.size() - cut.tile_size, step_of(cut)).offset() + 1;
  }

  // A requirement may tie several axes together.
  void check_corners(const Sizes& sizes, std::size_t next) const {
    if (next == cuts_.size()) {
      if (const auto why = unmet_requirement(sizes)) fail<ModelError>("cannot tile: {}", *why);
      return;
    }
    const Cut& cut = cuts_[next];
    for (const std::int64_t size : {cut.tile_size, cut.last_size})
      check_corners(with_size(sizes, cut.axis, size), next + 1);
  }

  Tiling::Whole whole_of(ValueId id, const Tensor& tensor) const {
    Tiling::Whole whole{std::string(model_[id].name), {}};
    for (const Dim dim : tensor.shape) whole.shape.push_back(value_at(dim, whole_).value_or(-1));
    if (!tensor.ranked || tensor.container != Container::Tensor || contains(whole.shape, -1))
      fail<ModelError>("cannot tile: the shape of {} is not known; see 'slicewise explain'", quote(whole.name));
    return whole;
  }

  static std::vector<Tile::Key> all_of(std::span<const Tiling::Whole> tensors) {
    std::vector<Tile::Key> keys;
    for (const Tiling::Whole& tensor : tensors) {
      Tile::Key& key = keys.emplace_back();
      for (const std::int64_t size : tensor.shape) key.push_back({0, size});
    }
    return keys;
  }

  // Each piece keeps all that is exact in it, from where the one before ended.
  Tile piece_of(Tile tile, const Cut& cut, std::int64_t index) const {
    const std::int64_t size = cut.axis.size();
    const bool is_last = index == count_of(cut) - 1;
    const std::int64_t start = is_last ? size - cut.last_size : index * step_of(cut);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (const Track* track = cut.axis.track(inputs_[i]))
        tile.source[i][track->axis] = {start, is_last ? size : start + cut.tile_size};
    }
    for (std::size_t k = 0; k < tile.keep.size(); ++k) {
      const Track* track = cut.axis.track(model_.main->outputs[k].value);
      if (track == nullptr) continue;
      const auto end_of_piece = [&](std::int64_t piece) {
        return track->size - track->after - track->scale.of(size - cut.tile_size - piece * step_of(cut));
      };
      const Tile::Range target{index == 0 ? 0 : end_of_piece(index - 1), is_last ? track->size : end_of_piece(index)};
      const std::int64_t offset = track->scale.of(start);
      tile.target[k][track->axis] = target;
      tile.keep[k][track->axis] = {target.start - offset, target.stop - offset};
    }
    return tile;
  }

  void divide(const Cut& cut, Tiling& tiling) const {
    const auto count = static_cast<std::size_t>(count_of(cut));
    if (tiling.tiles.size() * count > kMostTiles) fail("that is more than {} tiles; allow larger ones", kMostTiles);
    const TiledAxis& axis = cut.axis;
    tiling.axes.push_back({axis.names()[0], axis.size(), cut.tile_size, std::max<std::int64_t>(axis.overlap(), 0),
                           axis.alignment(), count});
    std::vector<Tile> pieces;
    for (const Tile& tile : tiling.tiles) {
      for (std::int64_t index = 0; index < count_of(cut); ++index) pieces.push_back(piece_of(tile, cut, index));
    }
    tiling.tiles = std::move(pieces);
  }

  Inference& inference_;
  const Model& model_;
  std::int64_t max_size_;
  Symbols symbols_;
  std::vector<Demand> demands_;
  std::vector<Clause> constraints_;
  std::vector<ValueId> inputs_;
  Sizes whole_;
  std::set<std::string> long_;  ///< The symbols whose axes are cut.
  std::vector<Cut> cuts_;
};

}  // namespace

Tiling plan_tiles(Inference& inference, const TileOptions& options) { return TilePlanner(inference, options).plan(); }

}  // namespace slicewise
