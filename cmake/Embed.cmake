# As characters, since compilers limit the length of a string literal.
function(isotach_read_characters file result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${digits}")
  set(${result} "${characters}" PARENT_SCOPE)
endfunction()

# Compiles `file` into `target`, as `std::string_view isotach::embedded::<name>()`.
function(isotach_embed target name file)
  isotach_read_characters(${file} characters)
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

# The same for several headers, as a span of pairs: the name by which each is included, and its text.
function(isotach_embed_headers target name)
  foreach(file ${ARGN})
    isotach_read_characters(${file} characters)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    string(REGEX REPLACE "^[a-z]+/(.*)" "\\1" path ${path})
    string(MAKE_C_IDENTIFIER ${path} array)
    string(APPEND arrays "  static constexpr char ${array}[] = {${characters}};\n")
    string(APPEND pairs "      {\"${path}\", {${array}, sizeof ${array}}},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <span>
#include <string_view>
#include <utility>

namespace isotach::embedded {

std::span<const std::pair<std::string_view, std::string_view>> @name@() {
@arrays@
  static constexpr std::pair<std::string_view, std::string_view> all[] = {
@pairs@  };
  return all;
}

}  // namespace isotach::embedded
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
