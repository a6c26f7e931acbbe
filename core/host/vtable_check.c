#include "host/vtable_check.h"

#include "kit/text.h"
#include "kit/value.h"

#include <string.h>

/* Sizes in ABI 1.0, which stay the least that is accepted however the structs grow. */
#define LEAST_OPTION FWPLAN_END_OF(fwplan_option, maximum)
#define LEAST_QUANTITY FWPLAN_END_OF(fwplan_quantity, error)

static bool is_spelt_with(const char *name, const char *joiners)
{
    if (!name || *name < 'a' || *name > 'z')
        return false;
    const char *end = name;
    while ((*end >= 'a' && *end <= 'z') || (*end >= '0' && *end <= '9') ||
           (*end && strchr(joiners, *end)))
        end++;
    return !*end && end - name <= LONGEST_DECLARED_NAME;
}

bool is_json_path(const char *key)
{
    return is_spelt_with(key, "_.") && !strstr(key, "..") && key[strlen(key) - 1] != '.';
}

static bool is_type(uint32_t type)
{
    return type >= FWPLAN_COUNT && type <= FWPLAN_TEXT;
}

static const char *option_fault(arena *memory, const fwplan_option *option)
{
    if (option->size < LEAST_OPTION)
        return "one of its options is short";
    if (!is_spelt_with(option->name, "-"))
        return "an option's name is not made of lower-case letters, digits and '-'";
    if (!is_type(option->type))
        return arena_printf(memory, "its option %s has an unknown type", option->name);
    if (option->type == FWPLAN_CHOICE &&
        (option->choices ? !option->choices[0] : !!option->default_value))
        return arena_printf(memory, "its option %s has no choices", option->name);
    if (option->flags & FWPLAN_OPTION_BARE && option->type != FWPLAN_SWITCH)
        return arena_printf(memory, "its option %s is bare, but no switch", option->name);
    const uint32_t role = FWPLAN_HAS(fwplan_option, option, role) ? option->role : 0;
    const bool is_limit = role == FWPLAN_ROLE_AT_MOST || role == FWPLAN_ROLE_AT_LEAST;
    if ((role == FWPLAN_ROLE_MODEL || role == FWPLAN_ROLE_FILE) && option->type != FWPLAN_TEXT)
        return arena_printf(memory, "its option %s names an input, but is no text", option->name);
    if (role == FWPLAN_ROLE_SIZED &&
        (option->type != FWPLAN_COUNT || !FWPLAN_HAS(fwplan_option, option, figure)))
        return arena_printf(memory, "its option %s is sized, but no count or by no figure",
                            option->name);
    if (is_limit && (option->type > FWPLAN_REAL || !FWPLAN_HAS(fwplan_option, option, figure)))
        return arena_printf(memory, "its option %s is a limit, but no number or on no figure",
                            option->name);
    if ((role == FWPLAN_ROLE_BATCH || role == FWPLAN_ROLE_GLOBAL_BATCH) &&
        option->type != FWPLAN_COUNT)
        return arena_printf(memory, "its option %s is a batch, but no count", option->name);
    fwplan_value value;
    fwplan_error why;
    if (option->default_value && parse_value(memory, option, option->default_value, &value, &why))
        return arena_printf(memory, "the default of its option %s %s", option->name, why.message);
    return NULL;
}

const char *quantity_fault(arena *memory, const fwplan_quantity *quantity)
{
    if (quantity->size < LEAST_QUANTITY)
        return "one of its quantities is short";
    if (!is_json_path(quantity->key))
        return "a quantity's key is not made of lower-case letters, digits, '_' and '.'";
    if (!is_type(quantity->type) || quantity->type == FWPLAN_CHOICE ||
        quantity->basis > FWPLAN_RULE_OF_THUMB)
        return arena_printf(memory, "its quantity %s has an unknown type or basis", quantity->key);
    return NULL;
}

