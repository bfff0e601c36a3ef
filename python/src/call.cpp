#include "call.hpp"

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "kernels/gemm/cpu/interruption.hpp"
#include "product.hpp"

namespace isotach::python {
namespace {

void check_beside(const Tensor& a, const char* name, const Tensor& other) {
  if (a.gpu == other.gpu) return;
  throw Error(ErrorKind::invalid_argument,
              fmt::format("gemm: a is on {} and {} is on {}", a.device(), name, other.device()),
              "move them all to one device");
}

void check_result_type(DType inputs, const char* name, DType result) {
  if (result == inputs || result == sum_type_of(inputs)) return;
  refuse_type(fmt::format("a and b are {}, but {} is {}", name_of(inputs), name, name_of(result)),
              fmt::format("make it {}{}", name_of(inputs), is_half(inputs) ? " or f32" : ""));
}

/// The arrays of one call, checked against each other.
struct Operands {
  Operands(const ArrayLibrary& library, nb::handle first, nb::handle second, nb::handle out,
           std::optional<DType> out_type)
      : a(library.borrow("a", first)), b(library.borrow("b", second)) {
    check_beside(a, "b", b);
    if (a.type != b.type) {
      refuse_type(fmt::format("a is {} and b is {}", name_of(a.type), name_of(b.type)),
                  "convert one to the other's type");
    }
    if (out_type) check_result_type(a.type, "out_dtype", *out_type);
    const std::vector<u64> shape = product_shape(a, b);
    const bool is_new = out.is_none();
    result =
        is_new ? library.empty(first, shape, out_type.value_or(a.type) != a.type) : nb::borrow(out);
    c = library.borrow("out", result, /*is_written=*/!is_new);
    check_beside(a, "out", c);
    check_result_type(a.type, "out", c.type);
    if (out_type && *out_type != c.type) {
      refuse_type(fmt::format("out is {} but out_dtype is {}", name_of(c.type), name_of(*out_type)),
                  "leave out_dtype out");
    }
    check_shape(c, shape);
    if (!is_new) check_apart(c, a, b);
  }

  LentTensor a;
  LentTensor b;
  LentTensor c;
  nb::object result;
};

std::unique_ptr<Site> site_for(const Tensor& a, std::optional<std::string_view> device,
                               std::optional<StreamOrder> order) {
  if (const std::string id = device ? find_adapter(*device).info.id : "";
      device && id != a.device()) {
    if (!a.gpu) return upload_site(id);
    throw Error(ErrorKind::invalid_argument,
                fmt::format("gemm: the arrays are on {}, but the device is {}", a.device(), id),
                "leave the device out, or move the arrays to the host");
  }
  return a.gpu ? cuda_site(*a.gpu, std::move(order)) : host_site();
}

}  // namespace

nb::object call_gemm(nb::handle library, nb::handle a, nb::handle b, nb::handle out, double alpha,
                     double beta, std::string_view precision,
                     std::optional<std::string_view> out_type,
                     std::optional<std::string_view> device) {
  const GemmOptions options{.alpha = alpha, .beta = beta, .precision = parse_precision(precision)};
  if (beta != 0 && out.is_none()) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("gemm: beta is {}, but there is no out for it to multiply", beta),
                "give out, or leave beta at 0");
  }
  ArrayLibrary arrays(library);
  const Operands operands(arrays, a, b, out,
                          out_type ? std::optional(parse_dtype(*out_type)) : std::nullopt);
  const std::optional<int> gpu = operands.a.gpu;
  const std::optional<void*> stream = gpu ? arrays.current_stream(*gpu) : std::nullopt;

  bool was_interrupted = false;
  {
    const WithoutGil gil;
    const kernels::cpu::Interruption interruption([&] {
      const WithoutGil::Retaken held(gil);
      was_interrupted = PyErr_CheckSignals() != 0;
      return was_interrupted;
    });
    std::optional<StreamOrder> order;
    if (gpu && stream) {
      order = {*stream,
               [&, index = *gpu](u64 bytes) { return arrays.allocate(a, index, bytes, gil); }};
    }
    const std::unique_ptr<Site> site = site_for(operands.a, device, std::move(order));
    multiply(*site, operands.a, operands.b, operands.c, options);
    site->finish();
  }
  if (was_interrupted) throw nb::python_error();  // what the signal's handler raised
  return operands.result;
}

}  // namespace isotach::python
