#include "explain/occupancy.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backends/cuda/nvrtc.hpp"
#include "base/text.hpp"

namespace isotach::explain {
namespace {

constexpr u64 most_threads = 1024;
constexpr u64 most_sgprs = 108;  // with those that the compiler sets aside, such as VCC
constexpr u64 sgpr_unit = 16;

const Multiprocessor& multiprocessor_of(std::string_view name) {
  // A last letter of NVIDIA's adds instructions, and AMD's ":xnack-" and the like pick a mode.
  std::string_view plain = name;
  if (name.starts_with("gfx")) {
    plain = name.substr(0, name.find(':'));
  } else if (name.ends_with('a') || name.ends_with('f')) {
    plain.remove_suffix(1);
  }
  std::vector<std::string_view> known;
  for (const Multiprocessor& sm : multiprocessors) {
    if (sm.architecture == plain) return sm;
    known.push_back(sm.architecture);
  }
  throw Error(ErrorKind::invalid_argument, fmt::format("the architecture '{}' is not known", name),
              fmt::format("use one of {}", fmt::join(known, ", ")));
}

/// RDNA can also run waves of twice the width, and groups that keep to half of a processor.
Multiprocessor in_mode_of(const Footprint& footprint, Multiprocessor sm) {
  if (sm.compute_units == 1) return sm;
  if (footprint.wave_size == 2 * sm.warp_size) {
    sm.warp_size *= 2;
    sm.registers_per_scheduler /= 2;
    sm.register_unit /= 2;
  }
  if (footprint.keeps_to_one_cu) {
    for (u64* part : {&sm.compute_units, &sm.schedulers, &sm.warps, &sm.groups, &sm.shared_bytes})
      *part /= 2;
  }
  return sm;
}

void check_footprint(const Multiprocessor& sm, const Footprint& footprint) {
  if (footprint.threads == 0 || footprint.threads > most_threads) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("a group cannot have {} threads", footprint.threads),
                fmt::format("use 1 to {}", most_threads));
  }
  if (footprint.registers > sm.most_registers) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("a thread cannot have {} registers", footprint.registers),
                fmt::format("give those of one thread, at most {}", sm.most_registers));
  }
  if (footprint.sgprs != 0 && sm.vendor != Vendor::amd) {
    throw Error(ErrorKind::invalid_argument, fmt::format("{} has no SGPRs", sm.architecture),
                "give them only for AMD's chips");
  }
  if (footprint.sgprs > most_sgprs) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("a wave cannot have {} SGPRs", footprint.sgprs),
                fmt::format("give those of one wave, at most {}", most_sgprs));
  }
}

/// How many groups each resource has room for, were it the only limit.
struct Room {
  u64 registers;
  u64 sgprs;
  u64 shared;
  u64 warps;
  u64 groups;

  u64 least() const { return std::min({registers, sgprs, shared, warps, groups}); }
};

Room room_for(const Multiprocessor& sm, const Footprint& footprint) {
  const auto fit = [](u64 supply, u64 need) { return need == 0 ? overflowed : supply / need; };
  const u64 warps = ceil_div(footprint.threads, sm.warp_size);
  const auto fit_in_schedulers = [&](u64 supply, u64 need) {
    return saturating_multiply(sm.schedulers, fit(supply, need)) / warps;
  };
  const u64 sgprs = sm.sgprs_per_scheduler == 0 ? 0 : round_up(footprint.sgprs, sgpr_unit);
  const u64 shared_units =
      ceil_div(saturating_add(footprint.shared_bytes, sm.reserved_bytes), sm.shared_unit);
  // What AMD runs short of is barriers, and a group of one wave takes none.
  const bool is_uncounted = sm.vendor == Vendor::amd && warps == 1;
  return {.registers = fit_in_schedulers(sm.registers_per_scheduler,
                                         round_up(footprint.registers, sm.register_unit)),
          .sgprs = fit_in_schedulers(sm.sgprs_per_scheduler, sgprs),
          .shared = footprint.shared_bytes > sm.most_shared_bytes
                        ? 0
                        : fit(sm.shared_bytes / sm.shared_unit, shared_units),
          .warps = sm.warps / warps,
          .groups = is_uncounted ? overflowed : sm.groups};
}

u64 resident_warps(const Multiprocessor& sm, const Footprint& footprint) {
  return room_for(sm, footprint).least() * ceil_div(footprint.threads, sm.warp_size);
}

