# What pkg-config and find_package(fwplan) read. Like the rest of an install, both can be moved.
include(CMakePackageConfigHelpers)

set(kit "${PROJECT_BINARY_DIR}/kit")
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/fwplan")
file(RELATIVE_PATH FWPLAN_INCLUDE_FROM_LIBRARY
     "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

configure_file(cmake/fwplan.pc.in "${kit}/fwplan.pc" @ONLY)
configure_file(cmake/fwplan-config.cmake.in "${kit}/fwplan-config.cmake" @ONLY)
write_basic_package_version_file("${kit}/fwplan-config-version.cmake"
                                 COMPATIBILITY SameMajorVersion)

install(FILES "${kit}/fwplan.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES "${kit}/fwplan-config.cmake" "${kit}/fwplan-config-version.cmake"
        DESTINATION "${package_dir}")

# The templates and examples are compiled with the project's own warnings, so that they keep up.
if(BUILD_TESTING)
    add_library(kit_sources OBJECT share/examples/pick_batch.c share/templates/device/rocket.c
                                   share/templates/estimator/energy.c)
    target_link_libraries(kit_sources PRIVATE fwplan_headers)
endif()
