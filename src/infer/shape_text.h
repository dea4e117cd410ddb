// Shapes and sizes as people type them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace slicewise {

struct NamedShape {
  std::size_t index = 0;  ///< Into the names.
  std::vector<std::string_view> dims;
};

/// Reads "x:1,3,h,w", "x:1x3x8x8", "x=[1,3]" and lists of them. Since the names are known, they may hold any character.
/// A name with a `*` stands for all that it matches and that are not named in full. `what` is "input" or "output".
/// Throws InputError.
std::vector<NamedShape> read_named_shapes(std::span<const std::string_view> specs,
                                          std::span<const std::string_view> names, std::string_view what);

/// Reads "batch=1", "batch=1,past=0" and "batch=1 past=0". Throws InputError.
std::vector<std::pair<std::string_view, std::string_view>> read_settings(std::span<const std::string_view> specs);

/// Whether `pattern` has a `*`, and matches `name` as a glob.
bool matches_wildcard(std::string_view pattern, std::string_view name);

/// Whether this is one of the ways to say that a dim has no name.
bool is_nameless(std::string_view dim);

}  // namespace slicewise
