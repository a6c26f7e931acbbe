/* The linker sends the kit's allocations here, where any one of them can be refused. */
#include "support/support.h"

#include "kit/device/entry.h"
#include "plan/compose.h"

static int until_refusal; /* 0 refuses none */

static bool refuses(void)
{
    return until_refusal && --until_refusal == 0;
}

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *scarce_malloc(size_t size) __asm__("__wrap_malloc");
void *scarce_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

void *scarce_malloc(size_t size)
{
    return refuses() ? NULL : real_malloc(size);
}

void *scarce_calloc(size_t count, size_t size)
{
    return refuses() ? NULL : real_calloc(count, size);
}

/* Else the catalogue would take the file for a broken one, and answer without it. */
TEST(running_out_while_a_device_is_read_sticks_to_the_callers_arena)
{
    write_file("card.ini", "memory = 24GiB\nnote = Mine.\n");
    bool was_refused = true;
    for (int nth = 1; was_refused; nth++) {
        arena memory = {0};
        device_entry *entry;
        until_refusal = nth;
        const fwplan_status status = read_device_file(&memory, "card", "card.ini", &entry, NULL);
        was_refused = until_refusal == 0;
        until_refusal = 0;
        assert_true(was_refused || (nth > 1 && !status));
        assert_int_equal(memory.failed, was_refused);
        arena_free(&memory);
    }
}

static const fwplan_quantity *const provides[] = {
    FWPLAN_QUANTITY(.key = "hours", .type = FWPLAN_REAL), NULL};

/* Else a session would open, and blame its plugins for as long as it lived. */
TEST(running_out_while_estimators_are_composed_sticks_to_the_sessions_arena)
{
    plugin_file file = {.name = "lone"};
    plugin lone = {
        .file = &file, .status = PLUGIN_LOADED, .estimator = {.task = "own", .provides = provides}};
    const list plugins = {(void *[]){&lone, NULL}, 1, 2};
    bool was_refused = true;
    for (int nth = 1; was_refused; nth++) {
        arena memory = {0};
        list tasks;
        fwplan_error error;
        until_refusal = nth;
        const fwplan_status status = compose(&memory, &plugins, &tasks, &error);
        was_refused = until_refusal == 0;
        until_refusal = 0;
        assert_true(was_refused || (nth > 1 && !status));
        assert_int_equal(memory.failed, was_refused);
        arena_free(&memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(running_out_while_a_device_is_read_sticks_to_the_callers_arena),
        RUN(running_out_while_estimators_are_composed_sticks_to_the_sessions_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
