#include "runtime/compiler.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach {

Error compile_error(const Source& source, std::string_view log) {
  return {ErrorKind::compile,
          fmt::format("kernel {} does not compile as {}:\n{}", source.name, name_of(source.dialect),
                      trim(log)),
          "the line numbers are those of the printed kernel"};
}

}  // namespace isotach