static const char *pool_fault(arena *memory, const fwplan_quantity *quantity)
{
    const bool has_pool = FWPLAN_HAS(fwplan_quantity, quantity, pool);
    if (quantity->flags & FWPLAN_QUANTITY_CAPACITY &&
        (!has_pool || quantity->type != FWPLAN_BYTES || quantity->flags & FWPLAN_QUANTITY_LEDGER))
        return arena_printf(memory, "%s is a capacity, so it must be bytes of a pool and no term",
                            quantity->key);
    bool is_sound = !has_pool || is_spelt_with(quantity->pool, "_");
    if (FWPLAN_HAS(fwplan_quantity, quantity, phases)) {
        is_sound &= quantity->phases[0] != NULL;
        for (const char *const *name = quantity->phases; *name; name++)
            is_sound &= is_spelt_with(*name, "_");
    }
    return is_sound ? NULL
                    : arena_printf(memory,
                                   "the pool and phases of %s are not names of lower-case letters, "
                                   "digits and '_'",
                                   quantity->key);
}

static const char *provided_fault(arena *memory, const fwplan_quantity *quantity)
{
    const char *fault = quantity_fault(memory, quantity);
    if (fault)
        return fault;
    const bool is_term = quantity->flags & FWPLAN_QUANTITY_LEDGER;
    const bool under_ledger = starts_with(quantity->key, "ledger.");
    const bool is_sound_term = under_ledger && quantity->type == FWPLAN_BYTES && quantity->label &&
                               strchr(quantity->key, '.') == strrchr(quantity->key, '.');
    if (is_term ? !is_sound_term : under_ledger)
        return arena_printf(memory, "%s is not a labelled ledger term in bytes, called ledger.NAME",
                            quantity->key);
    if (quantity->flags & FWPLAN_QUANTITY_DOUBT && quantity->type != FWPLAN_BYTES)
        return arena_printf(memory, "%s is a doubt, and is not in bytes", quantity->key);
    return pool_fault(memory, quantity);
}

static const char *group_fault(arena *memory, const fwplan_constant_group *group)
{
    if (!FWPLAN_HAS(fwplan_constant_group, group, constants) || !group->table)
        return "a group of constants is short, or lacks its table or constants";
    for (const fwplan_constant *const *each = group->constants; *each; each++)
        if ((*each)->size < FWPLAN_END_OF(fwplan_constant, spread) || !(*each)->key ||
            !((*each)->minimum < (*each)->maximum))
            return arena_printf(memory, "a constant of %s is short, or lacks its key or range",
                                group->table);
    return NULL;
}

static const char *subtask_fault(arena *memory, const fwplan_subtask *subtask)
{
    if (subtask->size < FWPLAN_END_OF(fwplan_subtask, needs) || !is_spelt_with(subtask->task, "_"))
        return "a subtask is short, or lacks its task's name";
    const char *fault = NULL;
    for (size_t i = 0; !fault && subtask->options && subtask->options[i]; i++)
        fault = option_fault(memory, subtask->options[i]);
    for (size_t i = 0; !fault && subtask->needs && subtask->needs[i]; i++)
        fault = quantity_fault(memory, subtask->needs[i]);
    return fault;
}

static const char *estimator_fault(arena *memory, const fwplan_estimator_vtable *table)
{
    if (!table->evaluate || !table->provides)
        return "its vtable lacks provides or evaluate";
    if (!is_spelt_with(table->task, "_"))
        return "its task's name is not made of lower-case letters, digits and '_'";
    const char *fault = NULL;
    for (const fwplan_option *const *each = table->options; !fault && each && *each; each++)
        if (!(fault = option_fault(memory, *each)) && !table->read_file &&
            FWPLAN_HAS(fwplan_option, *each, role) && (*each)->role == FWPLAN_ROLE_FILE)
            fault = "an option names a file, and its vtable lacks read_file";
    for (size_t i = 0; !fault && table->needs && table->needs[i]; i++)
        fault = quantity_fault(memory, table->needs[i]);
    for (size_t i = 0; !fault && table->provides[i]; i++)
        fault = provided_fault(memory, table->provides[i]);
    for (const fwplan_emitter *const *each = table->emitters; !fault && each && *each; each++)
        if (!FWPLAN_HAS(fwplan_emitter, *each, write) || !(*each)->name)
            fault = "an emitter lacks its name or write";
    for (const fwplan_chart *const *each = table->charts; !fault && each && *each; each++)
        if ((*each)->size < FWPLAN_END_OF(fwplan_chart, columns) || !(*each)->title ||
            !(*each)->key)
            fault = "a chart is short, or lacks its title or key";
    for (size_t i = 0; !fault && table->subtasks && table->subtasks[i]; i++)
        fault = subtask_fault(memory, table->subtasks[i]);
    return fault;
}

