/* What one deployment holds on each GPU, and the most that it could. */
#include "kv_cache/kv_cache.h"

#include "common/arithmetic.h"
#include "common/survey.h"

/* As a rule of thumb, a step reads this much of a prompt and samples this many sequences. */
enum {
    PREFILL_CHUNK_TOKENS = 2048,
    SAMPLED_SEQUENCES = 256,
    ACTIVATION_BYTES = 2,
    LOGIT_BYTES = 4
};

static const uint64_t kv_bytes[] = {
    [KV_BF16] = 2, [KV_FP16] = 2, [KV_FP32] = 4, [KV_FP8] = 1, [KV_INT8] = 1};

/* The scales: int4 has an fp16 one for each 128 weights, AWQ and GPTQ a 4-bit zero point too;
 * MXFP4 has a byte for each 32, and NVFP4 a byte for each 16. Those of 8-bit types are too few
 * to count. */
static const double weight_bits[] = {[WEIGHTS_FP32] = 32,
                                     [WEIGHTS_BF16] = 16,
                                     [WEIGHTS_FP16] = 16,
                                     [WEIGHTS_FP8] = 8,
                                     [WEIGHTS_INT8] = 8,
                                     [WEIGHTS_INT4] = 4 + 16.0 / 128,
                                     [WEIGHTS_AWQ] = 4 + 20.0 / 128,
                                     [WEIGHTS_GPTQ] = 4 + 20.0 / 128,
                                     [WEIGHTS_MXFP4] = 4 + 8.0 / 32,
                                     [WEIGHTS_NVFP4] = 4 + 8.0 / 16};

/* Quantisation leaves embeddings, norms and routers in 16 bits. */
static double bits_of(const deployment *served, const fwplan_weight *weight)
{
    if (served->weights_dtype == WEIGHTS_STORED)
        return weight->stored_bits;
    const double bits = weight_bits[served->weights_dtype];
    return bits < 16 && !fwplan_weight_is_matrix(weight) ? 16 : bits;
}

double matrix_bits(const deployment *served)
{
    for (const fwplan_weight *const *weight = served->where->model->groups[0]->weights; *weight;
         weight++)
        if (fwplan_weight_is_matrix(*weight))
            return bits_of(served, *weight);
    return 16;
}

/* A KV head is never cut, so past one a GPU they are replicated. */
static uint64_t kv_heads_per_gpu(const deployment *served, const fwplan_mixer *mixer)
{
    return fwplan_div_up(mixer->kv_heads, served->tp);
}

static uint64_t bytes_per_gpu(const deployment *served, const fwplan_weight *weight,
                              const fwplan_mixer *mixer)
{
    double share = 1;
    if (weight->shard == FWPLAN_SHARD_KV_HEADS && mixer && mixer->kv_heads)
        share = (double)kv_heads_per_gpu(served, mixer) / (double)mixer->kv_heads;
    else if (weight->shard == FWPLAN_SHARD_ROWS || weight->shard == FWPLAN_SHARD_COLUMNS)
        share = 1 / (double)served->tp;
    return fwplan_whole(share * (double)fwplan_weight_elements(weight) * bits_of(served, weight) /
                        BITS_PER_BYTE);
}

/* One layer's cache for one sequence. Origin: the key and value tensors in transformers'
 * cache_utils.py, each [kv_heads, tokens, head_size]. MLA's latent serves every head, so each
 * GPU keeps all of it. */
static uint64_t cache_per_gpu(const deployment *served, const fwplan_mixer *mixer)
{
    if (!mixer->cached_values)
        return 0;
    const uint64_t entries = mixer->compression ? served->context / mixer->compression : 0;
    const uint64_t tokens =
        mixer->window ? fwplan_min(mixer->window, served->context) : served->context;
    const uint64_t values =
        mixer->kind == FWPLAN_MIXER_MLA
            ? mixer->cached_values
            : mixer->cached_values / mixer->kv_heads * kv_heads_per_gpu(served, mixer);
    return fwplan_mul(
        fwplan_add(fwplan_mul(tokens, values), fwplan_mul(entries, mixer->compressed_values)),
        kv_bytes[served->kv_dtype]);
}

/* Of the encoder's output. That of a tower is not counted, as a text has no image. */
static uint64_t cross_cache_per_gpu(const deployment *served, const fwplan_mixer *cross)
{
    if (!cross || !has_stack(served->where->model, FWPLAN_STACK_ENCODER))
        return 0;
    deployment source = *served;
    source.context = cross->window ? cross->window : served->context;
    return cache_per_gpu(&source, cross);
}

typedef struct stage {
    uint64_t weights;
    uint64_t sequence_cache;
    uint64_t sequence_state;
    uint64_t widest; /* numbers that a token has in one matrix's output */
} stage;

static void add_layers(const deployment *served, const fwplan_group *group, uint64_t layers,
                       stage *to)
{
    for (const fwplan_weight *const *each = group->weights; *each; each++) {
        to->weights =
            fwplan_add(to->weights, fwplan_mul(layers, bytes_per_gpu(served, *each, group->mixer)));
        to->widest = fwplan_max(to->widest, fwplan_mul((*each)->rows, (*each)->uses));
    }
    const uint64_t cache = fwplan_add(cache_per_gpu(served, group->mixer),
                                      cross_cache_per_gpu(served, group->cross_attention));
    const uint64_t state = ACTIVATION_BYTES * fwplan_div_up(group->mixer->state_values, served->tp);
    to->sequence_cache = fwplan_add(to->sequence_cache, fwplan_mul(layers, cache));
    to->sequence_state = fwplan_add(to->sequence_state, fwplan_mul(layers, state));
}

