/* One layer's share of a micro-batch on one GPU: its kernels, then its collectives. */
#include "step_time/step_time.h"

#include <math.h>

enum {
    TILE_ROWS = 128,    /* tokens that one thread block takes, in cuBLAS and in flash attention */
    TILE_COLUMNS = 256, /* outputs that it takes */
    SCAN_FLOPS = 6      /* a token decays, updates and reads each number of a recurrent state */
};

/* Flash attention computes the scores again: five multiplies back for two forward (Dao 2023,
 * arXiv 2307.08691). */
#define FLASH_PASSES 3.5

/* Seconds of the forward pass. */
typedef struct forward {
    double projections, latent, mlp, experts;
    double attention;
    double norms, mixer_values, mlp_values, expert_values, permutation;
} forward;

static double memory_seconds(const pass *each, double values)
{
    return values * each->value_bytes * each->sums->hardware.seconds_per_byte;
}

/* The mean of the three multiplies that each matrix takes part in, with `rows` tokens spread over
 * `copies` of it. Shape counts in two ways: small operands are read for few FLOPs, and the last
 * wave of tiles leaves part of the GPU idle for as long as the multiply is deep. */
static double multiply_seconds(const pass *each, const matrices *by, double rows, double copies,
                               double share, double seconds_per_flop)
{
    const generation_constants *known = &each->sums->hardware.generation;
    const double weights = by->weights * share, edges = by->whole_edges + by->split_edges * share;
    const double depth = (edges + by->count * rows / copies) * (1.0 / PASSES);
    const double idle = known->idle_tiles * (TILE_ROWS * TILE_COLUMNS) * depth;

    /* One of the three also reads and writes the gradient that it adds to. */
    const double gradients = copies * weights * each->gradient_bytes * (2.0 / PASSES);
    const double bytes = (rows * edges + copies * weights) * each->value_bytes + gradients;
    return 2 * (rows * weights + idle) * seconds_per_flop +
           known->operand_exposure * bytes * each->sums->hardware.seconds_per_byte;
}

static double dense_seconds(const pass *each, const matrices *by)
{
    if (by->count == 0)
        return 0;
    return multiply_seconds(each, by, each->tokens, 1, each->per_tp, each->seconds_per_flop);
}

/* Activations, rotary embeddings and reshapes; in fp8, also casting the inputs and gradients. */
static double values_between(const pass *each, const matrices *by, double rows, double share)
{
    const double inner = by->split_edges * share;
    double values = inner * each->framework->inner_passes;
    if (each->run->precision == PRECISION_FP8)
        values += (inner + by->whole_edges * each->stream_share) *
                  each->sums->hardware.generation.cast_passes;
    return memory_seconds(each, rows * values);
}

/* The mean number of keys that a query sees. */
static double keys_seen(const fwplan_mixer *mixer, double seq_len)
{
    const double window = mixer->window ? least((double)mixer->window, seq_len) : seq_len;
    if (mixer->flags & FWPLAN_MIXER_BIDIRECTIONAL)
        return window;
    if (window == seq_len || mixer->flags & FWPLAN_MIXER_CHUNKED)
        return window / 2;
    return window - window * window / (2 * seq_len);
}

static double flops_per_score(const fwplan_mixer *mixer)
{
    return 2 * (double)(mixer->head_size + mixer->value_size);
}

static double attention_seconds(const pass *each, const fwplan_mixer *mixer)
{
    const generation_constants *known = &each->sums->hardware.generation;
    const double seq_len = (double)each->run->seq_len, tokens = each->tokens * each->per_tp;
    const double queries = tokens * (double)mixer->heads;
    if (attends(mixer) && each->run->attention == ATTENTION_EAGER)
        return queries * seq_len *
               (flops_per_score(mixer) * each->wide_seconds_per_flop +
                memory_seconds(each, known->score_passes));

    /* A tile on the diagonal is computed whole. */
    const double flops = attends(mixer) ? (queries + known->idle_tiles * TILE_ROWS) *
                                              (keys_seen(mixer, seq_len) + TILE_ROWS / 2.0) *
                                              flops_per_score(mixer)
                                        : tokens * SCAN_FLOPS * (double)mixer->state_values;
    return flops * each->wide_seconds_per_flop *
           each->sums->hardware.attention_slowdown[each->run->framework];
}

