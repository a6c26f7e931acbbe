# The program finds the library, and the library its plugins and data, by relative paths. The
# build tree has the same shape as an install, so both work with no setting and can be moved.
include(GNUInstallDirs)

file(RELATIVE_PATH FWPLAN_LIBRARY_FROM_PROGRAM
     "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH FWPLAN_DATA_FROM_LIBRARY
     "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/fwplan")

set(FWPLAN_BUILD_LIBDIR "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")
cmake_path(SET build_data NORMALIZE "${FWPLAN_BUILD_LIBDIR}/${FWPLAN_DATA_FROM_LIBRARY}")
cmake_path(GET build_data PARENT_PATH build_data_parent)
file(MAKE_DIRECTORY "${build_data_parent}" "${FWPLAN_BUILD_LIBDIR}/fwplan")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/share" "${build_data}" SYMBOLIC)

set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
