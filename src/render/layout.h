// What the reports share: sections of aligned rows, and the wording of their common parts.
#pragma once

#include "slicewise/reports.h"
#include "support/text.h"

namespace slicewise::render {

using Row = std::pair<std::string, std::string>;
using Rows = std::vector<Row>;

/// As many as can be taken in at a glance.
inline constexpr std::size_t kUsualRows = 8;

/// A heading and two aligned columns; nothing if there are no rows.
std::string section(std::string_view heading, Rows rows, std::size_t most = kUsualRows);
Rows rows_of(std::span<const Requirement> requirements);
/// Each step's dim and where it comes from. The middle of a long derivation is left out.
Rows rows_of(const Explanation::Axis& axis);

/// As "float32[batch, 3]".
std::string type_of(const TensorView& tensor);
std::string meaning_of(const Overview::Alias& alias);
/// Sentences that each name an option.
std::vector<std::string> hints_of(const Overview& overview);

}  // namespace slicewise::render
