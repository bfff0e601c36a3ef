#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/registry.hpp"
#include "measure/vec_cuda.hpp"
#include "measure/vec_fixture.hpp"
#include "support/skips.hpp"

namespace isotach::kernels::vec {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::Optional;

std::string ptx_of(const cuda::Compilation& compiled, const Problem& problem) {
  const std::size_t start = compiled.ptx.find(".entry " + entry_of(problem) + '(');
  return compiled.ptx.substr(start, compiled.ptx.find("\n}", start) - start);
}

TEST(VecBench, FindsOneWrongElementInEachWorkload) {
  const std::shared_ptr<Context> cpu = open_device("cpu");
  for (const WorkTraits& traits : all_work) {
    const Problem problem{traits, 100};
    VecFixture fixture(cpu, problem, 1);
    Plan plan = plan_on_cpu(problem);
    EXPECT_EQ(fixture.verify(*cpu->load(plan)), std::nullopt) << traits.name;
    plan.steps.push_back(
        {.work = [](const RoutineCall& call) { static_cast<float*>(call.buffers[2])[99] += 1e-3F; },
         .buffers = problem.bindings()});
    EXPECT_THAT(fixture.verify(*cpu->load(plan)), Optional(HasSubstr("out[99]"))) << traits.name;
  }
}

TEST(VecBench, OurVectorsLoadWholeWhereGlmsDoNot) {
  Target target = portable_target(Dialect::cuda);
  target.architecture = 90;
  target.cuda_major = 13;
  cuda::Compilation glm;
  try {
    glm = compile_for_cuda(Library::glm, target);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unsupported) throw;
    SKIP_FOR_WANT_OF_SOFTWARE(error.what());
  }
  const cuda::Compilation ours = compile_for_cuda(Library::isotach, target);
  const cuda::Compilation aligned = compile_for_cuda(Library::aligned_glm, target);
  const auto has_scalar_load = HasSubstr("ld.global.nc.f32");
  for (const WorkTraits& traits : all_work) {
    if (traits.work == Work::vertex_soa) continue;
    for (const bool by_reference : {false, true}) {
      const Problem problem{.traits = traits, .by_reference = by_reference};
      EXPECT_THAT(ptx_of(ours, problem), Not(has_scalar_load)) << entry_of(problem);
      EXPECT_THAT(ptx_of(ours, problem), HasSubstr("ld.global.nc.v4")) << entry_of(problem);
    }
  }
  const Problem loop{all_work[4]};
  EXPECT_THAT(ptx_of(glm, loop), has_scalar_load);
  EXPECT_THAT(ptx_of(aligned, loop), HasSubstr("ld.global.nc.v4"));
}

}  // namespace
}  // namespace isotach::kernels::vec
