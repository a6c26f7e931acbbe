/* The promises of source.h. Most need the name of a model that the source has. */
#include "check/exam.h"

#include <string.h>

enum {
    MOST_READ = 4096
};

/* The one call whose failure needs no message: FWPLAN_NOT_FOUND passes the name on. */
static fwplan_status try_to_open(exam *at, const char *name, void **model)
{
    const fwplan_status status =
        CALL_PLAIN(at, source, open, at->subject->self, name, model, &at->error);
    return status == FWPLAN_NOT_FOUND ? status : heard(at, status);
}

static void passes_names_on(exam *at)
{
    void *model = NULL;
    const char *name = "no source has this model?";
    at->input = "a name that it cannot know";
    if (try_to_open(at, name, &model) != FWPLAN_NOT_FOUND)
        broken(at, "does not return FWPLAN_NOT_FOUND, so no later source would be asked");
    REPEAT_UNHEARD(at, FWPLAN_NOT_FOUND, source, open, at->subject->self, name, &model);
}

static void *open_model(exam *at)
{
    if (!at->model)
        untried(at, "what needs a model; name one that it has, after the file");
    void *model = NULL;
    at->input = at->model;
    if (!try_to_open(at, at->model, &model))
        return model;
    const fwplan_error why = at->error;
    fwplan_fail(&at->error, FWPLAN_BAD_INPUT, "%s does not open %.200s%s%.700s",
                at->subject->file->name, at->model, *why.message ? ": " : "", why.message);
    bad_input(at);
}

/* Null if the source keeps no list. */
static const char *const *paths_of(exam *at, void *model)
{
    const char *const *paths = NULL;
    const fwplan_status status =
        at->subject->source.list ? CALL(at, source, list, model, &paths) : FWPLAN_UNSUPPORTED;
    if (status == FWPLAN_UNSUPPORTED)
        return NULL;
    expect_success(at, status);
    if (!paths || !*paths)
        broken(at, "succeeds and gives no files");
    return paths;
}

typedef struct opened_file {
    void *model;
    const char *path;
    uint64_t bytes;
} opened_file;

/* config.json, or else the first that is listed. */
static opened_file open_a_file(exam *at)
{
    opened_file file = {open_model(at), "config.json", 0};
    fwplan_status status = CALL(at, source, file_size, file.model, file.path, &file.bytes);
    if (status == FWPLAN_NOT_FOUND) {
        const char *const *paths = paths_of(at, file.model);
        if (!paths)
            untried(at, "what needs a file, since the model has no config.json and no list");
        file.path = *paths;
        status = CALL(at, source, file_size, file.model, file.path, &file.bytes);
    }
    at->input = file.path;
    expect_success(at, status);
    return file;
}

static void lists(exam *at)
{
    NEED(at, source, list);
    void *model = open_model(at);
    const char *const *paths = paths_of(at, model);
    if (!paths)
        untried(at, "list is not supported: %s", at->error.message);
    for (const char *const *path = paths; *path; path++)
        if (**path == '/' || strchr(*path, '\\') || strstr(*path, "../"))
            broken(at, "gives %s, which is not below the model's root with forward slashes", *path);
    uint64_t bytes;
    at->input = *paths;
    expect_success(at, CALL(at, source, file_size, model, *paths, &bytes));
    REPEAT_UNHEARD(at, FWPLAN_OK, source, list, model, &paths);
    at->input = at->model;
    CALL_PLAIN(at, source, close, model);
}

static void tells_sizes(exam *at)
{
    opened_file file = open_a_file(at);
    at->input = file.path = "no-such-file.json";
    if (CALL(at, source, file_size, file.model, file.path, &file.bytes) != FWPLAN_NOT_FOUND)
        broken(at, "does not return FWPLAN_NOT_FOUND");
    REPEAT_UNHEARD(at, FWPLAN_NOT_FOUND, source, file_size, file.model, file.path, &file.bytes);
    CALL_PLAIN(at, source, close, file.model);
}

/* Into a buffer that holds `filler`, and has a byte to spare. */
static const unsigned char *read_range(exam *at, const opened_file *file, uint64_t offset,
                                       size_t length, unsigned char filler)
{
    unsigned char *bytes = memset(exam_alloc(at, length + 1, 1), filler, length + 1);
    expect_success(at, CALL(at, source, read, file->model, file->path, offset, bytes, length));
    if (bytes[length] != filler)
        broken(at, "writes past the buffer");
    return bytes;
}

static void reads(exam *at)
{
    const opened_file file = open_a_file(at);
    const size_t length = fwplan_min(file.bytes, MOST_READ), half = length / 2;
    const unsigned char *whole = read_range(at, &file, 0, length, 0x00);
    if (memcmp(whole, read_range(at, &file, 0, length, 0xff), length) != 0)
        broken(at, "succeeds and does not fill the buffer whole");
    if (memcmp(whole + half, read_range(at, &file, half, length - half, 0), length - half) != 0)
        broken(at, "gives other bytes from offset %zu than when it reads from the start", half);
    CALL_PLAIN(at, source, close, file.model);
}

static void stops_at_the_end(exam *at)
{
    const opened_file file = open_a_file(at);
    const uint64_t last = file.bytes - fwplan_min(file.bytes, 1);
    char two[2];
    const fwplan_status status =
        CALL(at, source, read, file.model, file.path, last, two, sizeof two);
    if (!status)
        broken(at, "succeeds past the end of the file");
    REPEAT_UNHEARD(at, status, source, read, file.model, file.path, last, two, sizeof two);
    CALL_PLAIN(at, source, close, file.model);
}

const trial source_trials[] = {
    {"open", "passes on a name that it does not have", passes_names_on},
    {"list", "gives relative paths of files that exist", lists},
    {"file_size", "tells a file that is there from one that is not", tells_sizes},
    {"read", "fills the buffer whole, from any offset", reads},
    {"read", "fails past the end, and says why", stops_at_the_end},
    {0}};
