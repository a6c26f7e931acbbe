# Each shell's file holds the one awk program as a quoted text, so that it works wherever it is put.
function(fwplan_add_completion shell installed_as)
    set(sources "${PROJECT_SOURCE_DIR}/share/completions")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${sources}/candidates.awk")
    file(READ "${sources}/candidates.awk" CANDIDATES)
    if(shell STREQUAL "fish")
        string(REGEX REPLACE "[\\']" "\\\\\\0" CANDIDATES "${CANDIDATES}")
    else()
        string(REPLACE "'" "'\\''" CANDIDATES "${CANDIDATES}")
    endif()
    set(made "${PROJECT_BINARY_DIR}/share/${installed_as}")
    configure_file("${sources}/fwplan.${shell}" "${made}" @ONLY)
    cmake_path(GET installed_as PARENT_PATH directory)
    install(FILES "${made}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${directory}")
endfunction()

set(FWPLAN_ZSH_DIR "zsh/site-functions" CACHE STRING
    "Directory of zsh's completions, under the data directory")

fwplan_add_completion(bash "bash-completion/completions/fwplan")
fwplan_add_completion(fish "fish/vendor_completions.d/fwplan.fish")
fwplan_add_completion(zsh "${FWPLAN_ZSH_DIR}/_fwplan")
