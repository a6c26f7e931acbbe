/* Building texts, and making other people's text safe to show. */
#ifndef KIT_TEXT_H
#define KIT_TEXT_H

#include "kit/arena.h"

#include <stdint.h>
#include <string.h>

#define ASCII_DIGITS "0123456789"
#define ASCII_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ASCII_SPACES " \t\r\n\f\v"

/* One of ASCII_SPACES, or a NUL. */
static inline bool is_space_or_end(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r') || !c;
}

/* A growing text. Start one as {.memory = arena}. */
typedef struct buffer {
    arena *memory;
    char *bytes;
    size_t length;
    size_t capacity;
} buffer;

void buffer_append(buffer *to, const char *bytes, size_t length);
void buffer_repeat(buffer *to, char byte, size_t times);
void buffer_printf(buffer *to, const char *format, ...) FWPLAN_PRINTF(2, 3);

/* Inline, since the length of most texts is known to the compiler. */
static inline void buffer_add(buffer *to, const char *text)
{
    buffer_append(to, text, strlen(text));
}

/* Adds `separator` first, unless the buffer is empty. */
void buffer_join(buffer *to, const char *separator, const char *text);

const char *buffer_text(const buffer *from);

bool starts_with(const char *text, const char *prefix);
bool ends_with_any_case(const char *text, const char *suffix);

/* What follows `prefix`; null if the text does not start with it. */
const char *after_prefix_any_case(const char *text, const char *prefix);

/* Whether the text is not empty, and has only bytes of `alphabet`. */
bool consists_of(const char *text, const char *alphabet);

/* As snprintf. False if the text was cut short. */
bool print_into(char *to, size_t room, const char *format, ...) FWPLAN_PRINTF(3, 4);

/* The text without spaces at either end. */
const char *trimmed(arena *memory, const char *text, size_t length);

/* The trimmed parts between any of `separators`; empty ones are dropped. */
list split(arena *memory, const char *text, const char *separators);

/* "a, b or c", with `last_word` for "or". */
const char *in_words(arena *memory, const char *const *texts, const char *last_word);

/* Decodes the character at `text` and returns its length; 0 if it is not UTF-8. */
size_t utf8_decode(const char *text, uint32_t *character);

/* Control characters, and the marks that reorder a line. */
bool is_unprintable(uint32_t character);

/* Writes what is unprintable or not UTF-8 as \xNN. Never cuts a character in two. */
void printable_into(char *to, size_t room, const char *text);
const char *printable(arena *memory, const char *text);

/* The start of a text that may be too long for a message. */
const char *excerpt(arena *memory, const char *text);

/* An excerpt of the last line that is not blank; null if there is none, or `text` is null. */
const char *last_line_of(arena *memory, const char *text);

/* As a JSON string, in which nothing is unprintable. */
void buffer_add_quoted(buffer *to, const char *text);

/* One word for a POSIX shell. */
const char *shell_word(arena *memory, const char *text);

/* Puts `prefix` in front of an error's message. */
void error_prefix(fwplan_error *error, const char *prefix);

const char *joined(arena *memory, const list *texts, const char *separator);

/* At a small part of the cost of arena_printf, for what is done hundreds of times in a plan. */
const char *concatenated(arena *memory, const char *first, const char *second, const char *third);

#endif