/// The least cut in registers and shared memory that gives groups of this size over `warps`
/// resident warps, if any does. All that are short must give.
std::optional<Footprint> trimmed(const Multiprocessor& sm, Footprint footprint, u64 warps) {
  const Room room = room_for(sm, footprint);
  const u64 groups = warps / ceil_div(footprint.threads, sm.warp_size) + 1;
  if (std::min(room.warps, room.groups) < groups) return std::nullopt;
  while (room_for(sm, footprint).registers < groups) --footprint.registers;
  while (room_for(sm, footprint).sgprs < groups) --footprint.sgprs;
  if (room.shared < groups) {
    footprint.shared_bytes =
        std::min(sm.most_shared_bytes,
                 round_down(sm.shared_bytes / groups, sm.shared_unit) - sm.reserved_bytes);
  }
  return footprint;
}

/// The footprint with each size of group in whole warps, the nearest to its own first.
std::vector<Footprint> resizings(Footprint footprint, u64 warp_size) {
  std::vector<Footprint> resized;
  const auto add = [&](u64 threads) {
    footprint.threads = threads;
    resized.push_back(footprint);
  };
  const u64 size = round_up(footprint.threads, warp_size);
  for (u64 step = warp_size; step < most_threads; step += warp_size) {
    if (step < size) add(size - step);
    if (size + step <= most_threads) add(size + step);
  }
  return resized;
}

/// Leaner groups, groups of another size, and only if neither will do alone, both at once.
std::vector<Footprint> improvements(const Multiprocessor& sm, const Footprint& footprint) {
  const u64 warps = resident_warps(sm, footprint);
  std::vector<Footprint> found;
  if (const auto leaner = trimmed(sm, footprint, warps)) found.push_back(*leaner);
  const std::vector<Footprint> others = resizings(footprint, sm.warp_size);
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
  const bool is_amd = sm.vendor == Vendor::amd;
  if (to.registers != from.registers) {
    changes.push_back(
        fmt::format("at most {} {} a thread", to.registers, is_amd ? "VGPRs" : "registers"));
  }
  if (to.sgprs != from.sgprs) changes.push_back(fmt::format("at most {} SGPRs a wave", to.sgprs));
  if (to.shared_bytes != from.shared_bytes) {
    changes.push_back(
        fmt::format("at most {} bytes of {}", to.shared_bytes, is_amd ? "LDS" : "shared memory"));
  }
  return fmt::format(
      "With {} it would be {:.1f}%.", fmt::join(changes, " and "),
      100 * static_cast<double>(resident_warps(sm, to)) / static_cast<double>(sm.warps));
}

}  // namespace

std::string architecture_of(const Target& target) {
  return target.architecture != 0 ? fmt::format("sm_{}", target.architecture) : target.amd_chip;
}

Target target_of_architecture(std::string_view name) {
  const Multiprocessor& sm = multiprocessor_of(name);
  Target target = portable_target(sm.vendor == Vendor::amd ? Dialect::hip : Dialect::cuda);
  target.name = sm.architecture;
  target.vendor = sm.vendor;
  if (sm.vendor == Vendor::amd) {
    target.amd_chip = sm.architecture;
    target.limits = cuda_limits();
    target.limits.shared_bytes = sm.most_shared_bytes;
  } else {
    target.architecture = parse_whole<int>(split(sm.architecture, '_').back()).value_or(0);
  }
  return target;
}

Target gemm_target_of_architecture(std::string_view name) {
  Target target = target_of_architecture(name);
  if (target.vendor != Vendor::nvidia) return target;
  const Multiprocessor& sm = multiprocessor_of(name);
  target.limits.dynamic_shared_bytes = sm.most_shared_bytes - sm.reserved_bytes;
  target.cuda_major = cuda::newest_known_major;
  target.compute_units = target.architecture >= 90 ? 132 : 108;  // an H100's, or an A100's
  return target;
}

Occupancy occupancy_of(std::string_view architecture, const Footprint& footprint) {
  const Multiprocessor sm = in_mode_of(footprint, multiprocessor_of(architecture));
  check_footprint(sm, footprint);

  const Room room = room_for(sm, footprint);
  Occupancy occupancy{.groups = room.least(),
                      .warps = resident_warps(sm, footprint),
                      .most_warps = sm.warps,
                      .multiprocessor = sm,
                      .footprint = footprint};
  if (room.registers == occupancy.groups) occupancy.limiters.emplace_back("registers");
  if (room.sgprs == occupancy.groups) occupancy.limiters.emplace_back("sgprs");
  if (room.shared == occupancy.groups) occupancy.limiters.emplace_back("shared");
  if (room.warps == occupancy.groups) occupancy.limiters.emplace_back("warps");
  if (room.groups == occupancy.groups) occupancy.limiters.emplace_back("groups");
  for (const Footprint& better : improvements(sm, footprint))
    occupancy.remedies.push_back(remedy(sm, footprint, better));
  return occupancy;
}

}  // namespace isotach::explain
