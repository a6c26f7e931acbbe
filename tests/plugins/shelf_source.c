/* A source plugin that has the model shelf/tiny, and refuses shelf/gated. It also has what is in
 * the folder "shelved": shelf/NAME, or shelf/NAME/FILE. Each read adds a line to "reads". */
#include <fwplan/source.h>

#include <glob.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static const char config[] = "{\"model_type\": \"llama\", \"num_hidden_layers\": 3}";

typedef struct shelved {
    const fwplan_host *host;
    char folder[256]; /* empty for shelf/tiny */
    glob_t found;
    const char *paths[64];
} shelved;

static void close_model(void *model)
{
    shelved *opened = model;
    opened->host->log(opened->host, FWPLAN_LOG_PROGRESS, "closed");
    if (*opened->folder)
        globfree(&opened->found);
    free(opened);
}

static fwplan_status open_model(void *self, const char *name, void **model, fwplan_error *error)
{
    if (strcmp(name, "shelf/gated") == 0)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "shelf/gated needs a token");
    char repository[64], file[64] = "*", pattern[512];
    if (sscanf(name, "shelf/%63[^/]/%63s", repository, file) < 1)
        return FWPLAN_NOT_FOUND;
    shelved *opened = *model = calloc(1, sizeof *opened);
    if (!opened)
        return fwplan_fail(error, FWPLAN_FAILED, "out of memory");
    opened->host = self;
    if (strcmp(name, "shelf/tiny") == 0)
        return FWPLAN_OK;
    snprintf(opened->folder, sizeof opened->folder, "shelved/%s/", repository);
    snprintf(pattern, sizeof pattern, "%s%s", opened->folder, file);
    if (glob(pattern, 0, NULL, &opened->found)) {
        free(opened);
        return FWPLAN_NOT_FOUND;
    }
    for (size_t i = 0; i < opened->found.gl_pathc && i < 63; i++)
        opened->paths[i] = opened->found.gl_pathv[i] + strlen(opened->folder);
    return FWPLAN_OK;
}

/* Null if there is no such file. */
static FILE *open_file(const shelved *opened, const char *path)
{
    char whole[512];
    snprintf(whole, sizeof whole, "%s%s", opened->folder, path);
    if (*opened->folder)
        return fopen(whole, "rb");
    return strcmp(path, "config.json") == 0 ? fmemopen((void *)config, strlen(config), "r") : NULL;
}

static fwplan_status file_size(void *model, const char *path, uint64_t *bytes, fwplan_error *error)
{
    FILE *file = open_file(model, path);
    if (!file)
        return fwplan_fail(error, FWPLAN_NOT_FOUND, "no %s", path);
    fseek(file, 0, SEEK_END);
    *bytes = (uint64_t)ftell(file);
    fclose(file);
    return FWPLAN_OK;
}

static fwplan_status read_range(void *model, const char *path, uint64_t offset, void *buffer,
                                size_t length, fwplan_error *error)
{
    FILE *file = open_file(model, path), *record = fopen("reads", "a");
    const bool is_read =
        file && !fseek(file, (long)offset, SEEK_SET) && fread(buffer, 1, length, file) == length;
    if (file)
        fclose(file);
    if (record) {
        fprintf(record, "%s %zu\n", path, length);
        fclose(record);
    }
    return is_read ? FWPLAN_OK : fwplan_fail(error, FWPLAN_FAILED, "past the end of %s", path);
}

static fwplan_status list_paths(void *model, const char *const **paths, fwplan_error *error)
{
    const shelved *opened = model;
    *paths = opened->paths;
    return *opened->folder ? FWPLAN_OK : fwplan_fail(error, FWPLAN_UNSUPPORTED, "it has no list");
}

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_source_vtable vtable = {.size = FWPLAN_SOURCE_VTABLE_SIZE,
                                                .open = open_model,
                                                .close = close_model,
                                                .file_size = file_size,
                                                .read = read_range,
                                                .list = list_paths};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER, .kind = FWPLAN_PLUGIN_SOURCE,
                                         .name = "shelf", .version = "1", .vtable = &vtable};
    return &plugin;
}
