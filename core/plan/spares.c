/* Advice tries dozens of plans on a few devices, and to prepare one costs more than to evaluate it.
 */
#include "plan/run.h"
#include "plan/timer.h"

#include <string.h>

struct spare_timer {
    device_entry device; /* which must outlive the timer */
    const fwplan_timer *timer;
    struct spare_timer *next;
};

/* Where only the padding differs, something is prepared once more. */
static bool same_bytes(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size) == 0;
}

fwplan_status spare_timer(inquiry *work, spares *kept, const device_entry *entry,
                          const fwplan_timer **timer, fwplan_error *error)
{
    struct spare_timer *found = kept->timers;
    while (found && !same_bytes(&found->device, entry, sizeof *entry))
        found = found->next;
    if (!found) {
        if (!(found = ARENA_NEW(work->memory, struct spare_timer, 1)))
            return out_of_memory(error);
        *found = (struct spare_timer){*entry, NULL, kept->timers};
        const fwplan_status status = open_device_timer(work, &found->device, &found->timer, error);
        if (status) {
            close_timer(found->timer);
            return status;
        }
        kept->timers = found;
    }
    *timer = found->timer;
    return FWPLAN_OK;
}

instance *take_spare(spares *kept, const estimator *member, const fwplan_device *device)
{
    for (instance **link = kept ? &kept->instances : NULL; link && *link;
         link = &(*link)->next_spare) {
        instance *each = *link;
        if (each->estimator == member && same_bytes(&each->device, device, sizeof *device)) {
            *link = each->next_spare;
            return each;
        }
    }
    return NULL;
}

void put_away(spares *kept, instance *member)
{
    if (member->is_prepared && kept) {
        member->next_spare = kept->instances;
        kept->instances = member;
    } else if (member->is_prepared && member->plugin->estimator.release) {
        member->plugin->estimator.release(member->prepared);
    }
}

void release_spares(spares *kept)
{
    for (instance *each = kept->instances; each; each = each->next_spare)
        put_away(NULL, each);
    for (const struct spare_timer *each = kept->timers; each; each = each->next)
        close_timer(each->timer);
    *kept = (spares){0};
}