static const char *take_constants(arena *memory, plugin *candidate,
                                  const fwplan_constant_group *const *groups)
{
    const char *fault = NULL;
    for (size_t i = 0; !fault && groups && groups[i]; i++)
        fault = group_fault(memory, groups[i]);
    candidate->constants = groups;
    return fault;
}

static const char *framework_fault(const fwplan_framework_vtable *table)
{
    if (!table->title || !table->task)
        return "its vtable lacks its title or task";
    if (!table->claim != !table->read)
        return "its vtable has only one of claim and read";
    return table->read || table->write ? NULL : "its vtable has neither read nor write";
}

const char *take_vtable(arena *memory, plugin *candidate)
{
    static const uint32_t end_of_required[] = {
        [FWPLAN_PLUGIN_DEVICE] = FWPLAN_END_OF(fwplan_device_vtable, describe),
        [FWPLAN_PLUGIN_ESTIMATOR] = FWPLAN_END_OF(fwplan_estimator_vtable, evaluate),
        [FWPLAN_PLUGIN_SOURCE] = FWPLAN_END_OF(fwplan_source_vtable, read),
        [FWPLAN_PLUGIN_FRAMEWORK] = FWPLAN_END_OF(fwplan_framework_vtable, read),
        [FWPLAN_PLUGIN_KERNEL] = FWPLAN_END_OF(fwplan_kernel_vtable, seconds)};
    const void *given = candidate->descriptor.vtable;
    const uint32_t kind = candidate->file->kind, size = *(const uint32_t *)given;
    if (size < end_of_required[kind])
        return arena_printf(memory, "its vtable is short: %u bytes, where %u are the least", size,
                            end_of_required[kind]);
    if (size % sizeof(void *))
        return arena_printf(memory, "its vtable's size, %u, ends within a slot", size);

    if (kind == FWPLAN_PLUGIN_ESTIMATOR) {
        copy_sized(&candidate->estimator, sizeof candidate->estimator, given);
        const char *fault = estimator_fault(memory, &candidate->estimator);
        return fault ? fault : take_constants(memory, candidate, candidate->estimator.constants);
    }
    if (kind == FWPLAN_PLUGIN_KERNEL) {
        copy_sized(&candidate->kernel, sizeof candidate->kernel, given);
        if (!candidate->kernel.prepare || !candidate->kernel.seconds)
            return "its vtable lacks prepare or seconds";
        return take_constants(memory, candidate, candidate->kernel.constants);
    }
    if (kind == FWPLAN_PLUGIN_FRAMEWORK) {
        copy_sized(&candidate->framework, sizeof candidate->framework, given);
        return framework_fault(&candidate->framework);
    }
    if (kind == FWPLAN_PLUGIN_DEVICE) {
        fwplan_device_vtable *table = &candidate->device;
        copy_sized(table, sizeof *table, given);
        return !table->enumerate  ? "its vtable lacks enumerate"
               : !table->describe ? "its vtable lacks describe"
                                  : NULL;
    }
    fwplan_source_vtable *table = &candidate->source;
    copy_sized(table, sizeof *table, given);
    const char *lacking = !table->open        ? "open"
                          : !table->close     ? "close"
                          : !table->file_size ? "file_size"
                          : !table->read      ? "read"
                                              : NULL;
    return lacking ? arena_printf(memory, "its vtable lacks %s", lacking) : NULL;
}
