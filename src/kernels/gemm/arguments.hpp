#pragma once

#include <string>

#include <fmt/format.h>

#include <isotach/lang.hpp>

#include "kernels/gemm/launches.hpp"

// The parameters that `plan_launches` passes, as a kernel declares and sees them. The type that a
// matrix is stored in is a setting here, so that one function is traced for f32, f16 and bf16.
namespace isotach::kernels {

template <Number T>
lang::Val<T> scalar_parameter(const std::string& name) {
  return lang::Val<T>(detail::record_parameter(name, dtype_of<T>));
}

/// A batch of matrices with contiguous rows, loaded and stored as vectors of T.
template <Real T>
struct MatrixArgument {
  using Vector = lang::Vec<T>;

  MatrixArgument(const std::string& name, DType stored_as, int lanes, Access access)
      : type(stored_as),
        buffer(detail::record_buffer(name, {stored_as, lanes}, access)),
        offset(scalar_parameter<u32>(name + "_offset")),
        leading_dimension(scalar_parameter<u32>("ld" + name)),
        batch_stride(scalar_parameter<u32>(name + "_batch_stride")) {}

  /// `index` counts vectors; everything else counts scalars.
  lang::Element<Vector> operator[](const lang::Val<u32>& index) const {
    return lang::Element<Vector>(detail::record_load(buffer, {index.id()}));
  }

  /// A variable that holds elements as they are stored. Were a load widened as it is assigned, the
  /// thread would wait for it there.
  lang::Var<Vector> variable(const std::string& name, const lang::Val<Vector>& value) const {
    if (!is_half(type)) return {name, value};
    return {name, lang::Val<Vector>(detail::record_narrowing(type, value.id()))};
  }

  DType type;
  detail::MemoryId buffer;
  lang::Val<u32> offset;
  lang::Val<u32> leading_dimension;
  lang::Val<u32> batch_stride;
};

template <Real T>
struct GemmArguments {
  /// What one group multiplies: the whole of k, or its slice of it.
  struct Work {
    lang::Val<u32> k;
    lang::Val<u32> a_offset;
    lang::Val<u32> b_offset;
  };

  GemmArguments(const GemmForm& gemm, Storage a_storage, Storage b_storage, int c_lanes)
      : a("a", gemm.type, a_storage.lanes, Access::read),
        b("b", gemm.type, b_storage.lanes, Access::read),
        c("c", gemm.c_type, c_lanes, Access::read_write),
        work(gemm.is_sliced ? slice(a_storage, b_storage) : whole()) {}

  lang::Val<u32> c_offset() const { return c.offset + lang::group_z() * c.batch_stride; }

  lang::Val<u32> m = scalar_parameter<u32>("m");
  lang::Val<u32> n = scalar_parameter<u32>("n");
  lang::Val<u32> k = scalar_parameter<u32>("k");
  lang::Val<T> alpha = scalar_parameter<T>("alpha");
  lang::Val<T> beta = scalar_parameter<T>("beta");
  MatrixArgument<T> a;
  MatrixArgument<T> b;
  MatrixArgument<T> c;
  Work work;

 private:
  Work whole() const {
    return {k, a.offset + lang::group_z() * a.batch_stride,
            b.offset + lang::group_z() * b.batch_stride};
  }

  Work slice(Storage a_storage, Storage b_storage) const {
    const auto slices = scalar_parameter<u32>("slices");
    const auto depth = scalar_parameter<u32>("slice_depth");
    lang::describe(
        "Each product is cut along k into slices, each with a matrix of C and a layer of groups.");
    const auto matrix = lang::let("matrix", lang::group_z() / slices);
    const auto first_k = lang::let("first_k", lang::group_z() % slices * depth);
    const auto offset = [&](const MatrixArgument<T>& x, Storage storage) {
      return x.offset + matrix * x.batch_stride +
             (storage.along_k ? first_k : first_k * x.leading_dimension);
    };
    return {lang::let("depth", min(depth, k - first_k)), offset(a, a_storage),
            offset(b, b_storage)};
  }
};

/// The comment that a kernel of tiles opens with. `note` is empty, or ends with a space.
template <class Kernel>
void describe_gemm(const Kernel& kernel, std::string_view note, int tile_m, int tile_n) {
  const auto order = [](bool row_major) { return row_major ? "row" : "column"; };
  lang::describe(fmt::format(
      "C = alpha A B{}. A is m x k and {}-major, B is k x n and {}-major, C is row-major.\n"
      "{}Offsets and strides count scalars. m, n and k are at least 1.",
      kernel.form.reads_c ? " + beta C" : ", ignoring beta", order(kernel.a.along_k),
      order(!kernel.b.along_k), note));
  const auto require = [](int lanes, char extent, char operand) {
    if (lanes == 1) return;
    lang::describe(fmt::format("{1}, {2}_offset, ld{2} and {2}_batch_stride are multiples of {0}.",
                               lanes, extent, operand));
  };
  require(kernel.a.lanes, kernel.a.along_k ? 'k' : 'm', 'a');
  require(kernel.b.lanes, kernel.b.along_k ? 'k' : 'n', 'b');
  require(kernel.c_lanes, 'n', 'c');
  lang::describe(
      fmt::format("Groups: ceil(n / {}) x ceil(m / {}) x the batch size.", tile_n, tile_m));
}

}  // namespace isotach::kernels