/* The load is balanced, and each expert's last tile is half empty. */
static void time_experts(const pass *each, const layer_kind *kind, forward *to)
{
    const double etp = (double)each->run->sizes.etp, per_etp = 1 / etp;
    const double held = kind->experts / (double)each->run->sizes.ep;
    const double rows = each->tokens * each->per_tp * etp * kind->experts_per_token;
    to->experts = multiply_seconds(each, &kind->expert, rows + held * (TILE_ROWS / 2.0), held,
                                   per_etp, each->seconds_per_flop);
    to->expert_values = values_between(each, &kind->expert, rows, per_etp);
    to->permutation = memory_seconds(each, rows * each->sums->hidden *
                                               each->sums->hardware.generation.dispatch_passes);
}

static forward time_forward(const pass *each, const layer_kind *kind)
{
    const double tokens = each->tokens;
    forward time = {.projections = dense_seconds(each, &kind->projections),
                    .latent = dense_seconds(each, &kind->latent),
                    .mlp = dense_seconds(each, &kind->mlp),
                    .attention = attention_seconds(each, kind->mixer),
                    .norms =
                        memory_seconds(each, tokens * kind->normed_values * each->stream_share *
                                                 each->framework->stream_passes),
                    .mixer_values = values_between(each, &kind->projections, tokens, each->per_tp),
                    .mlp_values = values_between(each, &kind->mlp, tokens, each->per_tp)};
    if (kind->latent.count > 0)
        time.mixer_values += values_between(each, &kind->latent, tokens, each->per_tp);
    if (kind->experts > 0)
        time_experts(each, kind, &time);
    return time;
}

static double selected_seconds(uint32_t modules, const layer_kind *kind, const forward *time)
{
    double seconds = 0;
    if (modules & MODULE_CORE_ATTN)
        seconds += time->attention;
    if (modules & MODULE_LAYERNORM)
        seconds += time->norms;
    if (modules & MODULE_MLA_UP_PROJ)
        seconds += time->latent;
    if (modules & modules_of_mlp(kind))
        seconds += time->mlp + time->mlp_values;
    if (modules & (MODULE_MOE | MODULE_MOE_ACT))
        seconds += time->expert_values;
    if (modules & MODULE_MOE)
        seconds += time->experts + time->permutation;
    return seconds;
}

/* The host launches kernels ahead of the GPU, which waits wherever they are short. So the two times
 * combine as neither their sum nor the larger, but in quadrature. */
static double launch_seconds(const pass *each, const layer_kind *kind, double busy)
{
    const framework_constants *known = each->framework;
    double host_us = known->layer_launch_us * kind->blocks / 2 * (PASSES + each->recomputed_share);
    if (kind->experts > 0)
        host_us += known->routing_launch_us * (PASSES + repeats(each, MODULE_MOE));
    const double host = host_us * (1e-6 / PASSES);
    return sqrt(busy * busy + host * host) - busy;
}

/* FSDP copies and casts a layer's weights and gradients on their way to and from its buffers. */
static double weight_seconds(const pass *each, const layer_kind *kind)
{
    const double passes = each->framework->weight_passes;
    if (passes == 0)
        return 0;
    const topology *sizes = &each->run->sizes;
    const double experts = kind->experts * kind->expert.weights / (double)(sizes->ep * sizes->etp);
    return memory_seconds(each, passes * (dense_weights(kind) * each->per_tp + experts));
}

