#include "kit/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* Room for `length` more bytes and a terminator, or null. */
static inline char *extend(buffer *to, size_t length)
{
    if (!to->bytes || to->length + length >= to->capacity) {
        const size_t capacity = 2 * (to->length + length) + 32;
        char *bytes = ARENA_NEW(to->memory, char, capacity);
        if (!bytes)
            return NULL;
        to->bytes = memcpy(bytes, buffer_text(to), to->length);
        to->capacity = capacity;
    }
    to->length += length;
    to->bytes[to->length] = '\0';
    return to->bytes + to->length - length;
}

void buffer_append(buffer *to, const char *bytes, size_t length)
{
    char *end = extend(to, length);
    if (end)
        memcpy(end, bytes, length);
}

void buffer_repeat(buffer *to, char byte, size_t times)
{
    char *end = extend(to, times);
    if (end)
        memset(end, byte, times);
}

void buffer_printf(buffer *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_add(to, arena_vprintf(to->memory, format, arguments));
    va_end(arguments);
}

void buffer_join(buffer *to, const char *separator, const char *text)
{
    if (to->length)
        buffer_add(to, separator);
    buffer_add(to, text);
}

const char *buffer_text(const buffer *from)
{
    return from->bytes ? from->bytes : "";
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with_any_case(const char *text, const char *suffix)
{
    const size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcasecmp(text + length - tail, suffix) == 0;
}

const char *after_prefix_any_case(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool consists_of(const char *text, const char *alphabet)
{
    return *text && !text[strspn(text, alphabet)];
}

bool print_into(char *to, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was started just above. */
    const int length = vsnprintf(to, room, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < room;
}

const char *trimmed(arena *memory, const char *text, size_t length)
{
    while (length && is_space_or_end(text[length - 1]))
        length--;
    for (; length && is_space_or_end(*text); length--)
        text++;
    return arena_slice(memory, text, length);
}

list split(arena *memory, const char *text, const char *separators)
{
    list parts = {0};
    while (*text) {
        const size_t length = strcspn(text, separators);
        const char *part = trimmed(memory, text, length);
        if (*part)
            list_add(memory, &parts, part);
        text += length + (text[length] != '\0');
    }
    return parts;
}

const char *in_words(arena *memory, const char *const *texts, const char *last_word)
{
    buffer words = {.memory = memory};
    for (; *texts; texts++)
        buffer_join(&words, texts[1] ? ", " : arena_printf(memory, " %s ", last_word), *texts);
    return buffer_text(&words);
}

size_t utf8_decode(const char *text, uint32_t *character)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    const bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < least_of_length[length] || value > 0x10ffff || is_surrogate)
        return 0;
    *character = value;
    return length;
}

bool is_unprintable(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

enum {
    ESCAPE_BYTES = 4
};

void printable_into(char *to, size_t room, const char *text)
{
    size_t used = 0;
    while (*text && used + ESCAPE_BYTES < room) {
        uint32_t character;
        const size_t length = utf8_decode(text, &character);
        if (length == 0 || is_unprintable(character)) {
            snprintf(to + used, room - used, "\\x%02x", (unsigned char)*text++);
            used += ESCAPE_BYTES;
        } else {
            memcpy(to + used, text, length);
            used += length;
            text += length;
        }
    }
    to[used] = '\0';
}

const char *printable(arena *memory, const char *text)
{
    const size_t room = ESCAPE_BYTES * strlen(text) + 1;
    char *safe = ARENA_NEW(memory, char, room);
    if (!safe)
        return "";
    printable_into(safe, room, text);
    return safe;
}

const char *excerpt(arena *memory, const char *text)
{
    int length = 200;
    if (strlen(text) <= (size_t)length)
        return text;
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return arena_printf(memory, "%.*s...", length, text);
}

const char *last_line_of(arena *memory, const char *text)
{
    const list lines = split(memory, text ? text : "", "\r\n");
    return lines.count ? excerpt(memory, lines.items[lines.count - 1]) : NULL;
}

/* Of the printable ASCII at the start of the text that JSON does not escape. */
static size_t plain_length(const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    return (size_t)(end - text);
}

void buffer_add_quoted(buffer *to, const char *text)
{
    buffer_add(to, "\"");
    while (*text) {
        const size_t plain = plain_length(text);
        buffer_append(to, text, plain);
        text += plain;
        if (!*text)
            break;
        uint32_t character;
        const size_t length = utf8_decode(text, &character);
        if (length == 0)
            buffer_add(to, "\\ufffd");
        else if (is_unprintable(character))
            buffer_printf(to, "\\u%04" PRIx32, character);
        else if (character == '"' || character == '\\')
            buffer_printf(to, "\\%c", *text);
        else
            buffer_append(to, text, length);
        text += length ? length : 1;
    }
    buffer_add(to, "\"");
}

const char *shell_word(arena *memory, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,:/@%";
    if (*text && !text[strspn(text, plain)])
        return text;
    buffer word = {.memory = memory};
    buffer_add(&word, "'");
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add(&word, "'\\''");
        else
            buffer_append(&word, text, 1);
    }
    buffer_add(&word, "'");
    return buffer_text(&word);
}

void error_prefix(fwplan_error *error, const char *prefix)
{
    if (!error)
        return;
    const size_t room = sizeof error->message, length = strnlen(prefix, room / 2);
    memmove(error->message + length, error->message, room - length - 1);
    memcpy(error->message, prefix, length);
    error->message[room - 1] = '\0';
}

const char *joined(arena *memory, const list *texts, const char *separator)
{
    buffer all = {.memory = memory};
    for (size_t i = 0; i < texts->count; i++)
        buffer_join(&all, separator, texts->items[i]);
    return buffer_text(&all);
}

const char *concatenated(arena *memory, const char *first, const char *second, const char *third)
{
    char *all = ARENA_NEW(memory, char, strlen(first) + strlen(second) + strlen(third) + 1);
    if (all)
        stpcpy(stpcpy(stpcpy(all, first), second), third);
    return all ? all : "";
}
