#pragma once

#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "kernels/gemm/cpu/micro_kernels.hpp"

namespace isotach::kernels::cpu {

struct Range {
  u64 begin = 0;
  u64 end = 0;
};

/// One thread's view of the threads that it works with. By default it is alone.
class Team {
 public:
  /// Calls `work(team)` on each of at most `threads` threads, of which the caller is one.
  template <class Work>
  static void run(u64 threads, const Work& work) {
    if (threads == 1) return work(Team());
    Counters counters;
    const int wanted = static_cast<int>(threads);
#pragma omp parallel num_threads(wanted)
    work(Team(omp_get_thread_num(), omp_get_num_threads(), counters));
  }

  Team() = default;

  u64 member() const { return member_; }

  /// This thread's part of `count` items.
  Range share(u64 count) const { return part(count, member_, size_); }

  void wait() const {
    if (size_ > 1) {
#pragma omp barrier
    }
  }

  /// Has the team call `work(item)` once for each of `count` items. A thread does its own run of
  /// them in order and then helps with the others', since cores that are shared or unlike seldom
  /// finish together. The team must `wait`, `rewind` and `wait` before it does this again.
  template <class Work>
  void share_out(u64 count, const Work& work) const {
    if (size_ == 1) {
      for (u64 item = 0; item < count; ++item) work(item);
      return;
    }
    const u64 runs = std::min(size_, most_runs);
    for (u64 turn = 0; turn < runs; ++turn) {
      const u64 run = (member_ + turn) % runs;
      const auto [begin, end] = part(count, run, runs);
      std::atomic<u64>& taken = (*counters_)[run].taken;
      while (begin + taken.load(std::memory_order_relaxed) < end) {
        const u64 item = begin + taken.fetch_add(1, std::memory_order_relaxed);
        if (item < end) work(item);
      }
    }
  }

  void rewind() const {
    if (size_ > 1 && member_ < most_runs)
      (*counters_)[member_].taken.store(0, std::memory_order_relaxed);
  }

 private:
  static constexpr u64 most_runs = 128;

  struct alignas(cache_line) Counter {
    std::atomic<u64> taken{0};
  };
  using Counters = std::array<Counter, most_runs>;

  Team(int member, int size, Counters& counters)
      : member_(static_cast<u64>(member)), size_(static_cast<u64>(size)), counters_(&counters) {}

  static Range part(u64 count, u64 index, u64 parts) {
    return {count * index / parts, count * (index + 1) / parts};
  }

  u64 member_ = 0;
  u64 size_ = 1;
  Counters* counters_ = nullptr;
};

}  // namespace isotach::kernels::cpu
