#include "cli/terminal.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "support/text.h"

namespace slicewise::cli {
namespace {

volatile std::sig_atomic_t pending_signal = 0;

}  // namespace

void Terminal::defer_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int received) { pending_signal = received; };
    ::sigaction(number, &action, nullptr);
  }
  // A file size limit then fails the write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

void Terminal::report_shrunk_files() {
  std::signal(SIGBUS, [](int /*number*/) {
    constexpr std::string_view kMessage = "slicewise: a file changed or failed while it was being read\n";
    constexpr int kUnreadableFile = 2;
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
    ::_exit(kUnreadableFile);
  });
}

void Terminal::report(std::string_view stage, std::size_t done, std::size_t total) {
  if (pending_signal != 0) throw Interrupted{pending_signal};
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(100);
  drawn_ = ::isatty(STDERR_FILENO) != 0;
  if (drawn_) std::fputs(text("\r\033[K{} {}%", stage, 100 * done / std::max<std::size_t>(total, 1)).c_str(), stderr);
}

void Terminal::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace slicewise::cli
