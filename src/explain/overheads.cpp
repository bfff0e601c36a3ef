#include "explain/overheads.hpp"

#include <algorithm>

#include "base/system.hpp"
#include "measure/contest.hpp"
#include "measure/launch_fixture.hpp"

namespace isotach::explain {

double time_launch(Context& context) {
  const Entrant entrant{.timing = Timing::host_waited,
                        .fixture = std::make_shared<LaunchFixture>(context.shared_from_this()),
                        .executable = context.load(LaunchFixture::plan(context.target()))};
  const Result result = hold_contest({entrant}, nullptr, {.batch_seconds = 0.002}).front();
  if (result.status == Status::ok) return result.seconds();
  throw Error(ErrorKind::device, "an empty kernel failed: " + result.note, "check the driver");
}

double time_transfer(const UserFixture& fixture) {
  constexpr int rounds = 3;
  const std::vector<ArrayOutcome> arrays = fixture.outcomes();
  const auto bytes_of = [](const ArrayOutcome& array) {
    return array.elements * size_of(array.type);
  };
  u64 largest = 4;
  for (const ArrayOutcome& array : arrays) largest = std::max(largest, bytes_of(array));
  Context& context = fixture.context();
  Buffer buffer(context.shared_from_this(), largest);
  std::vector<std::byte> host(largest, std::byte{1});

  std::vector<double> samples;
  for (int round = 0; round < rounds; ++round) {
    const double start = host_seconds();
    for (const ArrayOutcome& array : arrays) {
      const std::span bytes = std::span(host).first(bytes_of(array));
      if (!array.is_output) buffer.write(0, bytes);
      if (array.is_changed) buffer.read(0, bytes);
    }
    context.wait();
    samples.push_back(host_seconds() - start);
  }
  return median(samples);
}

}  // namespace isotach::explain
