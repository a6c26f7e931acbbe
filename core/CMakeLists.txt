find_package(Threads REQUIRED)

# The internals are a library of their own, so that the worker and unit tests can link them.
add_library(fwplan_core STATIC
    base/arena.c base/clock.c base/file.c base/ini_file.c base/json_text.c base/names.c
    base/number.c base/process_tree.c base/text.c base/value.c
    device/catalogue.c device/detect.c device/device_file.c device/find.c device/process.c
    device/soundness.c device/worker.c device/worker_io.c
    host/config.c host/loader.c host/object_file.c host/scan.c host/vtable_check.c
    model/assemble.c model/config_reader.c model/evaluate.c model/exemptions.c model/family.c
    model/fields.c model/keys.c
    model/parse.c model/preset.c model/size_in_name.c
    model/stack.c model/storage.c model/typical.c model/weight_rules.c
    plan/advice.c plan/clashes.c plan/compose.c plan/core_options.c plan/describe.c
    plan/devices.c plan/emit.c plan/hardware.c plan/help.c plan/inquiry.c plan/instance.c plan/job.c
    plan/job_file.c plan/listings.c plan/model_report.c plan/plan.c plan/run.c plan/session.c plan/settings.c
    plan/shared_option.c plan/task_report.c
    report/document.c report/render.c report/tree.c report/view_figures.c report/view_plan.c
    report/wrap.c report/write_json.c report/write_markdown.c report/write_text.c
    plan/charts.c report/chart.c report/view_search.c report/write_html.c report/write_svg.c
    search/crew.c search/ranking.c search/report.c search/search.c search/walker.c
    tune/probe_command.c tune/probe_plan.c tune/report.c tune/search.c tune/tune.c
    worker/protocol.c)
target_include_directories(fwplan_core PUBLIC . PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

# The style sheet goes into the library as a list of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.css)
file(READ report/page.css css HEX)
string(REGEX REPLACE "(..)" "0x\\1," css "${css}")
file(CONFIGURE OUTPUT page_css.inc CONTENT "${css}\n")

target_compile_definitions(fwplan_core PRIVATE
    FWPLAN_SYSTEM_DIR="${FWPLAN_SYSTEM_DIR}" FWPLAN_DATA_FROM_LIBRARY="${FWPLAN_DATA_FROM_LIBRARY}")
target_link_libraries(fwplan_core PUBLIC
    fwplan_headers PkgConfig::JSON_C PkgConfig::INIH Threads::Threads ${CMAKE_DL_LIBS} m)
add_subdirectory(checkpoint)
add_subdirectory(megatron)

add_library(fwplan SHARED api.c)
target_link_libraries(fwplan PRIVATE fwplan_core PUBLIC fwplan_headers)
set_target_properties(fwplan PROPERTIES
    SOVERSION 1 VERSION 1.0.0 LIBRARY_OUTPUT_DIRECTORY "${FWPLAN_BUILD_LIBDIR}")

# It stands among the plugins, where the library finds it.
add_executable(fwplan-worker worker/main.c worker/serve.c worker/supervise.c)
target_link_libraries(fwplan-worker PRIVATE fwplan_core)
set_target_properties(fwplan-worker PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${FWPLAN_BUILD_LIBDIR}/fwplan")
add_subdirectory(check)
install(TARGETS fwplan-worker RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}/fwplan")

add_library(fwplan_cli_objects OBJECT
    cli/arguments.c cli/commands.c cli/main.c cli/output.c cli/terminal.c)
target_link_libraries(fwplan_cli_objects PUBLIC fwplan)

# The program is linked twice. CMake pads an RPATH that it must rewrite on install with empty
# entries, and the build tree's program would then load libraries from the current folder.
add_executable(fwplan_cli)
add_executable(fwplan_cli_to_install)
target_link_libraries(fwplan_cli PRIVATE fwplan_cli_objects)
target_link_libraries(fwplan_cli_to_install PRIVATE fwplan_cli_objects)
set_target_properties(fwplan_cli PROPERTIES
    OUTPUT_NAME fwplan RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set_target_properties(fwplan_cli_to_install PROPERTIES
    OUTPUT_NAME fwplan BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${FWPLAN_LIBRARY_FROM_PROGRAM}")

add_dependencies(program fwplan_cli fwplan_cli_to_install fwplan-worker)
install(TARGETS fwplan fwplan_cli_to_install)
