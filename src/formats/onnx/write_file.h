// Writes a file whole or not at all, in bounded memory. Throws InputError, also if what it reads has changed.
#pragma once

#include "formats/onnx/rope.h"
#include "ir/weights.h"

namespace slicewise::onnx {

/// A new file gets `mode`, if one is given.
void write_file(const Rope& contents, Weights& weights, const std::filesystem::path& path,
                std::optional<std::filesystem::perms> mode = std::nullopt);

void copy_file(const platform::Source& source, const std::filesystem::path& path, std::filesystem::perms mode);

}  // namespace slicewise::onnx
