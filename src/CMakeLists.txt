find_package(PkgConfig REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_program(PJRUN_FLATC flatc REQUIRED)
pkg_check_modules(PJRUN_LIBRARIES REQUIRED IMPORTED_TARGET minizip zlib hwloc)

# Only its headers. The library is opened when ranks join.
pkg_check_modules(PJRUN_PMIX REQUIRED pmix)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.fbs)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM name)
  add_custom_command(OUTPUT ${generated}/${name}_generated.h DEPENDS ${schema}
                     COMMAND ${PJRUN_FLATC} --cpp --scoped-enums -o ${generated} ${schema})
  list(APPEND schema_headers ${generated}/${name}_generated.h)
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
list(FILTER sources EXCLUDE REGEX "/src/(tools/pjrun|tools/worker|bindings/python)/[^/]*$")
set(compiler_sources ${sources})
list(FILTER compiler_sources INCLUDE REGEX "/src/compiler/")
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/pjrun/*.h)
set(identified ${sources} ${schemas} ${public_headers} ${CMAKE_CURRENT_LIST_FILE})
string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
set(toolchain "${PJRUN_COMPILER} ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${configuration}}")
add_custom_command(
  OUTPUT ${generated}/build_id.cpp DEPENDS ${identified} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${identified}" "-DTOOLCHAIN=${toolchain}"
          -DOUTPUT=${generated}/build_id.cpp -P ${PROJECT_SOURCE_DIR}/cmake/WriteBuildId.cmake
  COMMENT "Hashing the sources")

# Everything but the compiler and the two programs. The command, the worker and the tests link it
# statically.
list(REMOVE_ITEM sources ${compiler_sources})
set(platform_sources ${sources})
list(FILTER platform_sources INCLUDE REGEX "/src/platform/")
list(REMOVE_ITEM sources ${platform_sources})
add_library(pjrun_core STATIC ${sources} ${schema_headers} ${generated}/build_id.cpp
                              $<TARGET_OBJECTS:pjrun_platform>)
add_library(pjrun_platform OBJECT ${platform_sources})
foreach(part pjrun_core pjrun_platform)
  pjrun_compile_in_units(${part})
  target_include_directories(${part} PUBLIC ${PROJECT_SOURCE_DIR}/include .)
  target_compile_options(${part} PRIVATE -ffunction-sections -fno-semantic-interposition)
  target_link_libraries(${part} PUBLIC pjrun_pjrt_header nlohmann_json::nlohmann_json
                                       PkgConfig::PJRUN_LIBRARIES)
endforeach()
target_include_directories(pjrun_core SYSTEM PUBLIC ${generated})
target_include_directories(pjrun_platform SYSTEM PRIVATE ${PJRUN_PMIX_INCLUDE_DIRS})
# Binding lazily would put the dynamic linker inside a real-time loop's first run.
target_link_options(pjrun_core INTERFACE LINKER:-z,now LINKER:--gc-sections LINKER:--as-needed)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE lib_from_bin)
set_source_files_properties(support/host.cpp PROPERTIES COMPILE_DEFINITIONS
  "PJRUN_VERSION=\"${PROJECT_VERSION}\";PJRUN_SUPPORT_FROM_BIN=\"${lib_from_bin}/pjrun\"")
# It changes with every source.
set_source_files_properties(${generated}/build_id.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(kernels/matmul_kernel.cpp PROPERTIES COMPILE_OPTIONS
  "-O2;-g0;-ffp-contract=fast;-Wno-psabi;-fno-sanitize=all")

# What links this runs on a machine whose libstdc++ is older than the compiler's. The sanitizers,
# in debug builds, need the shared one.
add_library(pjrun_own_libstdcxx INTERFACE)
target_link_options(pjrun_own_libstdcxx INTERFACE $<$<NOT:$<CONFIG:Debug>>:-static-libstdc++>)
# An older libgcc_s lacks some arithmetic that it calls, so that is linked in too. The unwinder stays
# shared, since a plugin's exceptions pass through pjrun.
target_link_libraries(pjrun_own_libstdcxx INTERFACE $<$<NOT:$<CONFIG:Debug>>:libstdc++.a$<SEMICOLON>gcc>)

# The two libraries hold the same code. libpjrun shares its caller's libstdc++, and libpjrun_c has
# its own. Each exports both APIs, so a program that links both uses the first for everything, and
# has one registry of custom calls.
foreach(library pjrun pjrun_c)
  add_library(${library} SHARED $<TARGET_OBJECTS:pjrun_core> $<TARGET_OBJECTS:pjrun_platform>)
  target_link_libraries(${library} PRIVATE pjrun_core)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${library} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # The pool's threads run its code for as long as the process lives.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete)
  set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endforeach()
add_library(pjrun::pjrun ALIAS pjrun)
# The public headers ask no more of their users.
target_compile_features(pjrun INTERFACE cxx_std_20)
add_library(pjrun::c ALIAS pjrun_c)
target_link_libraries(pjrun_c PRIVATE pjrun_own_libstdcxx)
set_target_properties(pjrun_c PROPERTIES EXPORT_NAME c)

add_executable(pjrun_worker tools/worker/main.cpp)
set(PJRUN_WORKERS pjrun_worker)
if(PJRUN_COMPILER)
  # Only the workers and the tests link the compiler. LLVM's static libraries start several times
  # faster than its shared one, and the linker takes only what is used.
  find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
  llvm_map_components_to_libnames(llvm_libraries irreader nativecodegen object transformutils)
  add_library(pjrun_compiler STATIC ${compiler_sources})
  pjrun_compile_in_units(pjrun_compiler)
  target_include_directories(pjrun_compiler SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_link_libraries(pjrun_compiler PUBLIC pjrun_core PRIVATE ${llvm_libraries})
  target_link_libraries(pjrun_worker PRIVATE pjrun_compiler)

  add_library(pjrun_cross_compiler INTERFACE)
  target_include_directories(pjrun_cross_compiler SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
  target_link_libraries(pjrun_cross_compiler INTERFACE pjrun_compiler LLVMAArch64CodeGen
                        LLVMARMCodeGen LLVMRISCVCodeGen LLVMX86CodeGen)
  add_executable(pjrun_cross_worker tools/worker/cross_main.cpp)
  target_link_libraries(pjrun_cross_worker PRIVATE pjrun_cross_compiler)
  list(APPEND PJRUN_WORKERS pjrun_cross_worker)
else()
  target_sources(pjrun_worker PRIVATE tools/worker/no_compiler.cpp)
endif()
set(PJRUN_WORKERS ${PJRUN_WORKERS} PARENT_SCOPE)
foreach(worker IN LISTS PJRUN_WORKERS)
  target_link_libraries(${worker} PRIVATE pjrun_core pjrun_own_libstdcxx)
  # Relocating LLVM's tables would add milliseconds to every compile.
  target_link_options(${worker} PRIVATE -no-pie)
  string(REPLACE _ - file_name ${worker})
  set_target_properties(${worker} PROPERTIES OUTPUT_NAME ${file_name}
                        RUNTIME_OUTPUT_DIRECTORY ${PJRUN_SUPPORT_DIR})
endforeach()

file(GLOB command_sources CONFIGURE_DEPENDS tools/pjrun/*.cpp)
add_executable(pjrun_command ${command_sources})
pjrun_compile_in_units(pjrun_command)
target_link_libraries(pjrun_command PRIVATE pjrun_core pjrun_own_libstdcxx CLI11::CLI11)
set_target_properties(pjrun_command PROPERTIES OUTPUT_NAME pjrun)

# Their code runs once, so a start is quickest when there is least of it to load.
foreach(part pjrun_platform pjrun_command)
  target_compile_options(${part} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

foreach(front pjrun pjrun_c pjrun_command)
  add_dependencies(${front} ${PJRUN_WORKERS})
endforeach()

if(PJRUN_PYTHON)
  add_subdirectory(bindings/python)
endif()
