# A project of its own, which scripts/fuzz builds: it needs clang, and only the parsers' sources.
cmake_minimum_required(VERSION 3.22)
project(isotach_fuzz LANGUAGES CXX)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

include_directories(${root}/include ${root}/src)
link_libraries(fmt::fmt nlohmann_json::nlohmann_json)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(base_sources dtype.cpp error.cpp files.cpp text.cpp)
list(TRANSFORM base_sources PREPEND ${root}/src/base/)
add_library(base STATIC ${base_sources})

# add_fuzzer(NAME PATTERN...): NAME.cpp, with the files of src/ that match.
function(add_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${root}/src/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${name}.cpp ${sources})
  target_link_libraries(${name} base)
endfunction()

add_fuzzer(argument base/npy.cpp user/argument*.cpp user/element.cpp)
add_fuzzer(expression expr/*.cpp)
add_fuzzer(npy base/npy.cpp)
add_fuzzer(ptx user/ptx_signature.cpp user/ptx_tokens.cpp)
add_fuzzer(shapes base/csv.cpp measure/shape_list.cpp)
add_fuzzer(spirv user/spirv*.cpp)
add_fuzzer(wgsl user/wgsl_constants.cpp user/wgsl_declarations.cpp user/wgsl_defines.cpp
  user/wgsl_numbers.cpp user/wgsl_operations.cpp user/wgsl_tokens.cpp user/wgsl_types.cpp)
