#include "cli/shapes.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "support/text.h"

namespace slicewise::cli {

std::pair<std::string, std::vector<std::int64_t>> read_sized_shape(const std::string& typed) {
  constexpr std::string_view kPunctuation = ",x[]()";
  const std::size_t colon = typed.rfind(':');
  const bool is_named = colon != std::string::npos;
  std::string dims = is_named ? typed.substr(colon + 1) : typed;
  std::ranges::replace_if(dims, [&](char each) { return kPunctuation.find(each) != std::string_view::npos; }, ' ');
  std::vector<std::int64_t> sizes;
  std::istringstream words(dims);
  for (std::string word; words >> word;) {
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, sizes.emplace_back());
    if (error != std::errc() || stop != end) fail("{} is no shape of numbers, such as 1,3,1080,1920", quote(typed));
  }
  return {is_named ? typed.substr(0, colon) : "", sizes};
}

}  // namespace slicewise::cli
