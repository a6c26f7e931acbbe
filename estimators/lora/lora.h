/* The memory of a transformers and PEFT fine-tuning step. */
#ifndef ESTIMATORS_LORA_H
#define ESTIMATORS_LORA_H

#include "lora/layer_map.h"
#include "lora/recipe.h"
#include "lora/support.h"
#include "lora/tape.h"
#include "lora/timing_constants.h"

/* setup.c: what `prepare` keeps. */
typedef struct allowances {
    double cached_share; /* of what a layer and the head take and give back */
    double zero3_cached; /* a multiple of its live parameters */
    double host_slack;   /* a share of what is offloaded */
    double host_process_gib;
    double peak_doubt;
    double untraced_step_doubt;
    double trainer_doubt;
    double zero3_doubt;
    double uneven_doubt;
} allowances;

extern const fwplan_constant_group allowance_constants;

typedef struct setup {
    scene common;
    allowances allowed; /* from constants/finetune.ini */
    time_constants timing;
    library_support support;
    layer_map map;
    layer_run runs[];
} setup;

fwplan_status prepare_setup(void *self, const fwplan_model *model, const fwplan_device *device,
                            void **prepared, fwplan_error *error);

/* Whether the host has memory besides the device's, to offload to. */
bool has_host_memory(const fwplan_device *device);

/* recipe.c */
recipe recipe_of(const setup *where, fwplan_value *const *options);

/* settle.c */
fwplan_status settle(const void *prepared, const fwplan_frame *frame, fwplan_error *error);

/* choose.c: the first that fits safely; else the last that is tight, or else the most frugal. */
void choose(const setup *where, fwplan_value *const *options);
bool asks_for_adapters(fwplan_value *const *options);
bool is_candidate(fwplan_value *const *asked, method candidate);
sharding sharding_for(const setup *where, fwplan_value *const *options, bool shards);

/* candidates.c */
bool candidates(const void *prepared, const fwplan_frame *frame, size_t option,
                fwplan_candidates *values);

/* targets.c */
bool has_all_linear(const char *targets);
bool is_spared(const char *spared_module, const fwplan_weight *weight);
bool is_expert_matrix(const fwplan_weight *weight);              /* in a stack of routed experts */
bool is_frozen(const recipe *plan, const fwplan_weight *weight); /* by --freeze-tower */
bool is_adapted(const recipe *plan, const fwplan_weight *weight);
bool is_saved(const recipe *plan, const fwplan_weight *weight);
fwplan_status check_saved_modules(const setup *where, const char *modules, fwplan_error *error);
fwplan_status check_targets(const setup *where, const char *targets, fwplan_error *error);

/* weight_sums.c: over one layer, all that is outside the layers, or the whole model. */
typedef struct weight_sums {
    uint64_t trainable;
    double parameters;
    double quantised;
    double bytes;          /* as stored, without scales */
    double gathered_bytes; /* the same, as a layer sees them */
    double trained_bytes;  /* as stored */
    double gradient_bytes; /* of those, as a layer makes them */
    double scale_bytes;
    double expert_bytes; /* of `bytes`, the routed experts' */
    double copied_bytes; /* of `bytes`, what cannot be mapped from the file as it is */
    double moment_bytes; /* of any optimizer but PyTorch's AdamW */

    /* Numbers in one tensor. */
    double largest;
    double largest_quantised;
    double largest_trained;
    double last_trained; /* the latest trained matrix */

    /* The most for one tensor: that loading converts it from, and that Adafactor or Muon needs. */
    double conversion_bytes;
    double update_bytes;
} weight_sums;

typedef struct model_sums {
    weight_sums all;
    weight_sums layer; /* the largest */
    weight_sums outside;
} model_sums;

model_sums sum_model(const fwplan_model *model, const recipe *plan);

/* buffers.c: gathered weights and gradients on their way out, at each point of a micro-batch. */
typedef struct buffers {
    double embedding_forward;
    double first_gather; /* for a moment, as are the other gathers and the reductions */
    double gather;
    double layer_forward;
    double head_forward;
    double root_gather; /* as the backward pass begins */
    double head_backward;
    double layer_backward;
    double layer_reduction;
    double embedding_backward;
    double root_reduction;
} buffers;

buffers buffers_of(const recipe *plan, const model_sums *sums, double gathered_weights,
                   bool reduces);

/* state.c: what does not depend on the batch, in bytes on one GPU. */
typedef struct state {
    uint64_t trainable_parameters;
    double weights;
    double reference; /* of those, the reference model's */
    double gradients;
    double optimizer;
    double optimizer_scratch;
    double gradient_buffers; /* for communication */
    double gathered_weights; /* while a layer runs backward */
    double partition;        /* the gradients that ZeRO-1 or ZeRO-2 steps this GPU's weights from */
    double whole_gradients;  /* where FSDP defers their reduction */
    buffers reducing;
    buffers deferring;
    double zero3_live_bytes; /* its limit on gathered weights; 0 without ZeRO-3 */
    double gradient_norm;    /* a copy of one gradient, to take its norm */
    double gradient_share;   /* of a layer's gradients, what stays after its backward pass */
    double passing_share;    /* and what stays only until the whole backward pass ends */
    double host;             /* offloaded by this GPU */
    double host_weights;     /* of that, the weights */
    double host_activations; /* and a micro-batch's activations */
    double paged;            /* and the moments that the driver pages in for the update */

    /* Of the whole model, as it is moved or read. */
    double all_weights;
    double all_gradients;
    double quantised_parameters;
} state;

