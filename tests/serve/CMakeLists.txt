add_suite(serve)
add_suite(engines)
add_suite(serve_emit)
