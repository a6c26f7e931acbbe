/* The words of a serving report. */
#include "kv_cache/kv_cache.h"

#include <inttypes.h>

static void summarise(const deployment *served, fwplan_explainer *explainer)
{
    explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "%" PRIu64 " sequence%s of %" PRIu64 " tokens",
                    served->concurrency, served->concurrency == 1 ? "" : "s", served->context);
    explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "weights in %s",
                    served->weights_dtype == WEIGHTS_STORED
                        ? served->model->stored_type
                        : weights_dtype_names[served->weights_dtype]);
    if (copies_of(served) > 1)
        explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "%" PRIu64 " copies of the model",
                        copies_of(served));
    if (served->rules->title)
        explainer->note(explainer, FWPLAN_NOTE_SUMMARY, "as %s counts", served->rules->title);
}

static void note_sequence_limit(const deployment *served, bool was_given,
                                fwplan_explainer *explainer)
{
    const uint64_t usual = served->rules->usual_sequences(served);
    if (!was_given && served->of->kind_count && most_sequences(served) > served->concurrency)
        explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                        "More sequences would fit than the %" PRIu64
                        " that %s is taken to run at once.",
                        usual, served->rules->title);
    if (served->engine == ENGINE_LLAMA_CPP && sequences_per_copy(served) > usual)
        explainer->note(explainer, FWPLAN_NOTE_WARNING,
                        "%s runs at most %" PRIu64 " sequences at once.", served->rules->title,
                        usual);
}

static void explain_engine(const deployment *served, fwplan_explainer *explainer)
{
    const service *of = served->of;
    const char *title = served->rules->title;
    const reserves reserved = footprint_of(served).reserved;
    if (reserved.held_back < reserved.held_back_in_use)
        explainer->note(explainer, FWPLAN_NOTE_WARNING,
                        "%s takes about %.1f GiB outside its share, more than --memory-utilization "
                        "leaves. It may run out of memory.",
                        title, (double)reserved.held_back_in_use / (double)FWPLAN_GIB);
    if (served->engine == ENGINE_VLLM && (of->mixes_windows || of->has_state))
        explainer->note(
            explainer, FWPLAN_NOTE_ASSUMPTION,
            "The cache capacity is the figure that vLLM logs, which charges every layer "
            "as full attention. Go by the most sequences.");
    if (served->engine == ENGINE_VLLM && of->tower)
        explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                        "The tower encodes four patches for each token of a step.");
    for (size_t k = 0; k < of->kind_count; k++)
        if (of->kinds[k].mixer->compression)
            explainer->note(
                explainer, FWPLAN_NOTE_WARNING,
                "%s has no compressed cache, so this model's is counted without padding. "
                "A later version may take more.",
                title);
}

void explain(const void *prepared, const fwplan_frame *frame, fwplan_explainer *explainer)
{
    const deployment served = deployment_of(prepared, frame->options);
    summarise(&served, explainer);
    warn_past_limit(explainer, served.model, "context", served.context);
    explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                    "Every served sequence is at full length and shares no prefix. %s",
                    served.rules->assumption);
    if (!served.of->kind_count)
        explainer->note(explainer, FWPLAN_NOTE_ASSUMPTION,
                        "No layer keeps a cache or a state, so memory sets no limit on sequences.");
    if (served.engine == ENGINE_PLAIN)
        return;
    note_sequence_limit(&served, frame->options[CONCURRENCY]->state == FWPLAN_GIVEN, explainer);
    explain_engine(&served, explainer);
}
