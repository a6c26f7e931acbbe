add_suite(latency)
add_suite(latency_properties fwplan)
add_suite(latency_runs)
