fwplan_add_estimator(dense dense.c)
