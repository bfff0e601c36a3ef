#include "explain/occupancy.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace isotach::explain {
namespace {

struct Multiprocessor {
  int architecture;
  u64 warps;
  u64 groups;
  u64 shared_bytes;  ///< With the least that can be left to the L1 cache.

  /// Shared memory is given out in these units, and the driver keeps some of each group's.
  u64 shared_unit() const { return architecture < 80 ? 256 : 128; }
  u64 reserved_bytes() const { return architecture < 80 ? 0 : kib; }
};

// clang-format off
constexpr std::array<Multiprocessor, 15> multiprocessors{{
    { 70, 64, 32,  96 * kib},
    { 72, 64, 32,  96 * kib},
    { 75, 32, 16,  64 * kib},
    { 80, 64, 32, 164 * kib},
    { 86, 48, 16, 100 * kib},
    { 87, 48, 16, 164 * kib},
    { 88, 48, 16, 100 * kib},
    { 89, 48, 24, 100 * kib},
    { 90, 64, 32, 228 * kib},
    {100, 64, 32, 228 * kib},
    {101, 48, 24, 228 * kib},  // what CUDA 12 calls sm_110
    {103, 64, 32, 228 * kib},
    {110, 48, 24, 228 * kib},
    {120, 48, 24, 100 * kib},
    {121, 48, 24, 100 * kib},
}};
// clang-format on

constexpr u64 warp_size = 32;
constexpr u64 most_threads = 1024;
constexpr u64 most_registers = 255;

// A warp takes all its registers, in whole units, from one of the schedulers.
constexpr u64 schedulers = 4;
constexpr u64 registers_per_scheduler = 16384;
constexpr u64 register_unit = 256;

[[noreturn]] void refuse_architecture(std::string_view name) {
  std::array<int, multiprocessors.size()> known{};
  std::ranges::transform(multiprocessors, known.begin(), &Multiprocessor::architecture);
  throw Error(ErrorKind::invalid_argument, fmt::format("the architecture '{}' is not known", name),
              fmt::format("use one of sm_{}", fmt::join(known, ", sm_")));
}

const Multiprocessor* find_multiprocessor(int architecture) {
  for (const Multiprocessor& sm : multiprocessors) {
    if (sm.architecture == architecture) return &sm;
  }
  return nullptr;
}

void check_footprint(const Footprint& footprint) {
  if (footprint.threads == 0 || footprint.threads > most_threads) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("a group cannot have {} threads", footprint.threads),
                fmt::format("use 1 to {}", most_threads));
  }
  if (footprint.registers > most_registers) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("a thread cannot have {} registers", footprint.registers),
                fmt::format("give those of one thread, at most {}", most_registers));
  }
}

/// How many groups each resource has room for, were it the only limit.
struct Room {
  u64 registers;
  u64 shared;
  u64 warps;
  u64 groups;

  u64 least() const { return std::min({registers, shared, warps, groups}); }
};

Room room_for(const Multiprocessor& sm, const Footprint& footprint) {
  const auto fit = [](u64 supply, u64 need) { return need == 0 ? overflowed : supply / need; };
  const u64 warps = ceil_div(footprint.threads, warp_size);
  const u64 warp_registers = round_up(footprint.registers * warp_size, register_unit);
  const u64 shared_units =
      ceil_div(saturating_add(footprint.shared_bytes, sm.reserved_bytes()), sm.shared_unit());
  return {.registers =
              saturating_multiply(schedulers, fit(registers_per_scheduler, warp_registers)) / warps,
          .shared = fit(sm.shared_bytes / sm.shared_unit(), shared_units),
          .warps = sm.warps / warps,
          .groups = sm.groups};
}

u64 resident_warps(const Multiprocessor& sm, const Footprint& footprint) {
  return room_for(sm, footprint).least() * ceil_div(footprint.threads, warp_size);
}

