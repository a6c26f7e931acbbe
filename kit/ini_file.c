/* inih cuts a line at 199 bytes and parses the rest as a new line, takes an indented line for a
 * continuation, and tells its handler neither the line number nor of an empty section. So the
 * reader below holds each value back and hands inih one clean "key=" or "[section]" at a time. */
#include "kit/ini_file.h"

#include "kit/file.h"
#include "kit/names.h"
#include "kit/text.h"

#include <ini.h>
#include <string.h>

enum {
    MOST_MIB = 1,
    MOST_ENTRIES = 4096,
    LONGEST_SECTION = 48
};

typedef struct reader {
    arena *memory;
    ini_file *file;
    char *rest; /* the entries' texts are cut out of it in place */
    int line;
    const char *section;
    char *key; /* these two until inih has given the key to on_pair */
    const char *value;
    const char *fault; /* what is wrong with the current line */
} reader;

/* A header and the lines up to the next; the first part is what stands above them all. */
typedef struct ini_part {
    const char *start;
    int lines_above;
} ini_part;

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool starts_comment(char c)
{
    return c == '#' || c == ';';
}

static char *after_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return (char *)text;
}

static bool ends_line(const char *rest)
{
    rest = after_blanks(rest);
    return !*rest || starts_comment(*rest);
}

/* Ends the text at `end`, and drops the spaces around it. */
static char *cut_out(char *start, char *end)
{
    while (end > start && is_space_or_end(end[-1]))
        end--;
    *end = '\0';
    while (start < end && is_space_or_end(*start))
        start++;
    return start;
}

static char *next_line(reader *in)
{
    char *start = in->rest, *end = strchrnul(start, '\n');
    in->rest = end + (*end != '\0');
    in->line++;
    return cut_out(start, end);
}

static const char *clean_value(char *text)
{
    char *start = after_blanks(text);
    char *closing = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    if (closing && ends_line(closing + 1)) {
        *closing = '\0';
        return start + 1;
    }
    char *end = text + strcspn(text, "#;");
    while (*end && !(end > text && is_blank(end[-1])))
        end += 1 + strcspn(end + 1, "#;");
    return cut_out(text, end);
}

static void add_entry(reader *in, const char *key, const char *value)
{
    ini_entry *entry = LIST_NEW(in->memory, &in->file->entries, ini_entry);
    if (entry)
        *entry = (ini_entry){in->file->path, in->line, in->section, key, value};
    if (in->file->entries.count > MOST_ENTRIES)
        in->fault = "the file has more than 4096 entries";
}

/* Hands inih the first `length` bytes of the line. */
static void pass_on(reader *in, const char *line, size_t length, char *to, int room)
{
    if (length + sizeof "\n" < (size_t)room)
        memcpy(mempcpy(to, line, length), "\n", sizeof "\n");
    else if (!in->fault)
        in->fault = "the key is too long";
}

static void take_header(reader *in, char *line, char *to, int room)
{
    char *closing = strchr(line, ']');
    if (!closing || !ends_line(closing + 1)) {
        in->fault = "a section header must be [name] alone on its line";
        return;
    }
    pass_on(in, line, (size_t)(closing - line) + 1, to, room);
    in->section = cut_out(line + 1, closing);
    if (strlen(in->section) > LONGEST_SECTION)
        in->fault = "the section's name is longer than 48 bytes";
    add_entry(in, NULL, NULL);
}

static void take_value(reader *in, char *line, char *to, int room)
{
    const size_t key_length = strcspn(line, "=:");
    if (key_length == 0 || !line[key_length]) {
        in->fault = arena_printf(in->memory, "expected \"key = value\", found \"%s\"",
                                 excerpt(in->memory, line));
        return;
    }
    pass_on(in, line, key_length + 1, to, room);
    in->key = line;
    in->value = clean_value(line + key_length + 1);
}

static char *read_line(char *to, int room, void *stream)
{
    reader *in = stream;
    if (in->value && !in->fault)
        in->fault = "expected \"key = value\"";
    while (*in->rest && !in->fault) {
        char *line = next_line(in);
        if (!*line || starts_comment(*line))
            continue;
        (*line == '[' ? take_header : take_value)(in, line, to, room);
        return in->fault ? NULL : to;
    }
    return NULL;
}

/* The key is a part of what inih was handed, so it fits where that stood. */
static int on_pair(void *user, const char *section, const char *key, const char *value)
{
    (void)section;
    (void)value;
    reader *in = user;
    add_entry(in, memcpy(in->key, key, strlen(key) + 1), in->value);
    in->value = NULL;
    return 1;
}

