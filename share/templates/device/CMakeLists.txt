cmake_minimum_required(VERSION 3.21)
project(rocket LANGUAGES C)

find_package(fwplan REQUIRED)
fwplan_plugin(device-rocket rocket.c)
install(TARGETS device-rocket LIBRARY DESTINATION "${fwplan_PLUGIN_DIR}")
