#include "formats/onnx/external_data.h"

#include <charconv>
#include <fstream>

#include "formats/onnx/read.h"
#include "formats/onnx/wire.h"
#include "support/progress.h"
#include "support/text.h"

namespace slicewise::onnx {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kLargestRead = 64;

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != ".." && relative != ".";
}

fs::path folder_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file).parent_path()); }

// The data file, if there is one to read.
std::optional<fs::path> locate(const Source& source, std::string_view location) {
  const fs::path relative = fs::path(location).lexically_normal();
  const auto refuse = [&] { fail("external data {} is outside the model's folder", quote(location)); };
  if (relative.is_absolute() || *relative.begin() == ".." || location.find('\0') != std::string_view::npos) refuse();
  if (source.path().empty()) return std::nullopt;
  std::error_code absent;
  fs::path real = fs::canonical(folder_of(source.path()) / relative, absent);
  if (absent || !fs::is_regular_file(real)) return std::nullopt;
  // Hugging Face's cache links both a model and its data into one store of blobs.
  if (!is_inside(real, folder_of(source.path())) && !is_inside(real, fs::canonical(source.path()).parent_path()))
    refuse();
  return real;
}

std::optional<std::int64_t> read_entry(const Literal& literal, std::string_view key) {
  std::optional<std::int64_t> number;
  for_each_field(literal.record, [&](const Field& field) {
    if (field.tag != tensor_field::ExternalData || find_field(field.bytes(), entry_field::Key).payload != key) return;
    const std::string_view digits = find_field(field.bytes(), entry_field::Value).payload;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number.emplace());
    if (error != std::errc() || end != digits.end() || *number < 0)
      fail<ModelError>("external data has the {} {}", key, quote(digits));
  });
  return number;
}

bool same_content(const fs::path& a, const fs::path& b) {
  if (!fs::is_regular_file(b) || fs::file_size(a) != fs::file_size(b)) return false;
  const Source first(a);
  const Source second(b);
  constexpr std::size_t kStep = 4 << 20;
  for (std::size_t at = 0; at < first.bytes().size(); at += kStep) {
    report_progress("comparing", at, first.bytes().size());
    if (first.bytes().substr(at, kStep) != second.bytes().substr(at, kStep)) return false;
    for (const Source* file : {&first, &second}) file->release(file->bytes().substr(at, kStep));
  }
  return true;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

bool keeps_weights_in(const fs::path& model_path, const fs::path& data) {
  try {
    const Source source(model_path);
    Model model;
    read_model(source, model);
    return std::ranges::any_of(model.external_literals, [&](const Literal* literal) {
      return is_same_file(model_path.parent_path() / literal->location, data);
    });
  } catch (const Error&) {
    return false;  // No model, then.
  }
}

// A model beside `file` whose weights are in it.
std::optional<fs::path> find_owner(const fs::path& file) {
  if (file.extension() == ".onnx" || Stamp::of(file).size == 0) return std::nullopt;
  std::error_code unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(file.parent_path(), unlisted)) {
    if (entry.path().extension() == ".onnx" && entry.is_regular_file(unlisted) && keeps_weights_in(entry.path(), file))
      return entry.path();
  }
  return std::nullopt;
}

}  // namespace

void read_small_external_data(const Source& source, Model& model) {
  std::map<std::string_view, std::optional<fs::path>> files;
  for (Literal* literal : model.external_literals) {
    const auto [entry, is_new] = files.try_emplace(literal->location);
    if (is_new) entry->second = locate(source, literal->location);
    const std::int64_t offset = read_entry(*literal, "offset").value_or(0);
    if (literal->count() > kLargestRead || !entry->second) continue;
    if (!is_integer(literal->dtype) && !is_float(literal->dtype)) continue;

    const auto bytes =
        model.arena.allocate<char>(static_cast<std::size_t>(literal->count() * bits_of(literal->dtype) / 8));
    std::ifstream file(*entry->second, std::ios::binary);
    const bool fits = read_entry(*literal, "length").value_or(std::ssize(bytes)) == std::ssize(bytes);
    // A data file that was never fetched from Git LFS is as good as absent.
    std::string head(64, '\0');
    file.read(head.data(), std::ssize(head));
    if (head.starts_with("version https://git-lfs")) continue;
    file.clear();
    if (!fits || !file.seekg(offset).read(bytes.data(), std::ssize(bytes))) {
      fail("external data {} does not hold the {} bytes at offset {} that a tensor needs", quote(literal->location),
           bytes.size(), offset);
    }
    literal->bytes = std::string_view(bytes.data(), bytes.size());
  }
}

DataFiles::DataFiles(const Source& source, const Model& model) {
  for (const Literal* literal : model.external_literals) files_.try_emplace(literal->location);
  if (files_.empty() || source.path().empty()) return;
  folder_ = folder_of(source.path());
  for (auto& [location, file] : files_) {
    file.path = locate(source, location);
    if (file.path) file.stamp = Stamp::of(*file.path);
  }
}

void DataFiles::require_unchanged() const {
  for (const auto& [location, file] : files_) {
    if (file.path && Stamp::of(*file.path) != file.stamp)
      fail("external data {} has changed since the model was read; read it again", quote(location));
  }
}

void DataFiles::refuse_clashes(const fs::path& output) const {
  for (const auto& [location, file] : files_) {
    const fs::path beside = (folder_of(output) / location).lexically_normal();
    if (file.path ? is_same_file(*file.path, output) : beside == folder_of(output) / output.filename())
      fail("{} holds the model's weights; choose another output", quote(output.string()));
    if (file.path || folder_of(output) == folder_) continue;
    if (folder_.empty()) {
      fail("the model's external data {} cannot be found without its folder; pass the model's path, or load the data",
           quote(location));
    }
    if (fs::exists(beside)) {
      fail("the model's external data {} is missing, and the output would run on {} instead", quote(location),
           quote(beside.string()));
    }
  }
  if (const auto owner = find_owner(output))
    fail("{} holds the weights of {}; choose another output", quote(output.string()), quote(owner->string()));
}

void DataFiles::accompany(const fs::path& output, const std::function<void(const Relocations&)>& write) const {
  require_unchanged();
  const fs::path place = place_of(output);
  if (place.empty()) return write({});
  refuse_clashes(place);
  if (files_.empty()) return write({});
  const fs::path folder = folder_of(place);
  if (folder == folder_ || !fs::is_directory(folder)) return write({});

  Relocations relocations;
  std::vector<fs::path> copies;
  try {
    for (const auto& [location, file] : files_) {
      if (!file.path) continue;
      const fs::path& original = *file.path;
      const auto is_taken = [&](const fs::path& path) {
        // onnx refuses a data file that is a link.
        if (path == folder / place.filename() || fs::is_symlink(path)) return true;
        return fs::exists(path) && !same_content(original, path);
      };
      std::string name(location);
      for (int number = 1; is_taken(folder / name) || (name != location && files_.contains(name)); ++number)
        name = text("{}.{}", location, number);
      if (name != location) relocations[location] = name;
      if (fs::exists(folder / name)) continue;
      fs::create_directories((folder / name).parent_path());
      const Source data(original);
      replace_file(folder / name, std::array{data.bytes()}, data, fs::status(original).permissions());
      copies.push_back(folder / name);
    }
    require_unchanged();
    write(relocations);
  } catch (...) {
    std::error_code ignored;
    for (const fs::path& copy : copies) fs::remove(copy, ignored);
    throw;
  }
}

}  // namespace slicewise::onnx