static bool is_entry(const ini_entry *entry, const char *section, const char *key)
{
    return entry->key && same_name(entry->key, key) && same_name(entry->section, section);
}

static uint32_t hash_of_pair(const ini_name *section, const ini_name *key)
{
    return 1021 * section->hash + key->hash;
}

/* The slot that holds the key, or the empty one that would. */
static const ini_entry **slot_of(const ini_file *file, const ini_name *section, const ini_name *key)
{
    const uint32_t hash = hash_of_pair(section, key);
    size_t at = hash & (file->slot_count - 1);
    while (file->slots[at] &&
           (file->hashes[at] != hash || !is_entry(file->slots[at], section->text, key->text)))
        at = (at + 1) & (file->slot_count - 1);
    return &file->slots[at];
}

ini_name ini_name_of(const char *text)
{
    return (ini_name){text, (uint32_t)hash_of_folded_name(text)};
}

static fwplan_status index_entries(arena *memory, ini_file *file, const char *const *repeatable,
                                   fwplan_error *error)
{
    for (file->slot_count = 2; 2 * file->slot_count <= 3 * file->entries.count;)
        file->slot_count *= 2;
    file->slots = ARENA_NEW(memory, const ini_entry *, file->slot_count);
    file->hashes = ARENA_NEW(memory, uint32_t, file->slot_count);
    if (memory->failed)
        return out_of_memory(error);
    ini_name section = {0};
    for (; file->indexed < file->entries.count; file->indexed++) {
        const ini_entry *entry = file->entries.items[file->indexed];
        if (!entry->key)
            continue;
        if (section.text != entry->section)
            section = ini_name_of(entry->section);
        const ini_name key = ini_name_of(entry->key);
        const ini_entry **slot = slot_of(file, &section, &key);
        file->hashes[slot - file->slots] = hash_of_pair(&section, &key);
        if (!*slot)
            *slot = entry;
        else if (name_index(entry->key, repeatable) < 0)
            return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s:%d: %s is already set on line %d",
                               file->path, entry->line, entry->key, (*slot)->line);
    }
    return FWPLAN_OK;
}

/* Adds the entries of `text`, which must be the arena's, and is not left as it was. */
static fwplan_status parse(arena *memory, const char *text, int lines_above, ini_file *file,
                           fwplan_error *error)
{
    reader in = {memory, file, (char *)text, lines_above, .section = ""};
    if (!memory->failed)
        ini_parse_stream(read_line, &in, on_pair, &in);
    if (memory->failed)
        return out_of_memory(error);
    if (in.fault)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s:%d: %s", file->path, in.line, in.fault);
    return FWPLAN_OK;
}

/* Leaves one kind of line end. Text pasted from a web page has no-break spaces, which nobody can
 * see in an editor. */
static void make_plain(char *text)
{
    if (!strchr(text, '\r') && !strchr(text, '\xc2'))
        return;
    for (const char *from = text; (*text = *from++); text++) {
        if (*text == '\r') {
            *text = '\n';
            from += *from == '\n';
        } else if (*text == '\xc2' && *from == '\xa0') {
            *text = ' ';
            from++;
        }
    }
}

static fwplan_status read_plain(arena *memory, const char *path, const char **text,
                                fwplan_error *error)
{
    const fwplan_status status = read_text_file(memory, path, MOST_MIB, text, error);
    if (!status)
        make_plain((char *)*text);
    return status;
}

fwplan_status ini_read(arena *memory, const char *path, const char *const *repeatable,
                       ini_file *file, fwplan_error *error)
{
    *file = (ini_file){.path = arena_copy(memory, path)};
    const char *text;
    fwplan_status status = read_plain(memory, path, &text, error);
    if (!status)
        status = parse(memory, text, 0, file, error);
    return status ? status : index_entries(memory, file, repeatable, error);
}

static bool may_start_with_any(const char *line, const char *const *keys)
{
    while (*keys && !may_fold_alike(*line, **keys))
        keys++;
    return *keys;
}

