target_sources(fwplan_core PRIVATE
    arguments.c arithmetic.c commands.c conditions.c control.c derived.c expand.c launch.c
    megatron.c parameters.c pattern.c read.c script.c settings.c shape.c state.c tokens.c
    yaml_file.c yaml_keys.c)
target_link_libraries(fwplan_core PUBLIC PkgConfig::YAML)
