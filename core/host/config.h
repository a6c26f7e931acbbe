/* Where things are: the fwplan.ini files, the data directories and the constants. */
#ifndef CORE_HOST_CONFIG_H
#define CORE_HOST_CONFIG_H

#include "kit/constant_store.h"
#include "kit/data_files.h"

typedef struct config {
    list files;     /* ini_file: the user's, the system's, then the install's */
    list data_dirs; /* the first that has a file wins */
    constant_store constants;
    const char *install_plugin_dir;
} config;

/* `user_file`, if not null, stands in for the user's fwplan.ini and must exist. */
fwplan_status config_load(arena *memory, const char *user_file, config *settings,
                          fwplan_error *error);

/* The NAME of a [plugin.NAME] section; null for another section. */
const char *plugin_of_section(const char *section);

/* Whether a section is about plugins, and so holds no options. */
bool is_plugin_section(const char *section);

/* Every entry for `key` under [plugins], over all files. */
list config_plugin_entries(arena *memory, const config *settings, const char *key);

/* Every entry under [plugin.NAME], those that win first. */
list config_entries_of_plugin(arena *memory, const config *settings, const char *plugin);
const char *config_plugin_setting(const config *settings, const char *plugin, const char *key);

#endif