void time_layer(const pass *each, const layer_kind *kind, timing *to)
{
    const layout *run = each->run;
    const forward once = time_forward(each, kind);
    const double dense = once.projections + once.latent + once.mlp, matmul = dense + once.experts;
    const double memory =
        once.norms + once.mixer_values + once.mlp_values + once.expert_values + once.permutation;
    *to = (timing){0};
    double *seconds = to->seconds;
    seconds[PART_MATMUL] = PASSES * matmul;
    seconds[PART_ATTENTION] =
        once.attention * (run->attention == ATTENTION_EAGER ? PASSES : FLASH_PASSES);
    seconds[PART_MEMORY] = PASSES * (memory + weight_seconds(each, kind));
    seconds[PART_RECOMPUTE] = run->recompute_modules
                                  ? selected_seconds(run->recompute_modules, kind, &once)
                                  : each->recomputed_share * (matmul + once.attention + memory);
    const double compute = seconds[PART_MATMUL] + seconds[PART_ATTENTION] + seconds[PART_MEMORY] +
                           seconds[PART_RECOMPUTE];
    if (run->sizes.tp > 1)
        seconds[PART_TP] = tp_seconds(each, kind, PASSES * dense);
    if (run->sizes.cp > 1 && kind->mixer->kind != FWPLAN_MIXER_NONE)
        seconds[PART_CP] = cp_seconds(each, kind->mixer, seconds[PART_ATTENTION]);
    if (kind->experts > 0)
        seconds[PART_EP] = ep_seconds(each, kind, compute);
    const double own = compute + seconds[PART_TP] + seconds[PART_CP] + seconds[PART_EP];
    seconds[PART_DP] =
        fsdp_seconds(each, dense_weights(kind), kind->experts * kind->expert.weights, own);
    seconds[PART_LAUNCH] = launch_seconds(each, kind, own + seconds[PART_DP]);
    to->total = own + seconds[PART_DP] + seconds[PART_LAUNCH];
}

/* What stands outside the layers reduces over TP once, which nothing hides. */
static void time_outer(const pass *each, double matmul, double values, double weights, timing *to)
{
    *to = (timing){0};
    double *seconds = to->seconds;
    seconds[PART_MATMUL] = PASSES * matmul;
    seconds[PART_MEMORY] = PASSES * memory_seconds(each, each->tokens * values);
    seconds[PART_TP] = 2 * seconds_on(each->tp, stream_bytes(each));
    const double own = seconds[PART_MATMUL] + seconds[PART_MEMORY] + seconds[PART_TP];
    seconds[PART_DP] = weights > 0 ? fsdp_seconds(each, weights, 0, own) : 0;
    to->total = own + seconds[PART_DP];
}

void time_embedding(const pass *each, timing *to)
{
    const double hidden = each->sums->hidden;
    time_outer(each, 0, 2 * hidden, hidden * (double)each->run->padded_vocabulary, to);
}

/* The head stays out of fp8. */
void time_head(const pass *each, timing *to)
{
    const double hidden = each->sums->hidden, vocabulary = (double)each->run->padded_vocabulary;
    const matrices head = {1, hidden * vocabulary, hidden, vocabulary};
    const bool is_gathered = each->sums->is_tied && each->run->sizes.pp == 1;
    time_outer(
        each,
        multiply_seconds(each, &head, each->tokens, 1, each->per_tp, each->wide_seconds_per_flop),
        vocabulary * each->per_tp * each->framework->logit_passes, is_gathered ? 0 : head.weights,
        to);
}

/* It joins the stream and the next token's embedding. */
void time_mtp_projection(const pass *each, timing *to)
{
    const double hidden = each->sums->hidden;
    const matrices join = {1, 2 * hidden * hidden, 2 * hidden, hidden};
    time_outer(each, dense_seconds(each, &join),
               2 * hidden * each->stream_share * each->framework->stream_passes, join.weights, to);
}

double layer_flops_per_token(const layer_kind *kind, double seq_len)
{
    const fwplan_mixer *mixer = kind->mixer;
    const double weights = dense_weights(kind) + kind->experts_per_token * kind->expert.weights;
    const double mixing =
        attends(mixer) ? (double)mixer->heads * keys_seen(mixer, seq_len) * flops_per_score(mixer)
                       : SCAN_FLOPS * (double)mixer->state_values;
    return PASSES * (2 * weights + mixing);
}
