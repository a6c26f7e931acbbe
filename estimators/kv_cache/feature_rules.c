/* What an engine would refuse of a step's limits, speculation and adapters. */
#include "kv_cache/kv_cache.h"

#include <inttypes.h>

static fwplan_status refuse_with_hint(fwplan_error *error, const char *option, const char *why,
                                      const char *hint)
{
    fwplan_refuse(error, option, "%s", why);
    fwplan_hint(error, "%s", hint);
    return FWPLAN_BAD_INPUT;
}

/* verify_max_model_len in vLLM's config/scheduler.py. */
static fwplan_status check_step(const deployment *served, fwplan_error *error)
{
    const uint64_t slots = served->rules->most_sequences;
    if (slots && served->sequence_limit > slots)
        return fwplan_refuse(error, "max-sequences",
                             "is more than the %" PRIu64 " slots that %s can have", slots,
                             served->release.title);
    if (!served->step_limit ||
        (served->engine != ENGINE_VLLM && served->engine != ENGINE_TENSORRT_LLM))
        return FWPLAN_OK;
    if (served->engine == ENGINE_VLLM && served->step_limit < served->sequence_limit)
        return refuse_with_hint(error, "step-tokens",
                                "is less than --max-sequences, each of which has a token in a step",
                                "raise it, or lower --max-sequences");
    const uint64_t media =
        served->of->tower ? served->of->family[served->engine].least_step_tokens : 0;
    const uint64_t whole =
        is_pooling(served->model) && !served->of->kind_count ? served->context : media;
    if (served->step_limit >= whole)
        return FWPLAN_OK;
    fwplan_refuse(error, "step-tokens", "is less than an input that %s cannot read in chunks",
                  served->release.title);
    fwplan_hint(error, "use at least %" PRIu64, whole);
    return FWPLAN_BAD_INPUT;
}

static fwplan_status check_draft_model(const deployment *served, fwplan_error *error)
{
    const fwplan_model *draft = served->draft;
    if (!draft)
        return served->speculation != SPECULATION_DRAFT
                   ? FWPLAN_OK
                   : refuse_with_hint(error, "speculation", "needs a model to draft with",
                                      "add --draft-model");
    if (served->speculation != SPECULATION_DRAFT && served->speculation != SPECULATION_EAGLE)
        return refuse_with_hint(error, "speculation", "has no use for --draft-model",
                                "use draft or eagle, or leave one of them out");
    if (served->speculation == SPECULATION_EAGLE)
        return FWPLAN_OK;
    if (is_pooling(draft))
        return fwplan_refuse(error, "draft-model", "generates no tokens");

    /* verify_equal_vocab_size_if_draft_model in config/speculative.py. */
    const bool is_assumed = (draft->flags | served->model->flags) & FWPLAN_MODEL_SHAPE_ASSUMED;
    if (served->engine != ENGINE_VLLM || is_assumed ||
        draft->vocabulary == served->model->vocabulary)
        return FWPLAN_OK;
    fwplan_refuse(error, "draft-model",
                  "has a vocabulary of %" PRIu64 ", and vLLM needs the model's %" PRIu64,
                  draft->vocabulary, served->model->vocabulary);
    fwplan_hint(error, "use a smaller model of the same family");
    return FWPLAN_BAD_INPUT;
}

static fwplan_status check_speculation(const deployment *served, fwplan_error *error)
{
    if (served->speculation && is_pooling(served->model))
        return fwplan_refuse(error, "speculation",
                             "is for a model that generates, and this one only reads");
    if (served->speculation == SPECULATION_MTP && !multi_token_layers(served->model))
        return refuse_with_hint(
            error, "speculation",
            "needs layers for multi-token prediction, and the model states none",
            "use eagle, ngram or --draft-model; or, if the checkpoint has them, --set "
            "num_nextn_predict_layers=1");
    return check_draft_model(served, error);
}

/* A draft model is cut by the model's TP. SGLang's rules are in srt/arg_groups. */
fwplan_status check_drafting_layout(const deployment *served, fwplan_error *error)
{
    if (served->draft && is_paged(served->engine) && check_heads(served->draft, served->tp, NULL))
        return refuse_with_hint(error, "tp", "does not divide the heads of --draft-model",
                                "use a smaller one, or another draft model");
    if (!served->speculation || served->engine != ENGINE_SGLANG)
        return FWPLAN_OK;
    if (served->pp > 1)
        return refuse_with_hint(error, "pp", "cannot go with speculation in SGLang", "use --tp");
    const bool is_own_layer =
        served->speculation == SPECULATION_EAGLE || served->speculation == SPECULATION_MTP;
    if (served->ep > served->tp && !is_own_layer)
        return refuse_with_hint(error, "speculation",
                                "cannot go with data-parallel attention in SGLang",
                                "use eagle or mtp, or an --ep of at most --tp");
    return FWPLAN_OK;
}

static fwplan_status check_adapters(const deployment *served, fwplan_error *error)
{
    if (!served->adapters)
        return FWPLAN_OK;
    if (served->of->family[served->engine].lacks_adapters)
        return refuse_with_hint(error, "adapters", "is not implemented in vLLM for this family",
                                "merge the adapter into the weights, and serve those");
    if (!slot_rank(served))
        return refuse_with_hint(error, "lora-rank", "is more than vLLM has a slot for",
                                "use at most 512");
    if (served->engine == ENGINE_SGLANG && served->speculation == SPECULATION_DRAFT)
        return refuse_with_hint(error, "adapters", "cannot go with a draft model in SGLang",
                                "use --speculation eagle, mtp or ngram");
    return FWPLAN_OK;
}

fwplan_status check_features(const deployment *served, fwplan_error *error)
{
    fwplan_status status = check_step(served, error);
    if (!status)
        status = check_speculation(served, error);
    return status ? status : check_adapters(served, error);
}
