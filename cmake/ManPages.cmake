# The man pages take their commands and options from the program that was just built.
find_program(SCDOC scdoc)
if(SCDOC AND NOT CMAKE_CROSSCOMPILING)
    set(can_make_pages ON)
else()
    set(can_make_pages OFF)
endif()
set(FWPLAN_MAN_PAGES AUTO CACHE STRING "Make the man pages: ON, OFF, or AUTO for where scdoc is")

if(NOT FWPLAN_MAN_PAGES)
    return()
elseif(NOT can_make_pages AND FWPLAN_MAN_PAGES STREQUAL "AUTO")
    message(STATUS "The man pages are left out: they need scdoc and a native build")
    return()
elseif(NOT can_make_pages)
    message(FATAL_ERROR "FWPLAN_MAN_PAGES is on, but the pages need scdoc and a native build")
endif()

get_target_property(estimator_targets program MANUALLY_ADDED_DEPENDENCIES)
list(FILTER estimator_targets INCLUDE REGEX "^estimator-")

set(man_pages "")
foreach(page fwplan.1 fwplan.ini.5)
    string(REGEX REPLACE ".*\\." "man" section "${page}")
    set(source "${PROJECT_SOURCE_DIR}/share/man/${page}.scd")
    set(made "${PROJECT_BINARY_DIR}/share/man/${section}/${page}")
    set(script "${CMAKE_CURRENT_LIST_DIR}/MakeManPage.cmake")
    add_custom_command(OUTPUT "${made}" VERBATIM
        COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${source}" "-DPAGE=${made}" "-DSCDOC=${SCDOC}"
                "-DPROGRAM=$<TARGET_FILE:fwplan_cli>" "-DPLUGINS=${FWPLAN_BUILD_LIBDIR}/fwplan"
                "-DVERSION=${PROJECT_VERSION}" "-DSYSTEM_DIR=${FWPLAN_SYSTEM_DIR}" -P "${script}"
        DEPENDS "${source}" "${script}" fwplan fwplan_cli ${estimator_targets})
    install(FILES "${made}" DESTINATION "${CMAKE_INSTALL_MANDIR}/${section}")
    list(APPEND man_pages "${made}")
endforeach()
add_custom_target(man ALL DEPENDS ${man_pages})
