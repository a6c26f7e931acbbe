#include "model/family.h"

#include "base/names.h"
#include "base/text.h"

#include <string.h>

enum {
    DEEPEST_INHERITANCE = 8
};

static const char stand_in[] = "generic";

static const char *const sections[] = {[KEY_SIZE] = "sizes",
                                       [KEY_COUNT] = "counts",
                                       [KEY_SWITCH] = "switches",
                                       [KEY_TEXT] = "texts",
                                       [KEY_LIST] = "lists",
                                       "model",
                                       "layer",
                                       "family",
                                       NULL};

static void set_key(arena *memory, family *to, key_kind kind, const ini_entry *entry)
{
    family_key *key = NULL;
    for (size_t i = 0; !key && i < to->keys.count; i++)
        if (same_name(((family_key *)to->keys.items[i])->entry->key, entry->key))
            key = to->keys.items[i];
    key = key ? key : LIST_NEW(memory, &to->keys, family_key);
    if (key)
        *key = (family_key){kind, entry};
}

static void set_rule(arena *memory, family *to, const ini_entry *entry)
{
    for (size_t i = 0; i < to->rules.count; i++) {
        const ini_entry *inherited = to->rules.items[i];
        if (same_name(inherited->section, entry->section) &&
            same_name(inherited->key, entry->key)) {
            to->rules.items[i] = (void *)entry;
            return;
        }
    }
    list_add(memory, &to->rules, entry);
}

static fwplan_status take_entry(arena *memory, family *to, const ini_entry *entry,
                                fwplan_error *error)
{
    static const char *const family_keys[] = {"inherits", "class", NULL};
    const int section = name_index(entry->section, sections);
    if (section < 0)
        return ini_check_section(entry, sections, error);
    if (same_name(entry->section, "family"))
        return ini_check_key(entry, family_keys, error);
    if (entry->key && section < KEY_KINDS)
        set_key(memory, to, (key_kind)section, entry);
    else if (entry->key)
        set_rule(memory, to, entry);
    return FWPLAN_OK;
}

static fwplan_status read_family(arena *memory, const list *files, const data_file *source,
                                 int depth, family *to, fwplan_error *error)
{
    ini_file file;
    fwplan_status status = ini_read(memory, source->path, NULL, &file, error);
    const ini_entry *parent = status ? NULL : ini_find(&file, "family", "inherits");
    if (parent) {
        const data_file *parent_file = data_file_named(files, parent->value);
        if (!parent_file || depth == DEEPEST_INHERITANCE)
            return ini_refuse(parent, parent_file ? "leads in a circle" : "names no family", error);
        status = read_family(memory, files, parent_file, depth + 1, to, error);
    }
    for (size_t i = 0; !status && i < file.entries.count; i++)
        status = take_entry(memory, to, file.entries.items[i], error);
    return status;
}

/* A publisher may give a known class its own model_type, as Kimi K2 does. */
static fwplan_status find_by_class(arena *memory, const list *files, const char *class_name,
                                   const data_file **found, fwplan_error *error)
{
    for (size_t i = 0; !*found && i < files->count; i++) {
        const data_file *each = files->items[i];
        ini_file file;
        const fwplan_status status = ini_read(memory, each->path, NULL, &file, error);
        if (status)
            return status;
        const ini_entry *entry = ini_find(&file, "family", "class");
        if (entry && strcmp(entry->value, class_name) == 0)
            *found = each;
    }
    return FWPLAN_OK;
}

fwplan_status find_family(arena *memory, const config *settings, const char *model_type,
                          const char *class_name, family *found, fwplan_error *error)
{
    const list files = data_files(memory, settings, "architectures");
    const data_file *file = model_type ? data_file_named(&files, model_type) : NULL;
    if (!file && class_name) {
        const fwplan_status status = find_by_class(memory, &files, class_name, &file, error);
        if (status)
            return status;
    }
    file = file ? file : data_file_named(&files, stand_in);
    if (!file)
        return fwplan_fail(error, FWPLAN_FAILED,
                           "the install is incomplete: no data directory has architectures/%s.ini",
                           stand_in);
    *found = (family){.name = file->name, .is_known = !same_name(file->name, stand_in)};
    return read_family(memory, &files, file, 0, found, error);
}

list family_key_names(arena *memory, const family *of)
{
    list names = {0};
    for (size_t i = 0; i < of->keys.count; i++)
        list_add(memory, &names, ((const family_key *)of->keys.items[i])->entry->key);
    return names;
}
