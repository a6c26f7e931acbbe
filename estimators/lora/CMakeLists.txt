fwplan_add_estimator(lora activations.c advise.c explain.c plugin.c recipe.c rule_of_thumb.c
    state.c step.c targets.c)
