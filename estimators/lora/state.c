/* Weights, gradients and optimizer state: sums over the weight table. */
#include "lora/lora.h"

#include <math.h>

/* bitsandbytes' NF4 with double quantisation: half a byte, a one-byte scale for each 64 weights,
 * and an fp32 scale for each 256 of those. Origin: QLoRA (arXiv 2305.14314), section 3. */
static const double nf4_bytes = 0.5 + (1 + 4.0 / 256) / 64;

/* bitsandbytes' 8-bit moments have an fp32 scale for each 256. */
static const double moment_8bit_bytes = 1 + 4.0 / 256;

/* transformers replaces Linear modules and skips the head. */
static bool is_quantised(const recipe *plan, const fwplan_weight *weight)
{
    return plan->quantization != QUANTIZATION_NONE && weight->flags & FWPLAN_WEIGHT_LINEAR &&
           weight->role != FWPLAN_ROLE_HEAD;
}

static double stored_bytes(const recipe *plan, const fwplan_weight *weight)
{
    const double parameters = (double)fwplan_weight_parameters(weight);
    if (!is_quantised(plan, weight))
        return parameters * plan->weight_bytes;
    if (plan->quantization == QUANTIZATION_4BIT)
        return parameters * nf4_bytes;
    return parameters + FP32_BYTES * (double)weight->rows;
}

/* One layer, or all that is outside the layers. */
typedef struct unit {
    uint64_t trainable;
    double bytes;
    double factored_moments; /* Adafactor's: one for each row and each column */
    double largest_trained;  /* numbers in one tensor */
    double largest_quantised;
    double cast_bytes;
} unit;

static unit unit_of(const recipe *plan, const fwplan_weight *const *weights)
{
    unit sum = {0};
    for (; *weights; weights++) {
        const fwplan_weight *weight = *weights;
        const double elements = (double)fwplan_weight_elements(weight);
        const double sides = (double)(weight->rows + weight->columns) * (double)weight->copies;
        sum.bytes += stored_bytes(plan, weight);
        if (plan->is_full) {
            sum.trainable += fwplan_weight_parameters(weight);
            sum.factored_moments += sides;
            sum.largest_trained = fmax(sum.largest_trained, elements);
        } else if (is_adapted(plan, weight)) {
            /* PEFT keeps A (rank x inputs) and B (outputs x rank) in fp32. */
            const uint64_t adapter =
                fwplan_mul(plan->rank * weight->copies, weight->rows + weight->columns);
            sum.trainable = fwplan_add(sum.trainable, adapter);
            sum.bytes += FP32_BYTES * (double)adapter;
            sum.cast_bytes += plan->has_autocast ? plan->compute_bytes * (double)adapter : 0;
            sum.factored_moments += sides + 2 * (double)plan->rank;
            sum.largest_trained = fmax(sum.largest_trained, (double)adapter);
        }
        if (is_quantised(plan, weight))
            sum.largest_quantised = fmax(sum.largest_quantised, elements);
        else if (plan->weight_bytes > plan->compute_bytes &&
                 (fwplan_weight_is_matrix(weight) || weight->role == FWPLAN_ROLE_HEAD))
            sum.cast_bytes += plan->compute_bytes * elements;
    }
    return sum;
}

static bool is_deepspeed(const recipe *plan)
{
    return plan->sharding >= SHARDING_ZERO1 && plan->sharding <= SHARDING_ZERO3;
}

/* PyTorch's moments have their parameter's type. DeepSpeed's are fp32, beside a master copy. */
static void count_optimizer(const recipe *plan, const unit *all, double trained_bytes, state *held)
{
    const double trainable = (double)all->trainable;
    const double moment_bytes = is_deepspeed(plan) ? FP32_BYTES : trained_bytes;
    if (is_deepspeed(plan) && trained_bytes < FP32_BYTES)
        held->optimizer = FP32_BYTES * trainable;
    if (plan->optimizer == OPTIMIZER_ADAMW || plan->optimizer == OPTIMIZER_ADAMW_FOREACH)
        held->optimizer += 2 * moment_bytes * trainable;
    if (plan->optimizer == OPTIMIZER_ADAMW_8BIT)
        held->optimizer += 2 * moment_8bit_bytes * trainable;
    if (plan->optimizer == OPTIMIZER_ADAFACTOR) {
        /* It works on fp32 copies of one parameter, its gradient and the update. */
        held->optimizer += FP32_BYTES * all->factored_moments;
        held->optimizer_scratch = 3 * FP32_BYTES * all->largest_trained;
    }

    /* The foreach kernels take the square roots of all second moments at once. */
    if (plan->optimizer == OPTIMIZER_ADAMW_FOREACH)
        held->optimizer_scratch = moment_bytes * trainable;
}

static void shard(const recipe *plan, double largest_unit, double outside, state *held)
{
    const double gpus = (double)plan->gpus;
    if (plan->gpus == 1)
        return;
    if (plan->sharding == SHARDING_NONE) {
        held->gradient_buckets = held->gradients;
        return;
    }
    held->optimizer /= gpus;
    held->optimizer_scratch /= plan->optimizer == OPTIMIZER_ADAMW_FOREACH ? gpus : 1;
    held->gradients /= plan->sharding >= SHARDING_ZERO2 ? gpus : 1;
    if (plan->sharding >= SHARDING_ZERO3) {
        /* The root module, the layer at work and the one being fetched; and a layer's gradients. */
        held->weights /= gpus;
        held->gathered_weights += outside + (plan->is_full ? 3 : 2) * largest_unit;
    }
}

state state_of(const fwplan_model *model, const recipe *plan)
{
    const unit outside = unit_of(plan, model->weights);
    unit all = outside;
    double largest_layer = 0, largest_casts = 0;
    for (const fwplan_group *const *group = model->groups; *group; group++) {
        const unit layer = unit_of(plan, (*group)->weights);
        const double layers = (double)(*group)->layers;
        all.trainable = fwplan_add(all.trainable, fwplan_mul((*group)->layers, layer.trainable));
        all.bytes += layers * layer.bytes;
        all.factored_moments += layers * layer.factored_moments;
        all.cast_bytes += layers * layer.cast_bytes;
        all.largest_trained = fmax(all.largest_trained, layer.largest_trained);
        all.largest_quantised = fmax(all.largest_quantised, layer.largest_quantised);
        largest_layer = fmax(largest_layer, layer.bytes);
        largest_casts = fmax(largest_casts, layer.cast_bytes);
    }

    const double trained_bytes = plan->is_full ? plan->weight_bytes : FP32_BYTES;
    const double table_bytes =
        plan->is_full ? trained_bytes * (double)model->vocabulary * (double)model->hidden : 0;
    state held = {.trainable_parameters = all.trainable,
                  .weights = all.bytes,
                  .gradients = trained_bytes * (double)all.trainable,
                  .head_gradient = table_bytes,
                  .gathered_weights = plan->compute_bytes * all.largest_quantised,
                  .cast_weights =
                      plan->checkpointing ? outside.cast_bytes + largest_casts : all.cast_bytes};

    /* Autocast caches the copy of each trained weight until the forward pass ends. */
    held.cached_casts = plan->is_full ? all.cast_bytes : held.cast_weights;
    for (const fwplan_weight *const *weight = model->weights; *weight; weight++)
        held.tied_gradient += (*weight)->flags & FWPLAN_WEIGHT_TIED ? table_bytes : 0;
    count_optimizer(plan, &all, trained_bytes, &held);
    shard(plan, largest_layer, outside.bytes, &held);
    return held;
}
