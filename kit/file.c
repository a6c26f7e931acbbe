#include "kit/file.h"

#include "kit/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char utf8_mark[] = "\xef\xbb\xbf";

/* Windows PowerShell's `>` and Notepad's "Unicode" write UTF-16 with a mark. */
static bool from_utf16(arena *memory, const char **bytes, size_t *length)
{
    size_t left = *length, room = 2 * *length;
    char *converted = ARENA_NEW(memory, char, room + 1);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    char *in = (char *)*bytes, *out = converted;
    const bool whole = converted && iconv(converter, &in, &left, &out, &room) != (size_t)-1;
    iconv_close(converter);
    if (whole) {
        *bytes = converted;
        *length = (size_t)(out - converted);
    }
    return whole;
}

static bool has_mark(const char *bytes, size_t length, const char *mark)
{
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

/* The text is `bytes` itself, or a part or a conversion of it. */
static fwplan_status decode(arena *memory, const char *name, const char **bytes, size_t *length,
                            fwplan_error *error)
{
    const bool is_utf16 =
        has_mark(*bytes, *length, "\xff\xfe") || has_mark(*bytes, *length, "\xfe\xff");
    if ((is_utf16 && !from_utf16(memory, bytes, length)) || memchr(*bytes, '\0', *length)) {
        fwplan_fail(error, FWPLAN_BAD_INPUT, "%s is not a text file", name);
        fwplan_hint(error, "save it as UTF-8");
        return FWPLAN_BAD_INPUT;
    }
    for (; has_mark(*bytes, *length, utf8_mark); *length -= strlen(utf8_mark))
        *bytes += strlen(utf8_mark);
    return memory->failed ? out_of_memory(error) : FWPLAN_OK;
}

fwplan_status decode_text(arena *memory, const char *name, const char *bytes, size_t length,
                          const char **text, fwplan_error *error)
{
    const fwplan_status status = decode(memory, name, &bytes, &length, error);
    if (status)
        return status;
    *text = arena_slice(memory, bytes, length);
    return memory->failed ? out_of_memory(error) : FWPLAN_OK;
}

const char *impostor(const char *bytes, size_t length)
{
    if (has_mark(bytes, length, utf8_mark)) {
        bytes += strlen(utf8_mark);
        length -= strlen(utf8_mark);
    }
    for (; length && *bytes && strchr(" \t\r\n", *bytes); length--)
        bytes++;
    if (!length)
        return "is empty";
    if (*bytes == '<' && !memchr(bytes, '\0', length))
        return "is a web page (HTML), not the file itself: download the raw file";
    if (has_mark(bytes, length, "version https://git-lfs"))
        return "is a Git LFS pointer, not the file itself: run git lfs pull";
    return NULL;
}

/* Returns 0 or an errno, as the next one does. A pipe or a file of /proc tells no size. */
static int read_to_end(int file, size_t most_bytes, buffer *content)
{
    if (fcntl(file, F_SETFL, 0))
        return errno;
    for (;;) {
        char piece[4096];
        const ssize_t got = read(file, piece, sizeof piece);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return errno;
        if (got > 0)
            buffer_append(content, piece, (size_t)got);
        if (content->length > most_bytes)
            return EFBIG;
        if (content->memory->failed)
            return ENOMEM;
    }
}

static int read_whole(int file, size_t most_bytes, buffer *content)
{
    struct stat facts;
    if (fstat(file, &facts))
        return errno;
    if ((uint64_t)facts.st_size > most_bytes)
        return EFBIG;
    const size_t size = (size_t)facts.st_size;
    content->capacity = size + 2;
    if (!(content->bytes = ARENA_NEW(content->memory, char, content->capacity)))
        return ENOMEM;

    /* Asking for one byte more than there is shows the end without another call. */
    const ssize_t got = size && S_ISREG(facts.st_mode) ? read(file, content->bytes, size + 1) : -1;
    content->length = got < 0 ? 0 : (size_t)got;
    return got == facts.st_size ? 0 : read_to_end(file, most_bytes, content);
}

fwplan_status read_text_file(arena *memory, const char *path, size_t most_mib, const char **text,
                             fwplan_error *error)
{
    buffer content = {.memory = memory};

    /* Without O_NONBLOCK, opening a named pipe that nobody writes to would wait for ever. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const int fault = file < 0 ? errno : read_whole(file, most_mib << 20, &content);
    if (file >= 0)
        close(file);
    if (fault == EFBIG)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s is larger than the limit of %zu MiB", path,
                           most_mib);
    if (fault)
        return fwplan_fail(error,
                           fault == EIO || fault == ENOMEM ? FWPLAN_FAILED : FWPLAN_BAD_INPUT,
                           "cannot read %s: %s", excerpt(memory, path), strerror(fault));
    const char *bytes = buffer_text(&content);
    const fwplan_status status = decode(memory, path, &bytes, &content.length, error);
    if (!status)
        *text = bytes;
    return status;
}

bool read_short_file(const char *path, char *to, size_t room)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const ssize_t got = read(file, to, room);
    close(file);
    const bool is_whole = got > 0 && (size_t)got < room;
    to[is_whole ? got : 0] = '\0';
    return is_whole;
}

bool path_exists(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0;
}

bool is_directory(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool starts_like_path(const char *text)
{
    return *text == '/' || *text == '~' || starts_with(text, "./") || starts_with(text, "../");
}

bool stays_inside(const char *path)
{
    if (!*path || *path == '/')
        return false;
    for (; *path; path += strspn(path, "/")) {
        const size_t length = strcspn(path, "/");
        if (length == 2 && starts_with(path, ".."))
            return false;
        path += length;
    }
    return true;
}

bool is_plain_path(const char *path)
{
    for (const char *byte = path; *byte; byte++)
        if (iscntrl((unsigned char)*byte))
            return false;
    for (const char *step = path;; step++) {
        const size_t length = strcspn(step, "/");
        const bool is_empty_or_dots = length <= 2 && strspn(step, ".") == length;
        if (is_empty_or_dots)
            return false;
        step += length;
        if (!*step)
            return true;
    }
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *parent_directory(arena *memory, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_slice(memory, path, (size_t)(slash - path));
}

const char *without_closing_slashes(arena *memory, const char *path)
{
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    return arena_slice(memory, path, length);
}

const char *expand_home(arena *memory, const char *path)
{
    const char *home = getenv("HOME");
    const bool from_home = path[0] == '~' && (path[1] == '/' || !path[1]);
    return from_home && home && *home ? arena_printf(memory, "%s%s", home, path + 1) : path;
}

const char *path_beside(arena *memory, const char *file, const char *path)
{
    path = expand_home(memory, path);
    if (*path == '/')
        return path;
    while (starts_with(path, "./"))
        path += 2;
    return arena_printf(memory, "%s/%s", parent_directory(memory, file), path);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool list_directory(arena *memory, const char *directory, const char *suffix, list *names)
{
    *names = (list){0};
    DIR *stream = opendir(directory);
    if (!stream)
        return false;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (entry->d_name[0] != '.' && ends_with_any_case(entry->d_name, suffix))
            list_add(memory, names, arena_copy(memory, entry->d_name));
    closedir(stream);
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_texts);
    return true;
}
