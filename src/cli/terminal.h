// Progress on a terminal, and stopping on a signal.
#pragma once

#include <chrono>
#include <string_view>

namespace slicewise::cli {

struct Interrupted {
  int signal;
};

/// A Progress. While a file is being written, Ctrl-C makes it throw Interrupted, so that nothing is left behind.
class Terminal {
 public:
  Terminal() = default;
  ~Terminal() { clear(); }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  void report(std::string_view stage, std::size_t done, std::size_t total);
  void clear();
  /// Ends the process as the signal would have.
  int stop(const Interrupted& interrupted);
  /// From here on a signal stops the work at its next report. Before, it ends the process at once.
  static void defer_signals();
  /// Turns the crash of reading a mapped file that another program has cut short into an error.
  static void report_shrunk_files();

 private:
  using Clock = std::chrono::steady_clock;
  /// Quick jobs show no progress, and slow ones do not flicker.
  static constexpr std::chrono::milliseconds kBeforeFirstDraw{400};
  static constexpr std::chrono::milliseconds kBetweenDraws{100};

  Clock::time_point next_draw_ = Clock::now() + kBeforeFirstDraw;
  bool drawn_ = false;
};

}  // namespace slicewise::cli
