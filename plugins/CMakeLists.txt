fwplan_add_plugin(device-cpu cpu/cgroup.c cpu/cpu.c cpu/files.c)
