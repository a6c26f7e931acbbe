# 1.0/ holds the headers as they were released. Never edit them.
function(use_headers_of_1_0 target)
    target_include_directories(${target} BEFORE PRIVATE 1.0)
    target_compile_options(${target} PRIVATE -include "${CMAKE_CURRENT_SOURCE_DIR}/is_1_0.h")
endfunction()

set(old "${CMAKE_CURRENT_BINARY_DIR}/plugins")
function(add_old_plugin name source)
    fwplan_add_module(old-${name} "${old}" ${source})
    set_target_properties(old-${name} PROPERTIES OUTPUT_NAME ${name})
    use_headers_of_1_0(old-${name})
endfunction()

add_old_plugin(device-acme ../plugins/acme_device.c)
add_old_plugin(source-shelf ../plugins/shelf_source.c)
add_old_plugin(estimator-census census.c)

add_executable(old_program old_program.c)
target_link_libraries(old_program PRIVATE fwplan)
use_headers_of_1_0(old_program)

add_suite(abi_kept)

# It runs none of the library's code, so a sanitizer has nothing to add.
if(NOT FWPLAN_SANITIZE)
    add_suite(abi_baseline)
endif()
