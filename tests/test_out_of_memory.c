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

/* Refuses the first allocation of `work`, then its second, and so on until it needs no more. */
static void assert_running_out_sticks(fwplan_status (*work)(arena *memory))
{
    bool was_refused = true;
    for (int nth = 1; was_refused; nth++) {
        arena memory = {0};
        until_refusal = nth;
        const fwplan_status status = work(&memory);
        was_refused = until_refusal == 0;
        until_refusal = 0;
        assert_true(was_refused || (nth > 1 && !status));
        assert_int_equal(memory.failed, was_refused);
        arena_free(&memory);
    }
}

static fwplan_status read_card(arena *memory)
{
    device_entry *entry;
    return read_device_file(memory, "card", "card.ini", &entry, NULL);
}

/* Else the catalogue would take the file for a broken one, and answer without it. */
TEST(running_out_while_a_device_is_read_sticks_to_the_callers_arena)
{
    write_file("card.ini", "memory = 24GiB\nnote = Mine.\n");
    assert_running_out_sticks(read_card);
}

static const fwplan_quantity *const provides[] = {
    FWPLAN_QUANTITY(.key = "hours", .type = FWPLAN_REAL), NULL};

static fwplan_status compose_one_estimator(arena *memory)
{
    plugin_file file = {.name = "lone"};
    plugin lone = {
        .file = &file, .status = PLUGIN_LOADED, .estimator = {.task = "own", .provides = provides}};
    const list plugins = {(void *[]){&lone, NULL}, 1, 2};
    list tasks;
    fwplan_error error;
    return compose(memory, &plugins, &tasks, &error);
}

/* Else a session would open, and blame its plugins for as long as it lived. */
TEST(running_out_while_estimators_are_composed_sticks_to_the_sessions_arena)
{
    assert_running_out_sticks(compose_one_estimator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(running_out_while_a_device_is_read_sticks_to_the_callers_arena),
        RUN(running_out_while_estimators_are_composed_sticks_to_the_sessions_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
