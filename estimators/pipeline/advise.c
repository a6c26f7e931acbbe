/* What would make a pre-training run fit. */
#include "pipeline/pipeline.h"

#include "common/flags.h"

#include <inttypes.h>

/* One size that is given sets the others to 1, so only those that differ from 1, or from what
 * the user gave, are named. */
static void add_layout_flags(fwplan_value *const *options, const layout *run, flag_line *flags)
{
    const struct {
        const char *name;
        const fwplan_value *option;
        uint64_t size;
    } sizes[] = {{"tp", options[TOPOLOGY_TP], run->sizes.tp},
                 {"pp", options[TOPOLOGY_PP], run->sizes.pp},
                 {"cp", options[TOPOLOGY_CP], run->sizes.cp},
                 {"ep", options[TOPOLOGY_EP], run->sizes.ep}};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++)
        if (sizes[i].size != (sizes[i].option->state == FWPLAN_GIVEN ? sizes[i].option->count : 1))
            add_count_flag(flags, sizes[i].name, sizes[i].size);
    reopen_flag(flags, "etp", options[TOPOLOGY_ETP]);
    reopen_flag(flags, "dp", options[TOPOLOGY_DP]);
    reopen_flag(flags, "vpp", options[VPP]);
    reopen_flag(flags, "first-stage-layers", options[FIRST_STAGE_LAYERS]);
    reopen_flag(flags, "last-stage-layers", options[LAST_STAGE_LAYERS]);
}

/* With `gpus` 0, on the fewest that fit. */
static bool offer_layout(const digest *sums, fwplan_value *const *options, uint64_t gpus,
                         fwplan_advisor *advisor)
{
    layout run = layout_asked(options);
    const uint64_t gpus_now = run.sizes.gpus;
    run.sizes.gpus = gpus;
    if (options[GLOBAL_BATCH]->state != FWPLAN_GIVEN)
        run.global_batch = 0;
    if (options[PADDED_VOCAB_SIZE]->state != FWPLAN_GIVEN)
        run.padded_vocabulary = 0;
    if (!choose_layout(sums, options[RECOMPUTE]->state != FWPLAN_GIVEN, &run))
        return false;
    flag_line flags = {0};
    if (run.sizes.gpus != gpus_now || options[TOPOLOGY_GPUS]->state != FWPLAN_GIVEN)
        add_count_flag(&flags, "gpus", run.sizes.gpus);
    if (has_given_sizes(options))
        add_layout_flags(options, &run, &flags);
    char cost[64];
    snprintf(cost, sizeof cost, "%" PRIu64 " GPUs", run.sizes.gpus);
    return advisor->offer(advisor, flags.text,
                          run.sizes.gpus == gpus_now ? "more communication" : cost);
}

void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor)
{
    const digest *sums = prepared;
    fwplan_value *const *options = frame->options;
    const layout run = layout_asked(options);
    const remedy remedies[] = {
        {!run.distributed_optimizer, "--distributed-optimizer on", "a little communication"},
        {!run.sequence_parallel, "--sequence-parallel on", "a little communication"},
        {run.attention == ATTENTION_EAGER, "--attention flash", "a fused kernel"},
        {run.micro_batch > 1, "--micro-batch 1", "some speed"},
        {run.recompute != RECOMPUTE_FULL, "--recompute full", "a third more compute"}};
    offer_remedies(advisor, remedies, sizeof remedies / sizeof remedies[0]);
    if (!has_given_sizes(options) || !offer_layout(sums, options, run.sizes.gpus, advisor))
        offer_layout(sums, options, 0, advisor);
    offer_shorter_sequences(advisor, run.seq_len);
}