state state_of(const fwplan_model *model, const recipe *plan, const model_sums *sums);

/* loading.c: the fullest moment before the first step, in bytes for one GPU. */
typedef struct loading {
    uint64_t weights;
    uint64_t temporaries; /* with the allocator's slack */
    uint64_t required;    /* these two and the runtime */
    double host;
} loading;

loading loading_of(const setup *where, const recipe *plan, const model_sums *sums,
                   const state *held);

/* step.c */
typedef struct step {
    const setup *where;
    recipe plan;
    state held;
    loading load;
    bool adapts_embedding;
    bool adapts_head;
    uint32_t adapted[TOWER_KIND + 1][BLOCKS]; /* a bit for each part */
} step;

/* What is alive at the fullest moment. */
typedef struct peak {
    const char *phase;
    uint64_t weights;
    uint64_t optimizer;
    uint64_t of[TERMS];
    uint64_t total;
    uint64_t reserved;
    double batch_slack; /* the part of the slack that the batch's tensors leave */
    uint64_t runtime;
    uint64_t smaller_batches; /* what a smaller or shorter micro-batch would need besides */
    uint64_t required;        /* FWPLAN_OVERFLOW if a tape was too short */
    double offloaded;         /* activations, on the host */
    bool has_overrun;
} peak;

void mark_adapted(step *run, size_t kind);
step step_of(const setup *where, const recipe *plan);

/* The same in two parts. The second is costly, and can only leave less room. */
step untraced_step_of(const setup *where, const recipe *plan);
void count_offloaded_activations(step *run);
peak peak_of(const step *run, uint64_t micro_batch, uint64_t seq_len);

/* What no batch gets below, found without a trace. */
uint64_t least_required(const step *run);

/* Of the host's memory, what the GPUs of one node need if each needs `bytes`. */
uint64_t node_bytes(const step *run, double bytes);

/* Of a node too: the allocator's waste if each GPU has `offloaded` bytes, and the processes. */
uint64_t host_slack_bytes(const step *run, double offloaded);
uint64_t host_process_bytes(const step *run);

/* All that a node needs, in the fuller of the two phases. */
uint64_t most_host_bytes(const step *run);

/* The device's bytes that are left to a step, and to loading. They differ from the device's own
 * where it shares the host's memory. */
uint64_t room_for_step(const step *run);
bool loads(const step *run);

/* On the device, in the fuller of the two phases. */
uint64_t required_with_loading(const step *run, uint64_t step_required);

/* With a micro-batch's `activations` on the host. True if its memory is not judged. */
bool fits_host(const step *run, double activations);

/* doubt.c: whether steps of this kind were compared with traces; others are a rule of thumb. */
bool is_traced(const step *run);

/* The peak's mean error against such traces; 0 where the figure's own holds. */
double traced_error(const step *run);

/* How far a real run may be from the peak or what is reserved, from the step's need, and from that
 * of the fuller phase. */
uint64_t tensor_doubt(const step *run, const peak *alive);
uint64_t step_doubt(const step *run, const peak *alive);
uint64_t plan_doubt(const step *run, const peak *alive);

/* limits.c: each with the other as it is, and 0 if nothing fits. `required` is that of the step. */
uint64_t largest_micro_batch(const step *run, uint64_t required);
uint64_t longest_sequence(const step *run, uint64_t required);

/* The largest that is not tight. */
uint64_t largest_safe_micro_batch(const step *run);

/* trace.c */
typedef struct batch_peaks {
    ledger forward;
    ledger backward;
    double offloaded_bytes;
    double working_bytes; /* what the fullest layer and the head take and give back */
    bool has_overrun;     /* a tape was too short, so the peaks mean nothing */
} batch_peaks;

batch_peaks trace_model(const step *run, uint64_t batch, uint64_t length);

/* mixer.c: whether sdpa has no fused kernel for this mixer, unless it is given a mask. */
bool may_build_scores(const recipe *plan, const fwplan_mixer *mixer);

/* rule_of_thumb.c */
uint64_t rule_of_thumb_batch(const scene *where, fwplan_value *const *options);

/* warnings.c */
void warn_of_options(const setup *where, const recipe *plan, fwplan_value *const *options,
                     fwplan_explainer *explainer);

/* explain.c */
void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer);

/* rules.c. A refusal's `option` is null if there is none. */
typedef struct refusal {
    const char *option;
    const char *reason; /* a predicate */
    const char *hint;   /* or null */
} refusal;

attention usual_attention(const library_support *support);
bool has_chunked_loss(const library_support *support);

/* A kernel or a library that the family or the device lacks. There is no such plan. */
refusal missing_support(const setup *where, const recipe *plan);

/* A plan that can be sized, since another trainer or another copy of the weights would run it, but
 * that is not emitted. The last includes the first two. */
refusal placement_refusal(const setup *where, const recipe *plan);
refusal checkpoint_refusal(const setup *where, const recipe *plan);
refusal trainer_refusal(const setup *where, const recipe *plan);

/* The class of transformers that loads the model, or null. */
const char *auto_class(const setup *where);

/* advise.c */
void advise(const void *prepared, const fwplan_frame *frame, fwplan_advisor *advisor);

#endif
