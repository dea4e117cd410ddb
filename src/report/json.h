// Reports as JSON.
#pragma once

#include "report/report.h"
#include "report/slice.h"

namespace slicewise::report {

/// `outcome` is that of the simplification that came before, if there was one.
std::string to_json(const Inferred& inferred, const std::optional<rewrite::Outcome>& outcome);
std::string explain_json(const Inferred& inferred, ValueId id);
std::string to_json(const SliceQuery& query, std::span<const SliceAnswer> answers);
std::string error_json(std::string_view message);

}  // namespace slicewise::report
