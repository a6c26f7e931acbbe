/* The list of options, from the same tables that parse them. */
#include "plan/inquiry.h"

#include "base/names.h"
#include "base/text.h"

#include <ctype.h>

static const char *placeholder(arena *memory, const fwplan_option *option)
{
    static const char *const by_type[] = {
        [FWPLAN_COUNT] = "N",  [FWPLAN_LENGTH] = "N",      [FWPLAN_BYTES] = "SIZE",
        [FWPLAN_REAL] = "X",   [FWPLAN_SWITCH] = "on|off", [FWPLAN_CHOICE] = "NAME",
        [FWPLAN_TEXT] = "TEXT"};
    if (!option->unit)
        return by_type[option->type];
    buffer capitals = {.memory = memory};
    for (const char *letter = option->unit; *letter; letter++)
        buffer_repeat(&capitals, (char)toupper((unsigned char)*letter), 1);
    return buffer_text(&capitals);
}

static void list_option(inquiry *work, const char *group, const fwplan_option *option)
{
    arena *memory = work->memory;
    const bool is_bare = option->flags & FWPLAN_OPTION_BARE;
    buffer help = {.memory = memory};
    buffer_add(&help, option->help ? option->help : "");
    if (option->type == FWPLAN_CHOICE)
        buffer_join(&help, " ",
                    arena_printf(memory, "Takes %s.", in_words(memory, option->choices, "or")));
    if (option->default_value && !is_bare)
        buffer_join(&help, " ", arena_printf(memory, "Default: %s.", option->default_value));

    node *rows = put_list(put_object(work->root, "options"), squashed(memory, group));
    node *row = put_object(shown(rows, group, NULL), NULL);
    put_text(row, "name", option->name);
    shown(put_text(
              row, "usage",
              is_bare ? arena_printf(memory, "--%s", option->name)
                      : arena_printf(memory, "--%s %s", option->name, placeholder(memory, option))),
          "", NULL);
    shown(put_text(row, "help", buffer_text(&help)), "", NULL);
}

fwplan_status answer_options(inquiry *work, fwplan_error *error)
{
    for (size_t i = 0; i < CORE_OPTIONS; i++)
        list_option(work, core_options[i].group, core_options[i].option);
    for (size_t t = 0; t < work->session->tasks.count; t++) {
        const task *each = work->session->tasks.items[t];
        const char *group = arena_printf(work->memory, "%s (--task %s)", each->title, each->name);
        for (size_t slot = HARDWARE_OPTIONS; slot < each->options.count; slot++)
            list_option(work, group, each->options.items[slot]);
    }
    warn_of_refusals(work->memory, &work->session->estimators, &work->warnings);
    return session_need_tasks(work->session, error);
}
