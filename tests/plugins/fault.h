/* The faulty plugins keep every promise but the one that $FAULT names. */
#ifndef TESTS_PLUGINS_FAULT_H
#define TESTS_PLUGINS_FAULT_H

#include <fwplan/plugin.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline bool has_fault(const char *name)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

/* Any slot can be made to crash, hang, exit or print, as in FAULT="crash open". */
static inline void misbehave(const char *slot)
{
    const char *chosen = getenv("FAULT"), *space = chosen ? strchr(chosen, ' ') : NULL;
    if (!space || strcmp(space + 1, slot) != 0)
        return;
    if (strncmp(chosen, "crash", 5) == 0)
        abort();
    if (strncmp(chosen, "exit", 4) == 0)
        _exit(7);
    if (strncmp(chosen, "print", 5) == 0)
        puts("hello");
    while (strncmp(chosen, "hang", 4) == 0)
        pause();
}

/* A failure, which may lack its message or insist on an error to fill. */
static inline fwplan_status fail_as_told(fwplan_error *error, fwplan_status status, const char *why)
{
    if (!error && has_fault("needs an error"))
        abort();
    return has_fault("no message") ? status : fwplan_fail(error, status, "%s", why);
}

#endif
