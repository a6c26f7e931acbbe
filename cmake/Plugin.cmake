# fwplan_add_module(TARGET DIRECTORY SOURCE...): DIRECTORY/TARGET.so, from the public headers alone.
function(fwplan_add_module target directory)
    add_library(${target} MODULE ${ARGN})
    target_link_libraries(${target} PRIVATE fwplan_headers m)
    set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX ".so"
                          LIBRARY_OUTPUT_DIRECTORY "${directory}")

    # The loader refuses code that anyone can write to, which a umask of 000 would make this.
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
                       COMMAND chmod o-w "${directory}" "$<TARGET_FILE:${target}>")
endfunction()

# fwplan_add_plugin(KIND-NAME SOURCE...): a plugin that is built and installed with fwplan.
function(fwplan_add_plugin target)
    fwplan_add_module(${target} "${FWPLAN_BUILD_LIBDIR}/fwplan" ${ARGN})
    add_dependencies(program ${target})
    install(TARGETS ${target} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/fwplan")
endfunction()
