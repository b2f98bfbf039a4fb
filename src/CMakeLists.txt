find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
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

set(symbol_list ${CMAKE_CURRENT_SOURCE_DIR}/engine/direct/llvm/symbols.txt)
add_custom_command(
  OUTPUT ${generated}/plugin_symbols.h DEPENDS ${symbol_list} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DPLUGIN=${PJRUN_CPU_PLUGIN} -DLIST=${symbol_list}
          -DOUTPUT=${generated}/plugin_symbols.h -P ${PROJECT_SOURCE_DIR}/cmake/WritePluginSymbols.cmake
  COMMENT "Finding the plugin's symbols")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
list(FILTER sources EXCLUDE REGEX "/src/(capi|cli|worker)/[^/]*$")
add_custom_command(
  OUTPUT ${generated}/build_id.cpp DEPENDS ${sources} ${schemas} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources};${schemas}" -DOUTPUT=${generated}/build_id.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/WriteBuildId.cmake
  COMMENT "Hashing the sources")

# Everything but the fronts. The command, the worker and the tests link it statically.
add_library(pjrun_core STATIC ${sources} ${schema_headers} ${generated}/build_id.cpp
                              ${generated}/plugin_symbols.h)
pjrun_compile_by_folder(pjrun_core)
target_include_directories(pjrun_core PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(pjrun_core SYSTEM PUBLIC ${generated} PRIVATE ${PJRUN_PMIX_INCLUDE_DIRS})
target_compile_options(pjrun_core PRIVATE -ffunction-sections -fno-semantic-interposition)
target_link_libraries(pjrun_core PUBLIC pjrun_pjrt_header fmt::fmt-header-only nlohmann_json::nlohmann_json
                                        PkgConfig::PJRUN_LIBRARIES)
# Binding lazily would put the dynamic linker inside a real-time loop's first run.
target_link_options(pjrun_core INTERFACE LINKER:-z,now LINKER:--gc-sections LINKER:--as-needed)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE lib_from_bin)
set_source_files_properties(base/host.cpp PROPERTIES COMPILE_DEFINITIONS
  "PJRUN_VERSION=\"${PROJECT_VERSION}\";PJRUN_SUPPORT_FROM_BIN=\"${lib_from_bin}/pjrun\"")
set_source_files_properties(kernels/product_kernel.cpp PROPERTIES COMPILE_OPTIONS
  "-O2;-ffp-contract=fast;-Wno-psabi;-fno-sanitize=all")

add_library(pjrun SHARED $<TARGET_OBJECTS:pjrun_core>)
add_library(pjrun::pjrun ALIAS pjrun)
target_link_libraries(pjrun PRIVATE pjrun_core)
target_include_directories(pjrun INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(pjrun INTERFACE cxx_std_20)
target_link_options(pjrun PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(pjrun_c SHARED capi/c_api.cpp)
add_library(pjrun::c ALIAS pjrun_c)
target_link_libraries(pjrun_c PRIVATE pjrun)
target_include_directories(pjrun_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(pjrun_c PRIVATE LINKER:-z,now
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)
set_target_properties(pjrun_c PROPERTIES EXPORT_NAME c)
set_target_properties(pjrun pjrun_c PROPERTIES VERSION ${PROJECT_VERSION} INSTALL_RPATH $ORIGIN
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_executable(pjrun_worker worker/main.cpp)
target_link_libraries(pjrun_worker PRIVATE pjrun_core)
set_target_properties(pjrun_worker PROPERTIES OUTPUT_NAME pjrun-worker
                      RUNTIME_OUTPUT_DIRECTORY ${PJRUN_SUPPORT_DIR})

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(pjrun_command ${command_sources})
pjrun_compile_by_folder(pjrun_command)
target_link_libraries(pjrun_command PRIVATE pjrun_core CLI11::CLI11)
set_target_properties(pjrun_command PROPERTIES OUTPUT_NAME pjrun)
# Loading the shared one takes a fifth of a warm run.
target_link_options(pjrun_command PRIVATE $<$<CONFIG:Release>:-static-libstdc++>)

add_dependencies(pjrun pjrun_worker)
add_dependencies(pjrun_command pjrun_worker)
