include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pjrun)
set(support_dir ${CMAKE_INSTALL_LIBDIR}/pjrun)

install(TARGETS pjrun EXPORT pjrun INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS pjrun_command)
install(TARGETS pjrun_worker DESTINATION ${support_dir})
install(FILES ${PJRUN_CPU_PLUGIN} DESTINATION ${support_dir})
install(DIRECTORY include/pjrun TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)

install(EXPORT pjrun NAMESPACE pjrun:: FILE pjrunConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(pjrunConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pjrunConfigVersion.cmake DESTINATION ${package_dir})
