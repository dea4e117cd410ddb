// The lowerings of functions, loops, scatters and ranks. These may add nodes.
#pragma once

#include "rewrite/exact/plain_forms.h"

namespace slicewise::rewrite {

// functions.cpp
/// Puts each function's nodes in the place of its calls, and drops the functions that are no longer called.
void inline_functions(Model& model, Outcome& outcome);
/// Why a call, which must have its `callee`, cannot be inlined.
std::optional<std::string_view> inlining_obstacle(const Model& model, const Node& call);

// loops.cpp
bool inline_single_trip(Rewriter& rw, const Node& node);
bool lower_loop(Rewriter& rw, const Node& node);

// scatters.cpp
bool lower_scatter(Rewriter& rw, const Node& node);

// ranks.cpp
bool lower_rank(Rewriter& rw, const Node& node);
/// Whether the value only reshapes another to a rank above the limit, so that it goes once nothing reads it.
bool is_view_above_limit(Rewriter& rw, ValueId id);
/// If a limit is asked for and not yet on, turns it on and leaves only the rewrites that raise no rank.
bool start_limiting_ranks(Settings& settings);

// slices.cpp
std::optional<std::string_view> unmet_slice_lowering(Rewriter& rw, const Node& node);

/// Declines, and keeps the reason for the report.
inline bool cannot_lower(Rewriter& rw, const Node& node, std::string_view why) {
  rw.index.lowering_obstacles.try_emplace(&node, why);
  return rw.decline(why);
}

inline constexpr std::string_view kNotAskedFor = "its lowering was not asked for";

}  // namespace slicewise::rewrite
