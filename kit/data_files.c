#include "kit/data_files.h"

#include "kit/file.h"
#include "kit/names.h"
#include "kit/text.h"

#include <string.h>

static const char ini_suffix[] = ".ini";

/* Adds every file of one directory's folder, also those that an earlier directory has. */
static void add_data_files(arena *memory, const char *directory, const char *folder,
                           bool is_bundled, list *files)
{
    list names;
    directory = arena_printf(memory, "%s/%s/", directory, folder);
    list_directory(memory, directory, ini_suffix, &names);
    data_file *added = ARENA_NEW(memory, data_file, names.count + 1);
    const size_t start = strlen(directory);
    for (size_t i = 0; i < names.count; i++) {
        char *name = names.items[i];
        const size_t length = strlen(name);
        char *path = ARENA_NEW(memory, char, start + length + 1);
        if (memory->failed)
            return;
        memcpy(mempcpy(path, directory, start), name, length + 1);
        name[length - strlen(ini_suffix)] = '\0';
        added[i] = (data_file){name, path, hash_of_folded_name(name), is_bundled};
        list_add(memory, files, &added[i]);
    }
}

list all_data_files(arena *memory, const list *data_dirs, const char *folder)
{
    list files = {0};
    for (size_t i = 0; i < data_dirs->count; i++)
        add_data_files(memory, data_dirs->items[i], folder, i + 1 == data_dirs->count, &files);
    return files;
}

bool is_shadowed(const list *files, const data_file *file)
{
    for (size_t i = 0; i < files->count; i++) {
        const data_file *earlier = files->items[i];
        if (earlier == file || earlier->is_bundled)
            break;
        if (earlier->name_hash == file->name_hash && same_name(earlier->name, file->name))
            return true;
    }
    return false;
}

list data_files(arena *memory, const list *data_dirs, const char *folder)
{
    const list all = all_data_files(memory, data_dirs, folder);
    list firsts = {0};
    for (size_t i = 0; i < all.count; i++)
        if (!is_shadowed(&all, all.items[i]))
            list_add(memory, &firsts, all.items[i]);
    return firsts;
}

const data_file *data_file_named(const list *files, const char *name)
{
    const uint64_t hash = hash_of_folded_name(name);
    for (size_t i = 0; i < files->count; i++) {
        const data_file *file = files->items[i];
        if (file->name_hash == hash && same_name(file->name, name))
            return file;
    }
    return NULL;
}

list data_file_names(arena *memory, const list *files)
{
    list names = {0};
    for (size_t i = 0; i < files->count; i++)
        list_add(memory, &names, ((const data_file *)files->items[i])->name);
    return names;
}
