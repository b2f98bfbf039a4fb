cmake_minimum_required(VERSION 4.4)
project(pjrun VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Runs jax.export files and StableHLO from C++")

include(CMakeDependentOption)
option(PJRUN_COMPILER "Build the compiler, which needs LLVM. Bundles run without it" ON)
cmake_dependent_option(PJRUN_BUILD_TESTS "Build the tests, examples and benchmarks"
                       ${PROJECT_IS_TOP_LEVEL} PJRUN_COMPILER OFF)
option(PJRUN_PYTHON "Build the Python module, which needs nanobind and NumPy" OFF)
option(PJRUN_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
set(PJRUN_CPU_WHEEL "" CACHE FILEPATH "The xla-cpu-pjrt 0.0.1 wheel. If empty, pip fetches it")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "pjrun needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# There are no modules, and a source that is scanned for them cannot join a unity build.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# No -Wpedantic: GCC then rejects PJRT's header.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${PJRUN_WARNINGS_AS_ERRORS}>:-Werror>)

include(GNUInstallDirs)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# The worker and the CPU plugin, which the library finds relative to itself.
set(PJRUN_SUPPORT_DIR ${PROJECT_BINARY_DIR}/lib/pjrun)

include(cmake/CompileInUnits.cmake)
include(cmake/CpuPlugin.cmake)
add_subdirectory(src)
include(cmake/Install.cmake)

if(PJRUN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
