fwplan_add_estimator(latency attention.c constants.c explain.c load.c pass.c plugin.c rates.c)
