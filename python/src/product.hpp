#pragma once

#include <vector>

#include "site.hpp"
#include "tensor.hpp"

// Products of tensors, by the rules of numpy.matmul.
namespace isotach::python {

/// Throws if they have no product.
std::vector<u64> product_shape(const Tensor& a, const Tensor& b);

/// Throws unless `out` has that shape.
void check_shape(const Tensor& out, const std::vector<u64>& shape);

/// Throws unless each element of `out` has memory of its own.
void check_apart(const Tensor& out, const Tensor& a, const Tensor& b);

/// c = alpha a b + beta c, for tensors that pass all three. What `site` cannot use where it lies
/// goes through a packed copy.
void multiply(Site& site, const Tensor& a, const Tensor& b, const Tensor& c,
              const GemmOptions& options);

}  // namespace isotach::python
