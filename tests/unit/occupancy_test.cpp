#include "explain/occupancy.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "backends/cuda/module.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/registry.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "support/skips.hpp"
#include "user/cuda_toolkit.hpp"

namespace isotach::explain {
namespace {

Occupancy occupancy_of(int architecture, const Footprint& footprint) {
  return explain::occupancy_of(fmt::format("sm_{}", architecture), footprint);
}

std::string describe(int architecture, const Footprint& footprint) {
  return fmt::format("sm_{}, {} threads, {} registers, {} bytes", architecture, footprint.threads,
                     footprint.registers, footprint.shared_bytes);
}

// Prints what the toolkit's header makes of a grid. The header knows each chip's shared memory and
// groups; its threads are those of the programming guide. It is compiled as the test runs, since
// the toolkit may be installed after the tests are built.
constexpr std::string_view oracle = R"(
#include <cuda_occupancy.h>
#include <stdio.h>

static const int chips[][2] = {{70, 2048}, {72, 2048}, {75, 1024}, {80, 2048}, {86, 1536},
    {87, 1536}, {88, 1536}, {89, 1536}, {90, 2048}, {100, 2048}, {101, 1536}, {103, 2048},
    {110, 1536}, {120, 1536}, {121, 1536}};
static const int sizes[] = {1, 32, 33, 64, 96, 128, 160, 200, 256, 384, 512, 672, 768, 1000, 1024};
static const int counts[] = {0, 1, 16, 32, 33, 37, 40, 41, 56, 64, 65, 72, 96, 128, 129, 168, 255};

static void print_grid(const cudaOccDeviceProp& chip, size_t shared) {
  for (int threads : sizes) for (int registers : counts) {
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.numBlockBarriers = 1;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = chip.sharedMemPerBlockOptin;
    const cudaOccDeviceState state;
    cudaOccResult r;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&r, &chip, &kernel, &state, threads, shared))
      return;
    printf("%d %d %d %zu %d %d %s%s%s%s\n", 10 * chip.computeMajor + chip.computeMinor, threads,
           registers, shared, r.activeBlocksPerMultiprocessor,
           chip.maxThreadsPerMultiprocessor / 32,
           r.limitingFactors & OCC_LIMIT_REGISTERS ? "registers," : "",
           r.limitingFactors & OCC_LIMIT_SHARED_MEMORY ? "shared," : "",
           r.limitingFactors & OCC_LIMIT_WARPS ? "warps," : "",
           r.limitingFactors & OCC_LIMIT_BLOCKS ? "groups," : "");
  }
}

int main() {
  for (const int* figures : chips) {
    cudaOccDeviceProp chip;
    chip.computeMajor = figures[0] / 10;
    chip.computeMinor = figures[0] % 10;
    chip.maxThreadsPerMultiprocessor = figures[1];
    chip.maxThreadsPerBlock = 1024;
    chip.regsPerBlock = chip.regsPerMultiprocessor = 65536;
    chip.warpSize = 32;
    chip.numSms = 1;
    chip.sharedMemPerBlock = 49152;
    chip.reservedSharedMemPerBlock = chip.computeMajor >= 8 ? 1024 : 0;
    size_t all = 0;
    for (size_t next = 1; !cudaOccAlignUpShmemSizeVoltaPlus(&next, &chip); ++next) all = next;
    if (all == 0) continue;  // the toolkit is older than the chip
    chip.sharedMemPerMultiprocessor = all;
    chip.sharedMemPerBlockOptin = all - chip.reservedSharedMemPerBlock;
    print_grid(chip, 0);
    for (size_t groups = 1; groups <= 32; groups += groups / 2 + 1) {
      const size_t edge = all / groups / 128 * 128 - chip.reservedSharedMemPerBlock;
      print_grid(chip, edge);
      print_grid(chip, edge + 1);
    }
  }
}
)";

