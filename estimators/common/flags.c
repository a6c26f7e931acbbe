#include "common/flags.h"

#include <inttypes.h>
#include <string.h>

static void join(flag_line *to, const char *separator, const char *text)
{
    const size_t used = strlen(to->text);
    snprintf(to->text + used, sizeof to->text - used, "%s%s", used ? separator : "", text);
}

void add_flags(flag_line *to, const char *flags)
{
    join(to, " ", flags);
}

void add_count_flag(flag_line *to, const char *name, uint64_t count)
{
    char flag[96];
    snprintf(flag, sizeof flag, "--%s %" PRIu64, name, count);
    add_flags(to, flag);
}

void reopen_flag(flag_line *to, const char *name, const fwplan_value *option)
{
    char flag[96];
    snprintf(flag, sizeof flag, "--%s auto", name);
    if (option->state == FWPLAN_GIVEN)
        add_flags(to, flag);
}

static bool offer_together(fwplan_advisor *advisor, const remedy *remedies, size_t count)
{
    flag_line flags = {0}, costs = {0};
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        if (!remedies[i].applies)
            continue;
        add_flags(&flags, remedies[i].flags);
        join(&costs, "; ", remedies[i].cost);
        if (++taken > 1 && advisor->offer(advisor, flags.text, costs.text))
            return true;
    }
    return false;
}

bool offer_remedies(fwplan_advisor *advisor, const remedy *remedies, size_t count)
{
    bool any_fits = false;
    for (size_t i = 0; i < count; i++)
        any_fits |=
            remedies[i].applies && advisor->offer(advisor, remedies[i].flags, remedies[i].cost);
    return any_fits || offer_together(advisor, remedies, count);
}
