#include "formats/onnx/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <random>

#include "support/progress.h"
#include "support/text.h"

namespace slicewise::onnx {
namespace {

namespace fs = std::filesystem;

// Mapped pages count as resident, so weights pass through in steps of this size.
constexpr std::size_t kStep = std::size_t{8} << 20U;
constexpr std::size_t kLargestResident = 4 * kStep;
// The kernel maps up to this much around a touched byte.
constexpr std::size_t kMappedAround = std::size_t{2} << 20U;
constexpr std::size_t kLargestPiped = std::size_t{2} << 30U;
// Each run costs two mappings, and a process may have 65,530. This keeps a file of 1 GB to half of them.
constexpr std::size_t kShortestRun = std::size_t{64} << 10U;
// How long a stalled stream keeps Ctrl-C waiting.
constexpr int kPollMilliseconds = 100;

[[noreturn]] void fail_with_errno(std::string_view action, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  fail("cannot {} {}: {}", action, quote(path.string()), cause);
}

// Opening such a path again would lose the stream's position and append mode, and fails for a socket.
std::optional<int> own_descriptor(const fs::path& path) {
  if (path == "/dev/stdin") return STDIN_FILENO;
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  if (path.parent_path() != "/dev/fd" && path.parent_path() != "/proc/self/fd") return std::nullopt;
  const std::string name = path.filename().string();
  int number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  return error == std::errc() && *end == '\0' ? std::optional(number) : std::nullopt;
}

int open_existing(const fs::path& path, int access) {
  if (const auto own = own_descriptor(path)) return ::fcntl(*own, F_DUPFD_CLOEXEC, 0);
  while (true) {
    // A named pipe waits here for its other end.
    const int number = ::open(path.c_str(), access | O_CLOEXEC);
    if (number >= 0 || errno != EINTR) return number;
    report_progress("waiting", 0, 1);
  }
}

// Whether a stream has become ready, or has failed, within a short wait.
bool is_ready(const Descriptor& file, short event) {
  pollfd request{.fd = file.get(), .events = event};
  return ::poll(&request, 1, kPollMilliseconds) > 0;
}

bool should_retry() { return errno == EINTR || errno == EAGAIN; }

Stamp stamp_of(const struct stat& status) {
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void write_pieces(Descriptor& file, const fs::path& path, std::span<const std::string_view> pieces,
                  const Source& source) {
  std::size_t total = 0;
  for (const std::string_view piece : pieces) total += piece.size();
  std::size_t next = 0;
  std::size_t skip = 0;
  std::vector<iovec> batch;
  for (std::size_t done = 0; done < total;) {
    report_progress("writing", done, total);
    if (!is_ready(file, POLLOUT)) continue;
    batch.clear();
    for (std::size_t i = next, room = kStep; i < pieces.size() && room > 0 && batch.size() < IOV_MAX; ++i) {
      const std::string_view part = pieces[i].substr(i == next ? skip : 0, room);
      batch.push_back({const_cast<char*>(part.data()), part.size()});
      room -= part.size();
    }
    const ssize_t written = ::writev(file.get(), batch.data(), static_cast<int>(batch.size()));
    if (written < 0 && should_retry()) continue;
    if (written < 0 && errno == EFAULT) source.require_unchanged();
    if (written < 0) fail_with_errno("write", path);
    for (const iovec& part : batch) source.release({static_cast<const char*>(part.iov_base), part.iov_len});
    done += static_cast<std::size_t>(written);
    for (skip += static_cast<std::size_t>(written); next < pieces.size() && skip >= pieces[next].size();) {
      skip -= pieces[next++].size();
    }
  }
  if (!file.close()) fail_with_errno("write", path);
  source.require_unchanged();
}

}  // namespace

bool Descriptor::close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

Stamp Stamp::of(const fs::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? stamp_of(status) : Stamp();
}

Source::Source(const fs::path& path) : file_(open_existing(path, O_RDONLY)) {
  struct stat status{};
  if (file_.get() < 0 || ::fstat(file_.get(), &status) != 0) fail_with_errno("read", path);
  label_ = quote(path.string());
  if (!S_ISREG(status.st_mode) || status.st_size == 0 || ::lseek(file_.get(), 0, SEEK_CUR) != 0) {
    read_stream();
    return;
  }
  path_ = place_of(path);
  const auto size = static_cast<std::size_t>(status.st_size);
  shared_ = {{0, size}};
  const int eager = size <= kLargestResident ? MAP_POPULATE : 0;
  const void* address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE | eager, file_.get(), 0);
  if (address == MAP_FAILED) fail_with_errno("read", path);
  bytes_ = {static_cast<const char*>(address), size};
  mapped_ = true;
  stamp_ = stamp_of(status);
}

Source::~Source() {
  if (mapped_) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void Source::read_stream() {
  std::array<char, 1 << 16> block{};
  // No message starts with a zero byte, so an endless device is refused at once.
  while (!piped_.starts_with('\0')) {
    report_progress("reading", 0, 1);
    if (!is_ready(file_, POLLIN)) continue;
    const ssize_t count = ::read(file_.get(), block.data(), block.size());
    if (count == 0) break;
    if (count < 0 && should_retry()) continue;
    if (count < 0) fail("cannot read {}: {}", label_, std::generic_category().message(errno));
    piped_.append(block.data(), static_cast<std::size_t>(count));
    if (piped_.size() > kLargestPiped) fail("{} is a pipe of more than 2 GiB, which no ONNX file is", label_);
  }
  bytes_ = piped_;
  file_.close();
}

void Source::read_at(Run run, char* target) const {
  for (std::size_t at = run.start; at < run.end;) {
    report_progress("reading", at, bytes_.size());
    const std::size_t wanted = std::min(run.end - at, kStep);
    const ssize_t count = ::pread(file_.get(), target + (at - run.start), wanted, static_cast<off_t>(at));
    if (count < 0 && should_retry()) continue;
    if (count < 0) fail("cannot read {}: {}", label_, std::generic_category().message(errno));
    if (count == 0) fail("{} has changed since it was read; read it again", label_);
    at += static_cast<std::size_t>(count);
  }
}

std::optional<Source::Run> Source::run_of(std::string_view part) const {
  const std::less<> before;
  if (shared_.empty() || before(part.data(), bytes_.data()) || !before(part.data(), bytes_.end())) return std::nullopt;
  const auto offset = static_cast<std::size_t>(part.data() - bytes_.data());
  return Run{offset, offset + part.size()};
}

void Source::release(std::string_view part) const {
  const auto run = run_of(part);
  if (!run || bytes_.size() <= kLargestResident) return;
  const std::size_t start = run->start / kMappedAround * kMappedAround;
  const std::size_t end = run->end / kMappedAround * kMappedAround + kMappedAround;
  // Only the file's pages come back.
  auto shared = std::ranges::upper_bound(shared_, start, {}, &Run::end);
  for (; shared != shared_.end() && shared->start < end; ++shared) {
    const std::size_t first = std::max(start, shared->start);
    ::madvise(const_cast<char*>(bytes_.data()) + first, std::min(end, shared->end) - first, MADV_DONTNEED);
  }
}

void Source::snapshot(std::vector<std::string_view> weights) {
  if (!mapped_) return;
  std::ranges::sort(weights, std::less<>(), [](std::string_view weight) { return weight.data(); });
  std::vector<Run> runs;
  for (const std::string_view weight : weights) {
    const auto run = run_of(weight);
    if (!run) continue;
    if (runs.empty() || runs.back().end < run->start) runs.push_back(*run);
    runs.back().end = std::max(runs.back().end, run->end);
  }
  std::erase_if(runs, [](Run run) { return run.end - run.start < kShortestRun; });
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  for (Run& run : runs) run = {(run.start + page - 1) / page * page, run.end / page * page};
  std::erase_if(runs, [](Run run) { return run.end <= run.start; });

  // Truncating a file takes even the pages that a private mapping has copied, so they are mapped anew.
  const auto make_own = [&](Run gap) {
    if (gap.start == gap.end) return;
    char* address = const_cast<char*>(bytes_.data()) + gap.start;
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE;
    if (::mmap(address, gap.end - gap.start, PROT_READ | PROT_WRITE, kFlags, -1, 0) == MAP_FAILED)
      throw std::bad_alloc();
    read_at(gap, address);
  };
  std::size_t done = 0;
  for (const Run run : runs) {
    make_own({done, run.start});
    done = run.end;
  }
  make_own({done, bytes_.size()});
  require_unchanged();
  shared_ = std::move(runs);
  if (shared_.empty()) file_.close();
}

void Source::require_unchanged() const {
  struct stat status{};
  if (shared_.empty() || (::fstat(file_.get(), &status) == 0 && stamp_of(status) == stamp_)) return;
  fail("{} has changed since it was read; read it again", label_);
}

void Source::copy(std::string_view part, char* target) const {
  const auto run = part.size() >= kShortestRun ? run_of(part) : std::nullopt;
  if (run) return read_at(*run, target);
  std::ranges::copy(part, target);
}

fs::path place_of(const fs::path& path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (fs::exists(status) && !fs::is_regular_file(status)) return {};
  return own_descriptor(path) ? fs::canonical(path, absent) : fs::absolute(path, absent);
}

void replace_file(const fs::path& path, std::span<const std::string_view> pieces, const Source& source,
                  std::optional<fs::perms> mode) {
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (own_descriptor(path) || (exists && !S_ISREG(old.st_mode))) {
    Descriptor stream(open_existing(path, O_WRONLY));
    if (stream.get() < 0) fail_with_errno("write", path);
    return write_pieces(stream, path, pieces, source);
  }
  if (exists && ::access(path.c_str(), W_OK) != 0) fail_with_errno("write", path);
  if (exists) mode = static_cast<fs::perms>(old.st_mode);

  const fs::path target = exists ? fs::canonical(path) : path;
  const fs::path temporary = target.parent_path() / text(".slicewise-{:08x}.tmp", std::random_device()());
  Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode ? 0600 : 0666));
  if (file.get() < 0) fail_with_errno("write", path);
  try {
    if (mode) ::fchmod(file.get(), static_cast<mode_t>(*mode & fs::perms::all));
    write_pieces(file, path, pieces, source);
    if (::rename(temporary.c_str(), target.c_str()) != 0) fail_with_errno("write", path);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace slicewise::onnx
