# Like the library, it finds the plugins and the data from its own place.
add_executable(step_time_driver driver.c runs.c "${PROJECT_SOURCE_DIR}/core/api.c")
target_link_libraries(step_time_driver PRIVATE fwplan_core)
set_target_properties(step_time_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${FWPLAN_BUILD_LIBDIR}")

foreach(name step_time step_time_runs)
    add_suite(${name} fwplan)
    target_sources(test_${name} PRIVATE runs.c session.c)
endforeach()
