add_suite(completions)
target_compile_definitions(test_completions PRIVATE ZSH_DIR="${FWPLAN_ZSH_DIR}")

add_suite(man)
target_compile_definitions(test_man PRIVATE HAS_PAGES=$<TARGET_EXISTS:man>)

add_suite(recipes)
