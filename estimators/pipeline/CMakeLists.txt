fwplan_add_estimator(pipeline advise.c choose.c digest.c explain.c layout.c memory.c plugin.c)
