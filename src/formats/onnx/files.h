// Reading a file without loading it, and replacing one whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace slicewise::onnx {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }
  bool close();

 private:
  int number_;
};

/// What tells one version of a file from the next.
struct Stamp {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;

  /// All zero if there is no such file.
  static Stamp of(const std::filesystem::path& path);
  friend bool operator==(const Stamp&, const Stamp&) = default;
};

/// A model's bytes: mapped from a file, read from a pipe, or the caller's.
class Source {
 public:
  explicit Source(std::string_view bytes) : bytes_(bytes) {}
  /// Throws InputError.
  explicit Source(const std::filesystem::path& path);
  ~Source();
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  std::string_view bytes() const { return bytes_; }
  /// What errors call it.
  const std::string& label() const { return label_; }
  /// Absolute. Empty unless the bytes are a regular file's.
  const std::filesystem::path& path() const { return path_; }
  /// In a large file, lets the mapped pages around `part` leave memory. They come back if read.
  void release(std::string_view part) const;

  /// Moves all but the long runs of `weights` into memory of its own, at the same addresses.
  /// From then on, a change to the file can reach only those runs.
  void snapshot(std::vector<std::string_view> weights);
  /// Throws InputError if bytes that are still the file's may have changed.
  void require_unchanged() const;
  /// Copies any bytes. Long runs of the file are read from it, since a mapping of a file that shrinks would crash.
  void copy(std::string_view part, char* target) const;

 private:
  struct Run {
    std::size_t start = 0;
    std::size_t end = 0;
  };

  void read_stream();
  void read_at(Run run, char* target) const;
  std::optional<Run> run_of(std::string_view part) const;

  Descriptor file_;
  std::filesystem::path path_;
  std::string label_ = "the model";
  std::string piped_;
  std::string_view bytes_;
  bool mapped_ = false;
  Stamp stamp_;
  std::vector<Run> shared_;  ///< The pages that are still the file's, in order.
};

/// Where the bytes of `path` lie: for one of the process's own streams, the file that it is redirected to.
/// Empty for a pipe, a socket or a device.
std::filesystem::path place_of(const std::filesystem::path& path);

/// Writes a temporary file beside `path` and renames it. Throws InputError, leaving `path` as it was.
/// A stream or a device is written to instead. A new file gets `mode`, if one is given.
void replace_file(const std::filesystem::path& path, std::span<const std::string_view> pieces, const Source& source,
                  std::optional<std::filesystem::perms> mode = std::nullopt);

}  // namespace slicewise::onnx
