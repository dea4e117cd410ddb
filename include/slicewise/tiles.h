// A plan to run a large input in pieces, with the results of one whole run.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace slicewise {

struct TileOptions {
  /// The whole inputs' shapes, by name. The empty name stands for a model's only input.
  std::map<std::string, std::vector<std::int64_t>> shapes;
  /// Each free axis that is longer is cut.
  std::int64_t max_size = 0;
};

/// `output[target] = run(input[source])[keep]`
struct Tile {
  struct Range {
    std::int64_t start = 0;
    std::int64_t stop = 0;
  };
  using Key = std::vector<Range>;

  std::vector<Key> source;  ///< For each of `Tiling::inputs`.
  std::vector<Key> keep;    ///< For each of `Tiling::outputs`.
  std::vector<Key> target;
};

struct Tiling {
  struct Whole {
    std::string name;
    std::vector<std::int64_t> shape;
  };
  struct Axis {
    std::string name;
    std::int64_t size = 0;
    std::int64_t tile_size = 0;  ///< The last tile may be shorter.
    std::int64_t overlap = 0;
    std::int64_t alignment = 1;  ///< Each tile starts at a multiple of this.
    std::size_t count = 0;
  };

  std::vector<Whole> inputs;
  std::vector<Whole> outputs;
  std::vector<Axis> axes;  ///< Those that are cut.
  std::vector<Tile> tiles;
};

std::string to_text(const Tiling& tiling);
std::string to_json(const Tiling& tiling);

}  // namespace slicewise
