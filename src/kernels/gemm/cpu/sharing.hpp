#pragma once

#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "kernels/gemm/cpu/micro_kernels.hpp"

// How threads share work. Cores that are unlike, or busy with something else, seldom finish equal
// parts together, so those that are done take from the rest. There is no barrier but the last.
namespace isotach::kernels::cpu {

/// Calls `work(thread)` on at most `threads` threads, of which the caller is one.
template <class Work>
void on_threads(u64 threads, const Work& work) {
  if (threads == 1) return work(0);
  [[maybe_unused]] const int wanted = static_cast<int>(threads);
#pragma omp parallel num_threads(wanted)
  work(static_cast<u64>(omp_get_thread_num()));
}

/// So many threads can have counters of their own, which then fit on the caller's stack.
inline constexpr u64 most_counters = 128;

/// Items that are each to be done once. A thread starts on a run of them that is its own.
class Items {
 public:
  Items(u64 count, u64 threads) : count_(count), runs_(std::min(threads, most_counters)) {}

  /// Calls `work(item)` until none is left to begin.
  template <class Work>
  void take_all(u64 thread, const Work& work) {
    for (u64 turn = 0; turn < runs_; ++turn) {
      const u64 run = (thread + turn) % runs_;
      const u64 begin = count_ * run / runs_;
      const u64 end = count_ * (run + 1) / runs_;
      std::atomic<u64>& taken = counters_[run].taken;
      while (begin + taken < end) {
        if (const u64 item = begin + taken++; item < end) work(item);
      }
    }
  }

 private:
  struct alignas(cache_line) Counter {
    std::atomic<u64> taken{0};
  };

  u64 count_;
  u64 runs_;
  std::array<Counter, most_counters> counters_;
};

/// Where threads put up the jobs that they are at, so that idle ones can do some of the parts.
template <class Job>
class JobBoard {
 public:
  explicit JobBoard(u64 threads) : desks_in_use_(std::min(threads, most_counters)) {}

  /// Calls `work(job, part)` for each part that no helper takes, and returns when all are done.
  template <class Work>
  void lead(u64 thread, const Job& job, u64 parts, const Work& work) {
    Desk unlisted;
    Desk& desk = thread < desks_in_use_ ? desks_[thread] : unlisted;
    desk.job = &job;
    desk.parts = parts;
    desk.unfinished = parts;
    desk.unclaimed = parts;  // last, as it opens the job to others
    desk.take_parts(work);
    while (desk.unfinished != 0) std::this_thread::yield();
  }

  /// Calls `work(job, part)` for parts of others' jobs until `pending` is 0.
  template <class Work>
  void help(u64 thread, const std::atomic<u64>& pending, const Work& work) {
    while (pending != 0) {
      for (u64 turn = 1; turn <= desks_in_use_; ++turn)
        desks_[(thread + turn) % desks_in_use_].take_parts(work);
      std::this_thread::yield();
    }
  }

 private:
  struct alignas(cache_line) Desk {
    std::atomic<u64> unclaimed{0};
    std::atomic<u64> unfinished{0};
    /// These two may be read only with a part in hand, which keeps the job from being replaced.
    const Job* job = nullptr;
    u64 parts = 0;

    template <class Work>
    void take_parts(const Work& work) {
      for (u64 left = unclaimed; left != 0; left = unclaimed) {
        if (!unclaimed.compare_exchange_weak(left, left - 1)) continue;
        work(*job, parts - left);
        --unfinished;
      }
    }
  };

  u64 desks_in_use_;
  std::array<Desk, most_counters> desks_;
};

}  // namespace isotach::kernels::cpu
