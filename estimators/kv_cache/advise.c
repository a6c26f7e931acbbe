/* What would make a deployment fit. */
#include "kv_cache/kv_cache.h"

#include "common/flags.h"

#include <inttypes.h>

enum {
    MOST_GPUS = 1024,
    SHORTEST_USEFUL_CONTEXT = 256
};

static void offer_less_work(const deployment *served, fwplan_advisor *advisor)
{
    flag_line fewer = {0}, shorter = {0};
    const uint64_t sequences = most_sequences(served);
    const uint64_t context =
        longest_context(served) / SHORTEST_USEFUL_CONTEXT * SHORTEST_USEFUL_CONTEXT;
    add_count_flag(&fewer, "concurrency", sequences);
    add_count_flag(&shorter, "context", context);
    if (sequences)
        advisor->offer(advisor, fewer.text, "fewer sequences at once");
    if (context)
        advisor->offer(advisor, shorter.text, "a shorter context");
}

static void offer_more_gpus(const deployment *served, fwplan_value *const *options,
                            fwplan_advisor *advisor)
{
    deployment larger = *served;
    for (larger.gpus = 2; larger.gpus <= MOST_GPUS; larger.gpus *= 2) {
        larger.tp = larger.pp = 0;
        if (larger.gpus < served->gpus || !choose_parallelism(&larger))
            continue;
        flag_line flags = {0};
        add_count_flag(&flags, "gpus", larger.gpus);
        if (options[TP]->state == FWPLAN_GIVEN && larger.tp != served->tp)
            add_count_flag(&flags, "tp", larger.tp);
        if (options[PP]->state == FWPLAN_GIVEN && larger.pp != served->pp)
            add_count_flag(&flags, "pp", larger.pp);
        char cost[64];
        snprintf(cost, sizeof cost, "%" PRIu64 " GPUs", larger.gpus);
        advisor->offer(advisor, flags.text,
                       larger.gpus == served->gpus ? "more communication" : cost);
        return;
    }
}

void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor)
{
    const deployment served = deployment_of(prepared, frame->options);
    const bool has_fp8 = served.where->device->dtypes & FWPLAN_FP8;
    const double bits = matrix_bits(&served);
    const remedy remedies[] = {
        {served.utilization < 1, "--memory-utilization 1", "the memory that was held back"},
        {served.kv_dtype < KV_FP8, "--kv-dtype fp8", "a little accuracy"},
        {bits > 9, has_fp8 ? "--weights-dtype fp8" : "--weights-dtype int8", "a little accuracy"},
        {bits > 5, "--weights-dtype int4", "some accuracy"}};
    offer_remedies(advisor, remedies, sizeof remedies / sizeof remedies[0]);
    offer_less_work(&served, advisor);
    offer_more_gpus(&served, frame->options, advisor);
}
