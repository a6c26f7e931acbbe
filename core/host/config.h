/* Where things are: the fwplan.ini files, the data directories and the constants. */
#ifndef CORE_HOST_CONFIG_H
#define CORE_HOST_CONFIG_H

#include "base/ini_file.h"

typedef struct config {
    list files;     /* ini_file: the user's, the system's, then the install's */
    list data_dirs; /* the first that has a file wins */
    list constants; /* ini_file, in the order of data_dirs */
    const char *install_plugin_dir;
} config;

/* `user_file`, if not null, stands in for the user's fwplan.ini and must exist. */
fwplan_status config_load(arena *memory, const char *user_file, config *settings,
                          fwplan_error *error);

/* Fills `constants` from `data_dirs`, as config_load does. */
fwplan_status config_load_constants(arena *memory, config *settings, fwplan_error *error);

/* The NAME of a [plugin.NAME] section; null for another section. */
const char *plugin_of_section(const char *section);

/* Whether a section is about plugins, and so holds no options. */
bool is_plugin_section(const char *section);

/* Every entry for `key` under [plugins], over all files. */
list config_plugin_entries(arena *memory, const config *settings, const char *key);

/* Every entry under [plugin.NAME], those that win first. */
list config_entries_of_plugin(arena *memory, const config *settings, const char *plugin);
const char *config_plugin_setting(const config *settings, const char *plugin, const char *key);

fwplan_status config_constant(const config *settings, const char *table, const char *section,
                              const char *key, double *value, fwplan_error *error);

/* A file of a data folder such as "devices". Its name is the file's, without ".ini". */
typedef struct data_file {
    const char *name;
    const char *path;
} data_file;

/* The folder's files over all data directories, the first of each name. */
list data_files(arena *memory, const config *settings, const char *folder);

/* Null if there is no such name; case and '_' against '-' are ignored. */
const data_file *data_file_named(const list *files, const char *name);

list data_file_names(arena *memory, const list *files);

#endif