TEST(Occupancy, AgreesWithTheToolkitsHeader) {
  const std::filesystem::path nvcc = user::CudaToolkit().nvcc.value_or("");
  if (nvcc.empty()) SKIP_FOR_WANT_OF_SOFTWARE("nvcc, which comes with cuda_occupancy.h");
  const TemporaryFolder folder;
  const std::string program = folder.path() / "oracle";
  OutputFile source(program + ".cpp");
  source.write(oracle);
  source.commit();
  const Finished built = run_process(
      {nvcc, {"--cudart=none", "--cudadevrt=none", program + ".cpp", "-o", program}, {}});
  ASSERT_EQ(built.exit_code, 0) << built.output << built.errors;

  std::istringstream lines(run_process({program, {}, {}}).output);
  std::set<int> architectures;
  int architecture = 0;
  Footprint footprint;
  u64 groups = 0;
  u64 most_warps = 0;
  std::string limiters;
  while (lines >> architecture >> footprint.threads >> footprint.registers >>
         footprint.shared_bytes >> groups >> most_warps >> limiters) {
    architectures.insert(architecture);
    const Occupancy ours = occupancy_of(architecture, footprint);
    std::string our_limiters;
    for (const std::string& limiter : ours.limiters) our_limiters += limiter + ',';
    ASSERT_EQ(std::tie(ours.groups, ours.most_warps, our_limiters),
              std::tie(groups, most_warps, limiters))
        << describe(architecture, footprint);
    ASSERT_EQ(ours.warps, groups * ceil_div(footprint.threads, 32));
  }
  EXPECT_TRUE(lines.eof());
  EXPECT_GE(architectures.size(), environment("ISOTACH_TEST_ALL") ? 15U : 9U);
}

/// Does what a remedy's words say.
Footprint applying(const std::string& remedy, Footprint footprint) {
  const std::vector<std::string_view> words = split(remedy, ' ');
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const u64 number = parse_whole<u64>(words[i]).value_or(0);
    if (words[i + 1] == "threads") footprint.threads = number;
    if (words[i + 1] == "registers") footprint.registers = number;
    if (words[i + 1] == "bytes") footprint.shared_bytes = number;
  }
  return footprint;
}

/// Each way of stopping short of a remedy.
std::vector<Footprint> short_of(const Footprint& from, const Footprint& to) {
  std::vector<Footprint> steps;
  if (to.registers != from.registers)
    steps.push_back({to.threads, to.registers + 1, to.shared_bytes});
  if (to.shared_bytes != from.shared_bytes)
    steps.push_back({to.threads, to.registers, to.shared_bytes + 1});
  const auto distance = [size = round_up(from.threads, 32)](u64 threads) {
    return std::max(threads, size) - std::min(threads, size);
  };
  for (u64 threads = 32; threads <= 1024 && to.threads != from.threads; threads += 32) {
    if (distance(threads) < distance(to.threads))
      steps.push_back({threads, to.registers, to.shared_bytes});
  }
  return steps;
}

void check_remedies(int architecture, const Footprint& footprint) {
  SCOPED_TRACE(describe(architecture, footprint));
  const Occupancy before = occupancy_of(architecture, footprint);
  EXPECT_EQ(before.remedies.empty(), before.warps == before.most_warps);
  for (const std::string& remedy : before.remedies) {
    const Footprint changed = applying(remedy, footprint);
    const Occupancy after = occupancy_of(architecture, changed);
    EXPECT_GT(after.warps, before.warps) << remedy;
    EXPECT_TRUE(remedy.ends_with(fmt::format(" {:.1f}%.", 100 * after.fraction()))) << remedy;
    for (const Footprint& step : short_of(footprint, changed))
      EXPECT_LE(occupancy_of(architecture, step).warps, before.warps) << remedy;
  }
}

TEST(Occupancy, EachRemedyIsTrueAndTheLeastThatWorks) {
  for (const int architecture : {70, 75, 80, 86, 89, 90, 110}) {
    for (const u64 threads : {1U, 32U, 100U, 256U, 416U, 672U, 1024U}) {
      for (const u64 registers : {0U, 32U, 37U, 64U, 65U, 130U, 255U}) {
        for (const u64 shared_bytes : {0U, 5000U, 32768U, 49152U, 101377U, 300000U})
          check_remedies(architecture, {threads, registers, shared_bytes});
      }
    }
  }
}

