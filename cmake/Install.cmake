include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pjrun)
set(support_dir ${CMAKE_INSTALL_LIBDIR}/pjrun)

install(TARGETS pjrun pjrun_c EXPORT pjrun INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS pjrun_command)
install(TARGETS ${PJRUN_WORKERS} DESTINATION ${support_dir})
install(FILES ${PJRUN_CPU_PLUGIN} DESTINATION ${support_dir})
install(DIRECTORY include/pjrun TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)

install(EXPORT pjrun NAMESPACE pjrun:: FILE pjrunConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(pjrunConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pjrunConfigVersion.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE prefix_from_pkgconfig)
foreach(library pjrun pjrun_c)
  configure_file(cmake/pjrun.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(SKBUILD)
  # pip installs no system packages, so a wheel brings the libraries that a machine may lack.
  install(CODE "file(GET_RUNTIME_DEPENDENCIES LIBRARIES $<TARGET_FILE:pjrun>
                     RESOLVED_DEPENDENCIES_VAR needed
                     PRE_INCLUDE_REGEXES ^libhwloc ^libminizip ^libudev PRE_EXCLUDE_REGEXES .)
                file(INSTALL \${needed} DESTINATION \${CMAKE_INSTALL_PREFIX}/${support_dir} FOLLOW_SYMLINK_CHAIN)")
  set_target_properties(pjrun pjrun_c pjrun_command ${PJRUN_WORKERS} PROPERTIES
                        INSTALL_RPATH "$ORIGIN;$ORIGIN/pjrun;$ORIGIN/../lib/pjrun")
  foreach(target pjrun pjrun_c pjrun_command ${PJRUN_WORKERS})
    # The older kind of path also serves the libraries' own needs.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  endforeach()
elseif(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The pjrun developers")
  set(CPACK_PACKAGE_FILE_NAME pjrun-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0 | liblapack.so.3")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS libpmix2)
  set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
  include(CPack)
endif()
