target_sources(fwplan_core PRIVATE check.c subject.c)

# The trials call a stranger's code, so only the worker has them.
target_sources(fwplan-worker PRIVATE
    exam.c samples.c trials_candidates.c trials_device.c trials_estimator.c trials_figures.c
    trials_memory.c trials_output.c trials_source.c)
