add_library(step_time_runs STATIC runs.c)
target_link_libraries(step_time_runs PUBLIC fwplan_headers)

add_library(step_time_session STATIC session.c)
target_link_libraries(step_time_session PUBLIC step_time_runs test_support fwplan)

add_suite(step_time step_time_session)
add_suite(step_time_runs step_time_session)

# Like the library, it finds the plugins and the data from its own place.
add_executable(step_time_driver driver.c "${PROJECT_SOURCE_DIR}/core/api.c")
target_link_libraries(step_time_driver PRIVATE step_time_runs fwplan_core)
set_target_properties(step_time_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${FWPLAN_BUILD_LIBDIR}")
