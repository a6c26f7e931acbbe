fwplan_add_estimator(kv_cache advise.c choose.c memory.c plugin.c)
