// Follows an axis that is cut into tiles forwards through a model, to learn what a tile's ends spoil.
//
// A tile starts at a multiple of the alignment, and is shorter than the whole by such a multiple. Each tensor that
// has the axis is then a window of the whole's tensor, but for a margin at each end where the tile was cut.
#pragma once

#include "analysis/axis_links.h"
#include "infer/inference.h"

namespace slicewise {

/// The axis in one tensor.
struct Track {
  std::size_t axis = 0;
  AxisScale scale{};        ///< Its indices for each of the input's.
  std::int64_t size = 0;    ///< In the whole.
  std::int64_t before = 0;  ///< The margins.
  std::int64_t after = 0;
};

/// A dim's value at these sizes, if they settle it.
std::optional<std::int64_t> value_at(Dim dim, const Sizes& sizes);

class TiledAxis {
 public:
  /// `names` are the symbols that stand for the axis, and `whole` has the size of every input symbol.
  /// Throws ModelError, naming the node, for what differs from place to place.
  TiledAxis(Inference& inference, std::vector<std::string> names, Sizes whole);

  const std::vector<std::string>& names() const { return names_; }
  std::int64_t size() const { return whole_.at(names_[0]); }
  std::int64_t alignment() const { return alignment_; }
  /// The least by which neighbours must overlap. It has the whole's remainder.
  std::int64_t overlap() const { return overlap_; }
  /// Null for a tensor without the axis.
  const Track* track(ValueId id) const;
  /// Why some node would treat a tile of this size unlike the whole, if one would.
  std::optional<std::string> objection(std::int64_t tile_size) const;

 private:
  /// A dim that must be less in a tile by just what was cut off, at this scale. With no scale, it must be the same.
  struct Expectation {
    const Node* node;
    Dim dim;
    std::optional<AxisScale> scale{};
    std::int64_t least = kInt64Min;
  };

  void start(ValueId input);
  void visit(const Node& node);
  void note_sizes(const Node& node);
  void check_sized_operands(const Node& node) const;
  AxisLink link_of_view(const Node& node);
  std::optional<Mapping> mapping_of(Op& op);
  void fix_amounts(Op& op, Dims& numbers);
  std::vector<AxisLink> links_of(const Node& node);
  void check_partner(const Node& node, const AxisLink& link);
  void follow(const Node& node, const AxisLink& link);
  void check_result(const Node& node, ValueId id);
  std::int64_t find_overlap() const;

  Shape shape_of(ValueId id) { return inference_.knowledge().current(id).shape; }
  bool varies(Dim dim) const;
  std::int64_t in_whole(const Node& node, Dim dim) const;
  std::string refusal(const Node& node, std::string_view why) const;
  [[noreturn]] void refuse(const Node& node, std::string_view why) const { throw ModelError(refusal(node, why)); }

  Inference& inference_;
  const Model& model_;
  std::vector<std::string> names_;
  Sizes whole_;
  std::int64_t alignment_ = 1;
  std::int64_t overlap_ = 0;
  HashMap<ValueId, Track> tracks_;
  /// Tensors without the axis whose values are computed from its size.
  HashSet<ValueId> sized_;
  std::vector<Expectation> expectations_;
};

}  // namespace slicewise
