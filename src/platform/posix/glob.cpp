#include "platform/glob.h"

#include <fnmatch.h>

#include <string>

namespace slicewise::platform {

bool matches_glob(std::string_view pattern, std::string_view name) {
  return ::fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), 0) == 0;
}

}  // namespace slicewise::platform
