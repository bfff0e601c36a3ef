// A new kernel, written once and run on every CUDA, Vulkan and WebGPU device that is there.
// `row_norms cuda`, `row_norms glsl` and `row_norms wgsl` print it instead.

#include <cmath>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <isotach/kernel.hpp>
#include <isotach/lang/macros.hpp>

namespace iso = isotach;
using namespace iso::lang;

namespace {

void row_norms(int threads, Out<f32> norms, In<f32> matrix, Val<u32> columns) {
  describe("The Euclidean norm of each row of a matrix. Groups: one for each row.");
  group_size(threads);
  const Shared<f32> sums("sums", {threads});

  VAR(sum) = 0.0F;
  FOR (column, thread_x(), columns, threads) {
    LET(x) = matrix[group_x() * columns + column];
    sum += x * x;
  }
  sums(thread_x()) = sum;

  // A plain C++ loop runs while tracing, so this one is unrolled.
  for (int half = threads / 2; half > 0; half /= 2) {
    barrier();
    IF (thread_x() < half) sums(thread_x()) += sums(thread_x() + half);
  }
  IF (thread_x() == 0) norms[group_x()] = sqrt(sums(0));
}

bool is_right_on(const iso::Device& device, const iso::Kernel& kernel) {
  constexpr u32 rows = 50;
  constexpr u32 columns = 1000;
  std::vector<float> elements(std::size_t{rows} * columns);
  std::vector<double> squares(rows);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    elements[i] = std::sin(static_cast<float>(i)) * static_cast<float>(i % 7);
    squares[i / columns] += double{elements[i]} * elements[i];
  }

  const auto norms = device.zeros<float>({rows});
  kernel.launch(device, {rows}, norms, device.upload<float>(elements), columns);

  const std::vector<float> result = norms.to_host();
  for (std::size_t row = 0; row < rows; ++row) {
    if (!(std::abs(result[row] / std::sqrt(squares[row]) - 1) < 1e-5)) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  const iso::Kernel kernel("row_norms", {"norms", "matrix", "columns"}, row_norms, /*threads=*/64);

  if (argc > 1) {
    const std::map<std::string_view, iso::Dialect> dialects{
        {"cuda", iso::Dialect::cuda}, {"glsl", iso::Dialect::glsl}, {"wgsl", iso::Dialect::wgsl}};
    const auto dialect = dialects.find(argv[1]);
    if (dialect == dialects.end()) throw std::invalid_argument("usage: row_norms [cuda|glsl|wgsl]");
    std::cout << kernel.source(dialect->second);
    return 0;
  }

  int runs = 0;
  for (const iso::DeviceInfo& info : iso::Device::list().devices) {
    if (info.id == "cpu") continue;
    if (!is_right_on(iso::Device(info.id), kernel)) throw std::runtime_error("wrong on " + info.id);
    std::cout << "right on " << info.id << ", " << info.name << '\n';
    ++runs;
  }
  if (runs == 0) throw std::runtime_error("there is no device to run it on: see isotach devices");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
