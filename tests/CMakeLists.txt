# Only the library and the command line are needed to run, so missing test tools are no error here.
find_package(GTest)
if(NOT GTest_FOUND)
  message(STATUS "isotach: no tests, for want of GoogleTest")
  return()
endif()

include(GoogleTest)

# Tests spend their time in the library and the drivers, and compile twice as fast like this.
add_compile_options(-O0)

foreach(suite unit conformance experiments)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}-tests ${sources})
  target_include_directories(${suite}-tests PRIVATE .)
  target_link_libraries(${suite}-tests PRIVATE isotach_internals GTest::gmock GTest::gtest_main)
  add_dependencies(${suite}-tests isotach-worker)
  gtest_discover_tests(${suite}-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES LABELS ${suite} TIMEOUT 600)
endforeach()

# The conformance suite once more under Khronos's layer, which reports any misuse of Vulkan and any
# missing barrier. The layer's own allocations would spoil the tests that count ours.
find_file(VULKAN_VALIDATION_LAYER VkLayer_khronos_validation.json
  PATH_SUFFIXES share/vulkan/explicit_layer.d)
if(ISOTACH_HAS_VULKAN AND VULKAN_VALIDATION_LAYER)
  add_test(NAME vulkan.validation_layer COMMAND conformance-tests --gtest_filter=*/vulkan:-Footprint.* --gtest_brief=1)
  set_tests_properties(vulkan.validation_layer PROPERTIES
    ENVIRONMENT "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation;VK_LAYER_VALIDATE_SYNC=1;VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC=1;VK_LOADER_DEBUG=layer"
    PASS_REGULAR_EXPRESSION "Insert instance layer \"VK_LAYER_KHRONOS_validation\".*PASSED  . [1-9]"
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning);FAILED"
    TIMEOUT 900)
endif()
