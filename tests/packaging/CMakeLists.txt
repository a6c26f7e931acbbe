add_suite(completions)
target_compile_definitions(test_completions PRIVATE ZSH_DIR="${FWPLAN_ZSH_DIR}")

add_suite(man)
target_compile_definitions(test_man PRIVATE HAS_PAGES=$<TARGET_EXISTS:man>)

add_suite(recipes)

# These suites run an install under a prefix of their own, which only an RPATH makes possible.
if(CMAKE_SKIP_INSTALL_RPATH)
    file(WRITE "${PROJECT_BINARY_DIR}/CTestCustom.cmake"
         "set(CTEST_CUSTOM_TESTS_IGNORE guides install)\n")
else()
    file(REMOVE "${PROJECT_BINARY_DIR}/CTestCustom.cmake")
endif()
