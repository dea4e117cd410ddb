// A question about a slice as people type it, and its answers: what `slicewise slice` works out.
#pragma once

#include <string>
#include <vector>

#include "slicewise/slice.h"

namespace slicewise {

struct SliceQuery {
  std::string slice;  ///< A NumPy key, or the arguments of the dialect `from`.
  std::string shape;  ///< As "n,3,m".
  std::string from = "numpy";
  std::vector<std::string> to;
  std::vector<std::string> assume;
};

/// One output of the slice.
struct SliceAnswer {
  struct Translation {
    std::string asked;    ///< The dialect as the query spells it.
    std::string dialect;  ///< Its own name.
    std::vector<Operation> operations;
  };

  Selection selection;
  std::string key;                        ///< The canonical form, in NumPy's notation.
  std::vector<Translation> translations;  ///< In the order of `SliceQuery::to`.
};

/// The answers' dims are valid while `symbols` lives. Throws InputError.
std::vector<SliceAnswer> answer(const SliceQuery& query, Symbols& symbols);

/// The operations in their dialect's notation, one to a line.
std::string to_string(const SliceAnswer::Translation& translation);

std::vector<std::string_view> dialect_names();

}  // namespace slicewise
