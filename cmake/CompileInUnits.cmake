# Compiles each folder's sources as one unit, so that the standard headers are read once for it.
# That makes a build, and clang-tidy, several times faster. -DCMAKE_UNITY_BUILD=OFF turns it off.
function(pjrun_compile_by_folder target)
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    # These are too small to pay for a unit each.
    if(folder MATCHES "/(kernels|engines)/(ffi|lapack|cuda|direct|device|pjrt_host)$")
      set(group ${CMAKE_MATCH_1})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
