// Pages of memory.
#pragma once

#include <span>
#include <string_view>

namespace slicewise::platform {

std::size_t page_size();
/// Lets whole pages of a mapped file leave memory. They come back if read.
void drop_pages(std::string_view pages);
/// Puts blank, writable memory in the place of whole pages of a mapped file.
std::span<char> detach_pages(std::string_view pages);

}  // namespace slicewise::platform
