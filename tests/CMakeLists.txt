find_package(Threads REQUIRED)

# Each test plugin has a directory to itself, so that a test can pick any set of them.
function(add_test_plugin kind name source)
    fwplan_add_module(${kind}-${name} "${CMAKE_CURRENT_BINARY_DIR}/plugins/${name}" plugins/${source})
    target_compile_definitions(${kind}-${name} PRIVATE FILE_NAME="${name}" ${ARGN})
endfunction()

add_test_plugin(estimator carbon carbon.c)
add_test_plugin(device acme acme_device.c)
add_test_plugin(source shelf shelf_source.c)

function(add_variant name)
    add_test_plugin(estimator ${name} variant.c ${ARGN})
endfunction()

add_variant(no_symbol ENTRY=another_entry)
add_variant(next_major MAJOR=2)
add_variant(short_vtable "TABLE_SIZE=UP_TO(provides)")
add_variant(duplicate NAME="dense")
add_variant(misnamed NAME="other")
add_variant(wrong_kind KIND=FWPLAN_PLUGIN_DEVICE)
add_variant(bad_default DEFAULT="lots")
add_variant(bad_key PROVIDES="Bad-Key")
add_variant(wont_start START_STATUS=FWPLAN_FAILED)
add_variant(older "TABLE_SIZE=UP_TO(evaluate)")
add_variant(newer MINOR=9 "TABLE_SIZE=sizeof(vtable)")
add_variant(unmet "NEED=NEEDING(\"pretrain.nothing\")")
add_variant(chicken "NEED=NEEDING(\"pretrain.egg\")")
add_variant(egg "NEED=NEEDING(\"pretrain.chicken\")")
add_variant(wrong_need "NEED=NEEDING(\"pretrain.topology.dp\")")
add_variant(second_provider PROVIDES="dense.flops")
add_variant(type_clash OPTION="tp")
add_variant(core_clash OPTION="output")
add_variant(sharer OPTION="mfu")
add_variant(finer_hours PROVIDES="hours")
add_variant(extra_term TASK="serve" PROVIDES="ledger.extra" TYPE=FWPLAN_BYTES
            FLAGS=FWPLAN_QUANTITY_LEDGER)
add_variant(new_task TASK="distil")
add_variant(senseless TASK="distil" PREPARE_STATUS=FWPLAN_UNSUPPORTED)

add_library(test_support STATIC support/support.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
    BUILD_DIR="${PROJECT_BINARY_DIR}" SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    LIBRARY_DIR="${FWPLAN_BUILD_LIBDIR}" CMAKE_COMMAND="${CMAKE_COMMAND}")
target_link_libraries(test_support PUBLIC fwplan_headers PkgConfig::CMOCKA PkgConfig::JSON_C m)

# add_suite(NAME LIBRARY...)
function(add_suite name)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

foreach(name number text ini expression)
    add_suite(${name} fwplan_core)
endforeach()
foreach(name library properties)
    add_suite(${name} fwplan Threads::Threads)
endforeach()
foreach(name abi accuracy composition configs cpu devices finetune install jobs names output plugins
             pretrain report serve)
    add_suite(${name})
endforeach()

add_executable(bench_cold_plan bench/cold_plan.c)
target_compile_definitions(bench_cold_plan PRIVATE PROGRAM="$<TARGET_FILE:fwplan_cli>")
