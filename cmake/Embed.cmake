# Compiles `file` into `target`, as `std::string_view isotach::embedded::<name>()`.
function(isotach_embed target name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  # As characters, since compilers limit the length of a string literal.
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${digits}")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>

namespace isotach::embedded {

std::string_view @name@() {
  static constexpr char bytes[] = {@characters@};
  return {bytes, sizeof bytes};
}

}  // namespace isotach::embedded
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
