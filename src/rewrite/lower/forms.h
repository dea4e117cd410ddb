// The forms that a strict converter may ask for.
#pragma once

#include <span>
#include <string>

namespace slicewise::rewrite {

struct Lowering {
  bool positive_steps = false;
  bool unit_steps = false;
  bool single_axis = false;
  bool in_range_bounds = false;
  bool split_as_slices = false;
  bool inline_functions = false;
  bool unroll_loops = false;
  bool no_scatter = false;
  bool no_sequences = false;
  std::size_t max_rank = 0;  ///< 0 for no limit.
  /// The limit is applied last, since other rewrites look for the very patterns that it breaks up.
  bool limits_rank_now = false;
};

/// Each list names forms, with commas between them. Throws InputError for one that there is not.
Lowering read_lowering(std::span<const std::string> lists);

}  // namespace slicewise::rewrite
