// What `check` prints.
#include "slicewise/check.h"

#include <ranges>

#include "render/layout.h"

namespace slicewise {
namespace {

// One mistake of an exporter can repeat in every layer. JSON has them all.
constexpr std::size_t kMostOfAKind = 10;

// "batch=1, sequence=8"
std::string show(const Sizes& sizes) {
  return join(sizes, ", ", [](const auto& entry) { return text("{}={}", entry.first, entry.second); });
}

}  // namespace

std::string CheckReport::summary() const {
  std::string out = render::section("Requires", render::rows_of(requirements), requirements.size());
  if (!warnings.empty()) out += "Warning\n";
  for (const std::string& message : warnings | std::views::take(kMostOfAKind)) out += text("  {}\n", message);
  if (!independent.empty()) out += text("The items along {} are independent\n", printable(join(independent)));
  std::map<std::string, std::size_t> counts;
  for (const auto& [kind, message, at, nearest] : faults) {
    ++counts[kind];
    if (counts[kind] > kMostOfAKind) continue;
    out += text("Fault ({})\n  {}\n", kind, message);
    if (!at.empty()) out += text("  at       {}\n", show(at));
    for (const Sizes& near : nearest) out += text("  nearest  {}\n", show(near));
  }
  for (const auto& [kind, count] : counts) {
    if (count > kMostOfAKind) out += text("... and {} more of kind {}\n", count - kMostOfAKind, kind);
  }
  if (!undecided.empty()) out += "Undecided\n";
  for (const std::string& message : undecided | std::views::take(kMostOfAKind)) out += text("  {}\n", message);
  if (undecided.size() > kMostOfAKind) out += text("  ... and {} more\n", undecided.size() - kMostOfAKind);
  if (!faults.empty()) return out + counted(faults.size(), "fault") + "\n";
  if (!undecided.empty()) return out + text("{} undecided\n", undecided.size());
  return out + (sizes.empty() ? "No faults\n" : text("No faults at {}\n", show(sizes)));
}

}  // namespace slicewise
