#include "base/error.hpp"
#include "emit/dialects.hpp"

namespace isotach::emit {

Source print_sycl(const ir::Kernel& /*kernel*/, const Usage& /*usage*/, SyclStyle /*style*/) {
  internal_error("there is no printer for sycl");
}

}  // namespace isotach::emit