TEST(Occupancy, TwoShortResourcesShareOneRemedy) {
  EXPECT_EQ(occupancy_of(90, {256, 128, 100 * kib}).remedies.at(0),
            "With at most 80 registers a thread and at most 76800 bytes of shared memory it would "
            "be 37.5%.");
}

// It is never run. All its VALUES are live at once, so they decide how many registers it takes.
constexpr std::string_view hungry_kernel = R"(
extern "C" __global__ void hungry(volatile float* data) {
  __shared__ float tile[SHARED];
  float values[VALUES];
#pragma unroll
  for (int i = 0; i < VALUES; ++i) values[i] = data[i];
  tile[threadIdx.x % SHARED] = values[0];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < VALUES; ++i) data[i] = values[i] * tile[threadIdx.y % SHARED];
}
)";

u64 attribute_of(const cuda::Kernel& kernel, int attribute) {
  int value = 0;
  cuda::check(cuda::api().function_attribute(&value, attribute, kernel.function), "describe it");
  return narrow<u64>(value);
}

void check_against_driver(const Target& target, const cuda::Kernel& kernel) {
  cuda::Result (*const count_groups)(int*, cuda::Handle, int, std::size_t) =
      cuda::api().library["cuOccupancyMaxActiveBlocksPerMultiprocessor"];
  const u64 registers = attribute_of(kernel, cuda::function_registers);
  const u64 fixed = attribute_of(kernel, cuda::function_shared_bytes);
  const u64 most = target.limits.dynamic_shared_bytes - fixed;
  cuda::check(cuda::api().set_function_attribute(
                  kernel.function, cuda::function_most_dynamic_shared_bytes, narrow<int>(most)),
              "give it all the shared memory");
  for (const u64 threads : {1U, 32U, 33U, 64U, 96U, 128U, 200U, 256U, 384U, 512U, 672U, 1024U}) {
    for (const u64 dynamic : {u64{0}, u64{1}, 7 * kib, most / 7, most / 3, most / 2, most}) {
      const Footprint footprint{threads, registers, fixed + dynamic};
      int groups = 0;
      const cuda::Result result =
          count_groups(&groups, kernel.function, narrow<int>(threads), dynamic);
      EXPECT_EQ(occupancy_of(target.architecture, footprint).groups, narrow<u64>(groups))
          << describe(target.architecture, footprint) << ": " << cuda::describe(result);
    }
  }
}

TEST(Occupancy, AgreesWithTheDriver) {
  Target target;
  try {
    target = open_device("cuda:0")->target();
  } catch (const Error& missing) {
    SKIP_FOR_WANT_OF_GPU(missing.what());
  }
  int device = 0;
  cuda::check(cuda::api().device_get(&device, 0), "find the device");
  const cuda::PrimaryContext context(device);
  const cuda::Current current(context);
  const cuda::Nvrtc nvrtc(target.architecture, target.cuda_major);
  std::set<u64> register_counts;
  for (const int values : {1, 30, 45, 70, 110, 160, 235}) {
    const cuda::Compilation compiled = nvrtc.compile_unit(
        {"hungry.cu",
         std::string(hungry_kernel),
         {fmt::format("-DVALUES={}", values), fmt::format("-DSHARED={}", 25 * values)}});
    ASSERT_TRUE(compiled.succeeded()) << compiled.log;
    const auto kernel =
        cuda::load_kernel(context, {.name = "hungry", .code = compiled.binary, .entry = "hungry"},
                          target.limits.dynamic_shared_bytes);
    register_counts.insert(attribute_of(*kernel, cuda::function_registers));
    check_against_driver(target, *kernel);
  }
  EXPECT_GE(register_counts.size(), 5U);
}

}  // namespace
}  // namespace isotach::explain
