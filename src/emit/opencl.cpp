#include "base/error.hpp"
#include "emit/dialects.hpp"

namespace isotach::emit {

Source print_opencl(const ir::Kernel& /*kernel*/, const Usage& /*usage*/) {
  internal_error("there is no printer for opencl");
}

}  // namespace isotach::emit
