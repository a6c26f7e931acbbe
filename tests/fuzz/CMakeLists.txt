# libFuzzer harnesses. tests/fuzz/run builds and runs them.
if(NOT CMAKE_C_COMPILER_ID MATCHES "Clang" OR NOT FWPLAN_SANITIZE)
    message(FATAL_ERROR "FWPLAN_FUZZ needs clang and -DFWPLAN_SANITIZE=ON")
endif()
target_compile_options(fwplan_core PRIVATE -fsanitize=fuzzer-no-link)

add_custom_target(fuzzers)
foreach(name config gguf hub_name index safetensors tensors)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL fuzz_${name}.c harness.c)
    target_compile_definitions(fuzz_${name} PRIVATE SHARE_DIR="${PROJECT_SOURCE_DIR}/share")
    target_link_libraries(fuzz_${name} PRIVATE fwplan_core)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
endforeach()
