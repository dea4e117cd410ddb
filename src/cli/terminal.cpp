#include "cli/terminal.h"

#include <cstdio>

#include "platform/process.h"
#include "support/text.h"

namespace slicewise::cli {

void Terminal::defer_signals() { platform::defer_signals(); }

void Terminal::report_shrunk_files() {
  constexpr int kUnreadableFile = 2;
  platform::exit_on_mapping_fault("slicewise: a file changed or failed while it was being read\n", kUnreadableFile);
}

int Terminal::stop(const Interrupted& interrupted) {
  clear();
  return platform::end_by_signal(interrupted.signal);
}

void Terminal::report(std::string_view stage, std::size_t done, std::size_t total) {
  if (const int signal = platform::pending_signal()) throw Interrupted{signal};
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + kBetweenDraws;
  drawn_ = platform::is_stderr_a_terminal();
  if (drawn_) std::fputs(text("\r\033[K{} {}%", stage, 100 * done / std::max<std::size_t>(total, 1)).c_str(), stderr);
}

void Terminal::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace slicewise::cli
