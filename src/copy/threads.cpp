// oneTBB, because its caller never waits for a thread that has not started: on a busy machine that takes milliseconds.
#include "copy/threads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <mutex>

#include "platform/process.h"
#include "slicewise/copy.h"
#include "support/text.h"

namespace slicewise {
namespace {

// A few threads fill the memory bus; more only wait for it.
constexpr int kMostThreadsByDefault = 8;

std::atomic<int> requested_threads = 0;

struct Pool {
  std::mutex in_use;
  std::optional<tbb::task_arena> arena;
  tbb::task_scheduler_handle scheduler;
  bool was_stopped = true;
  bool is_usable = true;
};

Pool& pool();

// A forked child has none of its parent's threads. They are stopped first, so that both sides can start new ones;
// if someone else keeps them alive, the child works alone.
void stop_before_fork() {
  pool().in_use.lock();
  if (!pool().is_usable || !pool().scheduler) return;
  pool().arena.reset();
  pool().was_stopped = tbb::finalize(pool().scheduler, std::nothrow);
}

void resume_in_child() {
  pool().is_usable &= pool().was_stopped;
  pool().in_use.unlock();
}

Pool& pool() {
  static Pool* const kPool = [] {
    platform::on_fork(stop_before_fork, [] { pool().in_use.unlock(); }, resume_in_child);
    return new Pool;
  }();
  return *kPool;
}

}  // namespace

void set_num_threads(int count) {
  if (count < 0) fail("the number of threads is {}; it must be positive, or 0 for the default", count);
  requested_threads = count;
}

int get_num_threads() {
  const int requested = requested_threads;
  if (requested == 1) return 1;
  const int wanted = requested > 0 ? requested : kMostThreadsByDefault;
  return std::max(1, std::min(platform::usable_processors(), wanted));
}

void detail::run_tasks(int threads, std::int64_t count, Task task, void* context) {
  Pool& shared = pool();
  const std::unique_lock lock(shared.in_use, std::try_to_lock);
  if (!lock || !shared.is_usable) {
    for (std::int64_t i = 0; i < count; ++i) task(context, i);
    return;
  }
  if (!shared.scheduler) shared.scheduler = tbb::task_scheduler_handle(tbb::attach());
  threads = std::min(threads, tbb::info::default_concurrency());
  if (!shared.arena || shared.arena->max_concurrency() != threads) shared.arena.emplace(threads);
  shared.arena->execute([&] {
    tbb::parallel_for(std::int64_t{0}, count, [&](std::int64_t i) { task(context, i); }, tbb::simple_partitioner());
  });
}

}  // namespace slicewise
