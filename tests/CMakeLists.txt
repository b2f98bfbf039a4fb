find_package(Eigen3 REQUIRED NO_MODULE)
find_package(GTest REQUIRED)
find_library(PJRUN_RAPIDCHECK rapidcheck REQUIRED)
include(GoogleTest)

add_library(fake_plugin MODULE fakes/fake_plugin.cpp fakes/fake_gpu.cpp)
target_include_directories(fake_plugin PRIVATE ../include ../src)
target_link_libraries(fake_plugin PRIVATE pjrun_pjrt_header)
target_compile_definitions(fake_plugin PRIVATE REAL_PLUGIN="${PJRUN_CPU_PLUGIN}")

# The same code under each of the two names that pjrun opens.
foreach(name cuda nvidia-ml)
  add_library(fake_${name} SHARED fakes/fake_nvidia.cpp)
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1)
endforeach()
add_library(fake_cusolver SHARED fakes/fake_cusolver.cpp)
target_link_libraries(fake_cusolver PRIVATE pjrun_core)
set_target_properties(fake_cusolver PROPERTIES OUTPUT_NAME cusolver SOVERSION 12)
set_target_properties(fake_plugin fake_cuda fake_nvidia-ml fake_cusolver
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes)
foreach(name libcublas.so.13 libcusparse.so.12)
  add_custom_command(TARGET fake_cusolver POST_BUILD WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes
                     COMMAND ${CMAKE_COMMAND} -E create_symlink libcusolver.so.12 ${name})
endforeach()

file(GLOB test_sources CONFIGURE_DEPENDS helpers/*.cpp unit/*.cpp command/*.cpp)
add_executable(pjrun_tests ${test_sources})
target_include_directories(pjrun_tests PRIVATE .)
target_link_libraries(pjrun_tests PRIVATE pjrun_compiler Eigen3::Eigen GTest::gmock_main ${PJRUN_RAPIDCHECK})
# The tests' own speed does not matter, and their compile time does.
target_compile_options(pjrun_tests PRIVATE -O0)
set_target_properties(pjrun_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
target_compile_definitions(pjrun_tests PRIVATE
  FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
  COMMAND="$<TARGET_FILE:pjrun_command>"
  REAL_PLUGIN="${PJRUN_CPU_PLUGIN}"
  FAKE_PLUGIN="$<TARGET_FILE:fake_plugin>"
  FAKE_DRIVERS="$<TARGET_FILE_DIR:fake_cuda>")
add_dependencies(pjrun_tests pjrun_command fake_plugin fake_cuda fake_nvidia-ml)
# Under the sanitizers, each case of a property takes far longer.
set(property_cases 100)
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  set(property_cases 20)
endif()
# Each test is a process of its own, since plugins and drivers are never unloaded.
gtest_discover_tests(pjrun_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1 max_success=${property_cases}")

add_executable(pjrun_conformance conformance/main.cpp conformance/rules.cpp)
target_link_libraries(pjrun_conformance PRIVATE pjrun_core pjrun_own_libstdcxx)
add_dependencies(pjrun_conformance pjrun_worker)

add_executable(pjrun_arm_worker EXCLUDE_FROM_ALL conformance/arm_worker.cpp)
target_link_libraries(pjrun_arm_worker PRIVATE pjrun_cross_compiler)

add_executable(pjrun_device_tests gpu/device_test.cpp)
target_link_libraries(pjrun_device_tests PRIVATE pjrun_core pjrun_own_libstdcxx GTest::gtest_main)
target_compile_options(pjrun_device_tests PRIVATE -O0)
add_library(dlpack_bridge MODULE gpu/dlpack_bridge.cpp)
target_link_libraries(dlpack_bridge PRIVATE pjrun_core pjrun_own_libstdcxx)
target_link_options(dlpack_bridge PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(pjrun_device_tests dlpack_bridge)

# The asan preset links these with libFuzzer. Elsewhere they are only compiled, for the linters.
add_library(pjrun_fuzz_targets OBJECT fuzz/main.cpp fuzz/targets.cpp)
target_link_libraries(pjrun_fuzz_targets PUBLIC pjrun_core)
target_compile_definitions(pjrun_fuzz_targets PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_executable(pjrun_fuzz)
  target_link_libraries(pjrun_fuzz PRIVATE pjrun_fuzz_targets ${libfuzzer})
  add_dependencies(pjrun_fuzz pjrun_worker)
else()
  set_target_properties(pjrun_fuzz_targets PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

add_executable(pjrun_c_api_test c_api/main.c)
target_link_libraries(pjrun_c_api_test PRIVATE pjrun::c)
add_test(NAME c_api COMMAND pjrun_c_api_test ${PROJECT_BINARY_DIR}/test-cache
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