/// The least cut in registers and shared memory that gives groups of this size over `warps`
/// resident warps, if any does. Where both are short, both must give.
std::optional<Footprint> trimmed(const Multiprocessor& sm, Footprint footprint, u64 warps) {
  const Room room = room_for(sm, footprint);
  const u64 groups = warps / ceil_div(footprint.threads, warp_size) + 1;
  if (std::min(room.warps, room.groups) < groups) return std::nullopt;
  while (room_for(sm, footprint).registers < groups) --footprint.registers;
  if (room.shared < groups) {
    footprint.shared_bytes =
        round_down(sm.shared_bytes / groups, sm.shared_unit()) - sm.reserved_bytes();
  }
  return footprint;
}

/// The footprint with each size of group in whole warps, the nearest to its own first.
std::vector<Footprint> resizings(const Footprint& footprint) {
  std::vector<Footprint> resized;
  const u64 size = round_up(footprint.threads, warp_size);
  for (u64 step = warp_size; step < most_threads; step += warp_size) {
    if (step < size) resized.push_back({size - step, footprint.registers, footprint.shared_bytes});
    if (size + step <= most_threads)
      resized.push_back({size + step, footprint.registers, footprint.shared_bytes});
  }
  return resized;
}

/// Leaner groups, groups of another size, and only if neither will do alone, both at once.
std::vector<Footprint> improvements(const Multiprocessor& sm, const Footprint& footprint) {
  const u64 warps = resident_warps(sm, footprint);
  std::vector<Footprint> found;
  if (const auto leaner = trimmed(sm, footprint, warps)) found.push_back(*leaner);
  const std::vector<Footprint> others = resizings(footprint);
  const auto better = std::ranges::find_if(
      others, [&](const Footprint& other) { return resident_warps(sm, other) > warps; });
  if (better != others.end()) found.push_back(*better);
  if (!found.empty()) return found;
  for (const Footprint& other : others) {
    if (const auto leaner = trimmed(sm, other, warps)) return {*leaner};
  }
  return {};
}

std::string remedy(const Multiprocessor& sm, const Footprint& from, const Footprint& to) {
  std::vector<std::string> changes;
  if (to.threads != from.threads) changes.push_back(fmt::format("{} threads a group", to.threads));
  if (to.registers != from.registers)
    changes.push_back(fmt::format("at most {} registers a thread", to.registers));
  if (to.shared_bytes != from.shared_bytes)
    changes.push_back(fmt::format("at most {} bytes of shared memory", to.shared_bytes));
  return fmt::format(
      "With {} it would be {:.1f}%.", fmt::join(changes, " and "),
      100 * static_cast<double>(resident_warps(sm, to)) / static_cast<double>(sm.warps));
}

}  // namespace

int parse_architecture(std::string_view name) {
  // A last letter adds instructions to the same multiprocessor.
  const std::string_view plain =
      name.substr(0, name.size() - (name.ends_with('a') || name.ends_with('f') ? 1 : 0));
  const int number = plain.starts_with("sm_") ? parse_whole<int>(plain.substr(3)).value_or(0) : 0;
  if (find_multiprocessor(number) == nullptr) refuse_architecture(name);
  return number;
}

Occupancy occupancy_of(int architecture, const Footprint& footprint) {
  const Multiprocessor* sm = find_multiprocessor(architecture);
  if (sm == nullptr) refuse_architecture(fmt::format("sm_{}", architecture));
  check_footprint(footprint);

  const Room room = room_for(*sm, footprint);
  Occupancy occupancy{.groups = room.least(),
                      .warps = resident_warps(*sm, footprint),
                      .most_warps = sm->warps,
                      .architecture = architecture,
                      .footprint = footprint};
  if (room.registers == occupancy.groups) occupancy.limiters.emplace_back("registers");
  if (room.shared == occupancy.groups) occupancy.limiters.emplace_back("shared");
  if (room.warps == occupancy.groups) occupancy.limiters.emplace_back("warps");
  if (room.groups == occupancy.groups) occupancy.limiters.emplace_back("groups");
  for (const Footprint& better : improvements(*sm, footprint))
    occupancy.remedies.push_back(remedy(*sm, footprint, better));
  return occupancy;
}

}  // namespace isotach::explain
