/* Which modules get an adapter. */
#include "lora/lora.h"

#include <string.h>
#include <strings.h>

static const char separators[] = ", ";

bool is_all_linear(const char *targets)
{
    return strcasecmp(targets, "all-linear") == 0 || strcasecmp(targets, "all_linear") == 0;
}

/* As PEFT's check_target_module_exists: a target is the whole name, or its last parts. */
static bool names(const char *target, size_t length, const fwplan_weight *weight)
{
    const size_t whole = strlen(weight->module);
    if (!(weight->flags & FWPLAN_WEIGHT_LINEAR) || length == 0 || length > whole)
        return false;
    const char *tail = weight->module + whole - length;
    return strncmp(tail, target, length) == 0 && (tail == weight->module || tail[-1] == '.');
}

const char *take_target(const char **targets, size_t *length)
{
    const char *target = *targets + strspn(*targets, separators);
    *length = strcspn(target, separators);
    *targets = target + *length;
    return *length ? target : NULL;
}

bool is_adapted(const recipe *plan, const fwplan_weight *weight)
{
    if (plan->is_full || !(weight->flags & FWPLAN_WEIGHT_LINEAR))
        return false;
    if (is_all_linear(plan->targets))
        return weight->role != FWPLAN_ROLE_HEAD;
    size_t length;
    for (const char *rest = plan->targets, *target; (target = take_target(&rest, &length));)
        if (names(target, length, weight))
            return true;
    return false;
}

static bool any_named(const char *target, size_t length, const fwplan_weight *const *weights)
{
    for (; *weights; weights++)
        if (names(target, length, *weights))
            return true;
    return false;
}

static bool is_in_model(const fwplan_model *model, const char *target, size_t length)
{
    for (const fwplan_group *const *group = model->groups; *group; group++)
        if (any_named(target, length, (*group)->weights))
            return true;
    return any_named(target, length, model->weights);
}

static void list_modules(const fwplan_weight *const *weights, char *text, size_t room)
{
    for (; *weights; weights++) {
        const char *point = strrchr((*weights)->module, '.');
        char entry[128];
        snprintf(entry, sizeof entry, " %s,", point ? point + 1 : (*weights)->module);
        if ((*weights)->flags & FWPLAN_WEIGHT_LINEAR && !strstr(text, entry))
            snprintf(text + strlen(text), room - strlen(text), "%s", entry);
    }
}

fwplan_status check_targets(const fwplan_model *model, const char *targets, fwplan_error *error)
{
    if (is_all_linear(targets))
        return FWPLAN_OK;
    size_t length;
    const char *target = take_target(&targets, &length);
    const bool is_empty = !target;
    while (target && is_in_model(model, target, length))
        target = take_target(&targets, &length);
    if (!target && !is_empty)
        return FWPLAN_OK;
    char modules[400] = "";
    for (const fwplan_group *const *group = model->groups; *group; group++)
        list_modules((*group)->weights, modules, sizeof modules);
    list_modules(model->weights, modules, sizeof modules);
    fwplan_refuse(error, "lora-targets", "names \"%.*s\", which is no linear module of the model",
                  (int)fwplan_min(length, 100), target ? target : "");
    fwplan_hint(error, "use some of%s or all-linear", modules);
    return FWPLAN_BAD_INPUT;
}
