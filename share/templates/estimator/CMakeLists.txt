cmake_minimum_required(VERSION 3.21)
project(energy LANGUAGES C)

find_package(fwplan REQUIRED)
fwplan_plugin(estimator-energy energy.c)
install(TARGETS estimator-energy LIBRARY DESTINATION "${fwplan_PLUGIN_DIR}")
