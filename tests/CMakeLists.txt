# Only the library and the command line are needed to run, so missing test tools are no error here.
find_package(GTest)
if(NOT GTest_FOUND)
  message(STATUS "isotach: no tests, for want of GoogleTest")
  return()
endif()

include(GoogleTest)

# Tests spend their time in the library and the drivers, and compile twice as fast like this.
add_compile_options(-O0)

foreach(suite unit conformance)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}-tests ${sources})
  target_include_directories(${suite}-tests PRIVATE .)
  target_link_libraries(${suite}-tests PRIVATE isotach_internals GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${suite}-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES LABELS ${suite} TIMEOUT 600)
endforeach()
