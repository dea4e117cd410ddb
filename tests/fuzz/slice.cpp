// Any key or dialect arguments are either refused with an InputError, or can be described and translated.
#include "slicewise/render.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace slicewise;
  if (size < 2) return 0;
  // Two bytes pick the dialects; the rest is the shape, a bar, and the slice.
  const auto all = dialect_names();
  const std::string_view rest(reinterpret_cast<const char*>(data) + 2, size - 2);
  const std::size_t bar = std::min(rest.find('|'), rest.size());
  const SliceQuery query{std::string(rest.substr(std::min(bar + 1, rest.size()))),
                         std::string(rest.substr(0, bar)),
                         std::string(all[data[0] % all.size()]),
                         {std::string(all[data[1] % all.size()])}};
  try {
    Symbols symbols;
    const auto answers = answer(query, symbols);
    to_text(answers);
    to_json(answers);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
