add_suite(serve)
