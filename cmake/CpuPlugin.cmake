# Unpacks OpenXLA's CPU plugin into the support folder, and offers its header as pjrun_pjrt_header.

set(sha256_x86_64 55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc)
set(sha256_aarch64 8f613be6e891858f40d64f9799319502fff42689661944fc18a6ffd8210b30c9)
set(wanted_sha256 ${sha256_${CMAKE_SYSTEM_PROCESSOR}})
if(NOT wanted_sha256)
  message(FATAL_ERROR "There is no CPU plugin for ${CMAKE_SYSTEM_PROCESSOR}")
endif()

set(unpacked ${PROJECT_BINARY_DIR}/cpu-plugin)
set(PJRUN_CPU_PLUGIN ${PJRUN_SUPPORT_DIR}/xla_cpu_pjrt.so)

if(NOT EXISTS ${PJRUN_CPU_PLUGIN})
  set(wheel ${PJRUN_CPU_WHEEL})
  if(NOT wheel)
    set(platform manylinux_2_27_${CMAKE_SYSTEM_PROCESSOR})
    set(wheel ${unpacked}/xla_cpu_pjrt-0.0.1-py3-none-${platform}.whl)
    message(STATUS "Fetching xla-cpu-pjrt 0.0.1 (or set PJRUN_CPU_WHEEL to a copy)")
    execute_process(
      COMMAND python3 -m pip download --quiet --disable-pip-version-check --no-deps
              --only-binary=:all: --platform ${platform} --python-version 3.12 --dest ${unpacked}
              xla-cpu-pjrt==0.0.1
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  file(SHA256 ${wheel} found_sha256)
  if(NOT found_sha256 STREQUAL wanted_sha256)
    message(FATAL_ERROR "${wheel} has SHA-256 ${found_sha256}, and should have ${wanted_sha256}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${unpacked})
  file(MAKE_DIRECTORY ${PJRUN_SUPPORT_DIR})
  file(RENAME ${unpacked}/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so ${PJRUN_CPU_PLUGIN})
endif()

add_library(pjrun_pjrt_header INTERFACE)
target_include_directories(pjrun_pjrt_header SYSTEM
                           INTERFACE ${unpacked}/xla_plugins/xla_cpu_pjrt/include)
