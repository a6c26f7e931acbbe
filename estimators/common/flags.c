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

typedef struct bundle {
    flag_line flags;
    flag_line costs;
} bundle;

/* `members` has a bit for each remedy. */
static bundle bundle_of(const remedy *remedies, uint32_t members)
{
    bundle made = {0};
    for (; members; members >>= 1, remedies++) {
        if (!(members & 1))
            continue;
        add_flags(&made.flags, remedies->flags);
        if (!strstr(made.costs.text, remedies->cost))
            join(&made.costs, "; ", remedies->cost);
    }
    return made;
}

static bool fit_together(fwplan_advisor *advisor, const remedy *remedies, uint32_t members)
{
    const bundle trial = bundle_of(remedies, members);
    return advisor->fits(advisor, trial.flags.text);
}

/* The last one made the difference. Of the others, the most harmful are dropped first. */
static void offer_fewest(fwplan_advisor *advisor, const remedy *remedies, uint32_t members)
{
    bool is_last = true;
    for (uint32_t bit = 1U << 31; bit; bit >>= 1) {
        if (!(members & bit))
            continue;
        if (!is_last && fit_together(advisor, remedies, members & ~bit))
            members &= ~bit;
        is_last = false;
    }
    const bundle chosen = bundle_of(remedies, members);
    advisor->offer(advisor, chosen.flags.text, chosen.costs.text);
}

bool offer_remedies(fwplan_advisor *advisor, const remedy *remedies, size_t count)
{
    uint32_t members = 0;
    bool has_fit = false;
    for (size_t i = 0; i < count; i++) {
        if (!remedies[i].applies)
            continue;
        const bool is_first = !members;
        members |= 1U << i;
        has_fit |= advisor->offer(advisor, remedies[i].flags, remedies[i].cost);
        if (!has_fit && !is_first && fit_together(advisor, remedies, members)) {
            offer_fewest(advisor, remedies, members);
            has_fit = true;
        }
    }
    return has_fit;
}

bool offer_together(fwplan_advisor *advisor, const remedy *remedies, size_t count)
{
    uint32_t members = 0;
    for (size_t i = 0; i < count; i++)
        members |= (uint32_t)remedies[i].applies << i;
    if (!fit_together(advisor, remedies, members))
        return false;
    offer_fewest(advisor, remedies, members);
    return true;
}