static stage stage_of(const deployment *served, uint64_t index)
{
    const fwplan_model *model = served->where->model;
    const bool is_first = index == 0, is_last = index + 1 == served->pp;
    const uint64_t end = model->layers * (index + 1) / served->pp;
    stage held = {0};
    for (uint64_t layer = model->layers * index / served->pp, alike; layer < end; layer += alike) {
        const fwplan_group *group = model->group_of_layer[layer];
        for (alike = 1; layer + alike < end && model->group_of_layer[layer + alike] == group;)
            alike++;
        add_layers(served, group, alike, &held);
    }
    for (const fwplan_group *const *group = model->groups; is_first && *group; group++)
        if ((*group)->stack != FWPLAN_STACK_MAIN)
            add_layers(served, *group, (*group)->layers, &held);
    for (const fwplan_weight *const *each = model->weights; *each; each++) {
        const bool is_input =
            (*each)->block == FWPLAN_BLOCK_INPUT || (*each)->stack != FWPLAN_STACK_MAIN;
        const bool is_here = is_input ? is_first : is_last;
        if (is_here && !((*each)->flags & FWPLAN_WEIGHT_TIED && is_first))
            held.weights = fwplan_add(held.weights, bytes_per_gpu(served, *each, NULL));
    }
    return held;
}

/* The gate, the up projection and their product, beside the stream and its norm; and the logits
 * of one token for each sampled sequence. */
static uint64_t workspace_of(const deployment *served, const stage *held)
{
    const fwplan_model *model = served->where->model;
    const double values = 3 * (double)held->widest / (double)served->tp + 2 * (double)model->hidden;
    const double logits = SAMPLED_SEQUENCES * (double)model->vocabulary;
    return fwplan_whole(PREFILL_CHUNK_TOKENS * ACTIVATION_BYTES * values + LOGIT_BYTES * logits);
}

static uint64_t copies_of(const deployment *served)
{
    return fwplan_div_up(served->gpus, served->tp * served->pp);
}

footprint footprint_of(const deployment *served)
{
    const scene *where = served->where;
    const uint64_t sequences = fwplan_div_up(served->concurrency, copies_of(served));
    footprint fullest = {
        .runtime = overhead_bytes(&where->costs, served->tp * served->pp),
        .held_back = fwplan_whole((1 - served->utilization) * (double)where->device->memory_bytes)};
    for (uint64_t index = 0; index < served->pp; index++) {
        const stage held = stage_of(served, index);
        const uint64_t cache =
            fwplan_mul(fwplan_add(held.sequence_cache, held.sequence_state), sequences);
        const uint64_t workspace = workspace_of(served, &held);
        const uint64_t required = fwplan_add(fwplan_add(fwplan_add(held.weights, cache), workspace),
                                             fwplan_add(fullest.runtime, fullest.held_back));
        if (required > fullest.required) {
            fullest.weights = held.weights;
            fullest.cache = cache;
            fullest.workspace = workspace;
            fullest.required = required;
        }
        fullest.all_weights = fwplan_add(fullest.all_weights, fwplan_mul(held.weights, served->tp));
        fullest.sequence_state =
            fwplan_add(fullest.sequence_state, fwplan_mul(held.sequence_state, served->tp));
        fullest.sequence_cache =
            fwplan_add(fullest.sequence_cache, fwplan_mul(held.sequence_cache, served->tp));
    }
    return fullest;
}

bool fits(const deployment *served)
{
    return footprint_of(served).required <= served->where->device->available_bytes;
}

static bool fits_sequences(const void *context, uint64_t sequences)
{
    deployment trial = *(const deployment *)context;
    trial.concurrency = sequences;
    return fits(&trial);
}

static bool fits_context(const void *context, uint64_t tokens)
{
    deployment trial = *(const deployment *)context;
    trial.context = tokens;
    return fits(&trial);
}

uint64_t most_sequences(const deployment *served)
{
    return largest_that_holds(fits_sequences, served, (uint64_t)MOST_CONCURRENCY);
}

uint64_t longest_context(const deployment *served)
{
    return largest_that_holds(
        fits_context, served,
        length_within_limit(served->where->model, (uint64_t)LONGEST_SEQUENCE));
}

/* The room that the weights leave, in tokens that every layer keeps. */
uint64_t capacity_tokens(const deployment *served)
{
    deployment one_token = *served;
    one_token.context = 1;
    const footprint whole = footprint_of(served);
    const uint64_t available = served->where->device->available_bytes;
    uint64_t least = FWPLAN_OVERFLOW;
    for (uint64_t index = 0; index < served->pp; index++) {
        const stage held = stage_of(&one_token, index);
        const uint64_t taken = fwplan_add(fwplan_add(held.weights, workspace_of(served, &held)),
                                          fwplan_add(whole.runtime, whole.held_back));
        least = fwplan_min(least, (available - fwplan_min(available, taken)) /
                                      fwplan_max(held.sequence_cache, 1));
    }
    return fwplan_mul(least, copies_of(served));
}
