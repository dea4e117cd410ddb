#include "platform/output_file.h"

#include <random>

#include "support/progress.h"
#include "support/text.h"

namespace slicewise::platform {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& path, std::optional<fs::perms> mode) : path_(path), target_(path) {
  std::error_code absent;
  const fs::file_status old = fs::status(path, absent);
  if (is_own_stream(path) || (fs::exists(old) && !fs::is_regular_file(old))) {
    file_ = File::open_to_write(path);
    return;
  }
  if (fs::exists(old)) {
    mode = old.permissions();
    target_ = fs::canonical(path);
  }
  temporary_ = target_.parent_path() / text(".slicewise-{:08x}.tmp", std::random_device()());
  file_ = File::create(temporary_, path, mode);
}

OutputFile::~OutputFile() {
  file_ = File();
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void OutputFile::write(std::span<const std::string_view> parts) {
  std::vector<std::string_view> copied(parts.begin(), parts.end());
  std::span<std::string_view> rest = copied;
  while (!rest.empty()) {
    repeat_progress();
    std::size_t written = file_.write_some(rest);
    while (!rest.empty() && written >= rest.front().size()) {
      written -= rest.front().size();
      rest = rest.subspan(1);
    }
    if (written > 0) rest.front().remove_prefix(written);
  }
}

void OutputFile::commit() {
  file_.close();
  if (temporary_.empty()) return;
  std::error_code error;
  fs::rename(temporary_, target_, error);
  if (error) fail("cannot write {}: {}", quote(path_.string()), error.message());
  temporary_.clear();
}

fs::path place_of(const fs::path& path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (fs::exists(status) && !fs::is_regular_file(status)) return {};
  return is_own_stream(path) ? fs::canonical(path, absent) : fs::absolute(path, absent);
}

}  // namespace slicewise::platform
