# One module serves every Python from 3.12 on. An older one gets its own.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 REQUIRED CONFIG)

# It keeps its symbols, which a debugger needs to find the compiled code.
nanobind_add_module(pjrun_python STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
                    callable.cpp module.cpp numpy_arrays.cpp prepared_call.cpp)
target_link_libraries(pjrun_python PRIVATE pjrun_core pjrun_own_libstdcxx Python::NumPy)
target_link_options(pjrun_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
add_dependencies(pjrun_python ${PJRUN_WORKERS})

# The package is as far below the worker's folder here as it is in a Python environment.
set(package ${PROJECT_BINARY_DIR}/lib/python/site-packages/pjrun)
set_target_properties(pjrun_python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON
                      LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/pjrun
     ${PROJECT_SOURCE_DIR}/python/pjrun/*.*)
foreach(name IN LISTS python_files)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/pjrun/${name} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(pjrun_python PROPERTIES INSTALL_RPATH $ORIGIN/../../../pjrun)
  target_link_options(pjrun_python PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS pjrun_python DESTINATION ${SKBUILD_PLATLIB_DIR}/pjrun)
endif()