bool ini_glance(const char *path, const char *const *keys, ini_glimpse *seen)
{
    /* Every byte-order mark starts outside ASCII. */
    if (!read_short_file(path, seen->text, sizeof seen->text) || *seen->text & 0x80)
        return false;
    make_plain(seen->text);
    for (size_t i = 0; i < COUNT_OF(seen->values); i++)
        seen->values[i] = NULL;
    for (reader in = {.rest = seen->text}; *in.rest;) {
        char *line = next_line(&in);
        char *sign = may_start_with_any(line, keys) ? strpbrk(line, "=:") : NULL;
        const int index = sign ? name_index(cut_out(line, sign), keys) : -1;
        if (index >= 0)
            seen->values[index] = clean_value(sign + 1);
    }
    return true;
}

/* `text` follows a header's opening bracket. */
static bool names_section(const char *text, const char *section)
{
    if (!may_fold_alike(*text, *section))
        return false;
    char name[LONGEST_SECTION + 1];
    const size_t length = strcspn(text, "]\n");
    if (length >= sizeof name)
        return false;
    memcpy(name, text, length);
    return same_name(cut_out(name, name + length), section);
}

fwplan_status ini_read_outline(arena *memory, const char *path, ini_outline *outline,
                               fwplan_error *error)
{
    const char *text;
    const fwplan_status status = read_plain(memory, path, &text, error);
    if (status)
        return status;
    size_t brackets = 0, count = 1;
    for (const char *at = text; (at = strchr(at, '[')); at++)
        brackets++;
    ini_part *parts = ARENA_NEW(memory, ini_part, brackets + 2);
    if (!parts)
        return out_of_memory(error);
    parts[0].start = text;
    for (int line = 0; *text; line++) {
        const char *start = after_blanks(text);
        if (*start == '[')
            parts[count++] = (ini_part){start, line};
        text = strchrnul(start, '\n');
        text += *text != '\0';
    }
    parts[count].start = text;
    *outline = (ini_outline){path, parts, count};
    return FWPLAN_OK;
}

fwplan_status ini_parse_section(arena *memory, const ini_outline *outline, const char *section,
                                ini_file *file, fwplan_error *error)
{
    *file = (ini_file){.path = outline->path};
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < outline->count; i++) {
        const ini_part *part = &outline->parts[i];
        if (i == 0 ? *section != '\0' : !names_section(after_blanks(part->start + 1), section))
            continue;
        const char *text = arena_slice(memory, part->start, (size_t)(part[1].start - part->start));
        status = parse(memory, text, part->lines_above, file, error);
    }
    return status ? status : index_entries(memory, file, NULL, error);
}

const ini_entry *ini_find_named(const ini_file *file, const ini_name *section, const ini_name *key)
{
    const ini_entry *found = file->indexed ? *slot_of(file, section, key) : NULL;
    for (size_t i = file->indexed; !found && i < file->entries.count; i++)
        if (is_entry(file->entries.items[i], section->text, key->text))
            found = file->entries.items[i];
    return found;
}

const ini_entry *ini_find(const ini_file *file, const char *section, const char *key)
{
    const ini_name names[] = {ini_name_of(section), ini_name_of(key)};
    return ini_find_named(file, &names[0], &names[1]);
}

fwplan_status ini_refuse(const ini_entry *entry, const char *predicate, fwplan_error *error)
{
    return fwplan_fail(error, FWPLAN_BAD_INPUT, "%s:%d: %s = %.200s %s", entry->path, entry->line,
                       entry->key, *entry->value ? entry->value : "\"\"", predicate);
}

fwplan_status ini_check_section(const ini_entry *entry, const char *const *known,
                                fwplan_error *error)
{
    if (name_index(entry->section, known) >= 0)
        return FWPLAN_OK;
    if (entry->key)
        fwplan_fail(error, FWPLAN_BAD_INPUT, "%s:%d: %s stands above the first [section]",
                    entry->path, entry->line, entry->key);
    else
        fwplan_fail(error, FWPLAN_BAD_INPUT, "%s:%d: unknown section [%s]", entry->path,
                    entry->line, entry->section);
    suggest(error, entry->section, known);
    return FWPLAN_BAD_INPUT;
}

fwplan_status ini_check_key(const ini_entry *entry, const char *const *known, fwplan_error *error)
{
    if (!entry->key || name_index(entry->key, known) >= 0)
        return FWPLAN_OK;
    fwplan_fail(error, FWPLAN_BAD_INPUT, "%s:%d: unknown key %s%s%s%s", entry->path, entry->line,
                entry->key, *entry->section ? " in [" : "", entry->section,
                *entry->section ? "]" : "");
    suggest(error, entry->key, known);
    return FWPLAN_BAD_INPUT;
}
