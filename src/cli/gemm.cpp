#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/npy_matrices.hpp"
#include "kernels/gemm/run.hpp"

namespace isotach::cli {
namespace {

[[noreturn]] void refuse_pair(const MatrixFile& first, const MatrixFile& second,
                              std::string_view problem, std::string_view remedy) {
  const auto describe = [](const MatrixFile& file) {
    return fmt::format("'{}' is {} {}", file.path(), shape_text(file.view()),
                       name_of(file.view().type));
  };
  throw Error(ErrorKind::invalid_argument,
              fmt::format("{} and {}: {}", describe(first), describe(second), problem), remedy);
}

/// The product's shape, as numpy.matmul gives it. It is checked here, before any data is read.
View product_of(const MatrixFile& a_file, const MatrixFile& b_file) {
  if (a_file.view().type != b_file.view().type)
    refuse_pair(a_file, b_file, "their types differ", "convert one with astype");
  const Strided& a = a_file.view().layout;
  const Strided& b = b_file.view().layout;
  if (a.columns != b.rows) {
    refuse_pair(a_file, b_file,
                fmt::format("A has {} columns but B has {} rows", a.columns, b.rows),
                "make them equal, perhaps by transposing one");
  }
  if (a.batch != b.batch && a.batch != 1 && b.batch != 1) {
    refuse_pair(a_file, b_file, "their batches differ",
                "make them equal, or give one matrix to use for all");
  }
  return {.type = a_file.view().type,
          .rank = std::max(a_file.view().rank, b_file.view().rank),
          .layout = packed(a.batch == 1 ? b.batch : a.batch, a.rows, b.columns)};
}

/// Rounding a scalar to infinity or to zero would silently ask for another product.
void check_fits(std::string_view flag, double value, DType type) {
  using Limits = std::numeric_limits<f32>;
  const double magnitude = std::abs(value);
  if (sum_type_of(type) != DType::f32 || value == 0 || !std::isfinite(value)) return;
  if (magnitude >= double{Limits::denorm_min()} && magnitude <= double{Limits::max()}) return;
  throw Error(ErrorKind::invalid_argument,
              fmt::format("{} is {}, which is outside the range of f32", flag, value),
              "scale the matrices instead, or save them as f64");
}

}  // namespace

ExitCode gemm_command(const GemmFlags& flags) {
  const double alpha = parse_real("--alpha", flags.alpha);
  const double beta = !flags.beta.empty() ? parse_real("--beta", flags.beta)
                      : flags.c.empty()   ? 0
                                          : 1;
  if (beta != 0 && flags.c.empty()) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("--beta is {} but there is no C", flags.beta), "add --c C.npy");
  }
  const Preference preference = parse_preference(flags.kernel);

  if (std::ranges::count(std::array{flags.a, flags.b, flags.c}, "-") > 1) {
    throw Error(ErrorKind::invalid_argument, "more than one input is '-', which is stdin",
                "give the others as files");
  }

  MatrixFile a_file(flags.a);
  MatrixFile b_file(flags.b);
  View product = product_of(a_file, b_file);
  const GemmProblem arithmetic{.type = product.type, .precision = parse_precision(flags.precision)};
  if (check_gemm_type(arithmetic.type, arithmetic.precision, flags.result_type))
    product.type = arithmetic.sum_type();
  check_fits("--alpha", alpha, product.type);
  check_fits("--beta", beta, product.type);
  std::optional<MatrixFile> c_file;
  if (!flags.c.empty()) {
    if (c_file.emplace(flags.c).view().type != product.type) {
      refuse_pair(a_file, *c_file,
                  fmt::format("C is not of the result's type, {}", name_of(product.type)),
                  "convert one with astype");
    }
    if (shape_text(c_file->view()) != shape_text(product)) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("'{}' is {}, but the product is {}", flags.c,
                              shape_text(c_file->view()), shape_text(product)),
                  "give C the product's shape");
    }
  }
  if (flags.output != "-") OutputFile::check_writable(flags.output);

  const std::shared_ptr<Context> context =
      open_one_device(flags.device.empty() ? default_device() : flags.device);
  if (const auto reason = check_arithmetic(context->target(), arithmetic)) refuse_type(*reason);
  const View a = allocated(context, a_file.view());
  const View b = allocated(context, b_file.view());
  const View c = allocated(context, product);
  a_file.upload(a);
  b_file.upload(b);
  if (c_file) c_file->upload(c);
  run_gemm(a, b, c, {.alpha = alpha, .beta = beta, .precision = arithmetic.precision}, preference);
  save_matrices(c, flags.output);
  return exit_fine;
}

}  // namespace isotach::cli
