#include "common/survey.h"

#include <string.h>

bool has_stack(const fwplan_model *model, fwplan_stack stack)
{
    for (const fwplan_group *const *group = model->groups; *group; group++)
        if ((*group)->stack == stack)
            return true;
    return false;
}

uint64_t fewest_heads(const fwplan_model *model)
{
    uint64_t fewest = 0;
    for (const fwplan_group *const *group = model->groups; *group; group++) {
        const uint64_t heads = (*group)->mixer->heads;
        if ((*group)->stack == FWPLAN_STACK_MAIN && heads && (!fewest || heads < fewest))
            fewest = heads;
    }
    return fwplan_max(fewest, 1);
}

bool is_plain_decoder(const fwplan_model *model)
{
    bool is_plain = model->flags & FWPLAN_MODEL_GENERATES;
    for (const fwplan_group *const *group = model->groups; *group; group++) {
        const uint32_t mixer = (*group)->mixer->kind;
        is_plain &= (*group)->stack == FWPLAN_STACK_MAIN && !(*group)->cross_attention &&
                    (mixer == FWPLAN_MIXER_ATTENTION || mixer == FWPLAN_MIXER_MLA);
    }
    return is_plain;
}

bool is_on_pcie(const fwplan_device *device)
{
    return strncmp(device->link, "pcie", strlen("pcie")) == 0;
}
