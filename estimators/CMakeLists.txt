add_library(estimators_common STATIC
    common/arithmetic.c common/flags.c common/options.c common/runtime.c common/survey.c common/topology.c
    common/training.c)
target_include_directories(estimators_common PUBLIC .)
target_link_libraries(estimators_common PUBLIC fwplan_headers)

function(fwplan_add_estimator name)
    list(TRANSFORM ARGN PREPEND "${name}/" OUTPUT_VARIABLE sources)
    fwplan_add_plugin(estimator-${name} ${sources})
    target_link_libraries(estimator-${name} PRIVATE estimators_common)
endfunction()

fwplan_add_estimator(dense dense.c)
fwplan_add_estimator(kv_cache advise.c choose.c memory.c plugin.c)
fwplan_add_estimator(lora activations.c advise.c explain.c plugin.c recipe.c rule_of_thumb.c
    state.c step.c targets.c)
fwplan_add_estimator(pipeline advise.c choose.c digest.c explain.c layout.c memory.c plugin.c)
