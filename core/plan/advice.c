/* Changes that make a task fit and keep its limits. Each is planned from the same text that the
 * user would paste, so what is advised is what they would get. */
#include "plan/frameworks.h"

#include "kit/names.h"
#include "kit/text.h"

#include <inttypes.h>

enum {
    MOST_GPUS = 1024
};

typedef struct advice_context {
    fwplan_advisor services; /* first, so that a service finds its context */
    inquiry *work;
    const task_run *run;
    node *advice;
    spares spares;
    list offered;         /* the flags that are in `advice` */
    verdict last_verdict; /* of the latest trial */
    uint64_t last_required_bytes;
    bool wants_safety; /* a tight plan does not count as one that fits */
    bool has_safe_offer;
    bool has_recounted; /* an offer has another number of GPUs */
} advice_context;

/* A summary prints only the first few changes, so no plan is tried after those. */
static bool has_enough(const advice_context *context)
{
    size_t offers = 0;
    EACH_CHILD(offer, context->advice)
        offers++;
    return context->work->report->is_only_summary && offers >= SUMMARY_ADVICE;
}

static void try_assignments(advice_context *context, const list *assignments, bool screens,
                            task_run *trial)
{
    inquiry *work = context->work;
    fwplan_error why = {0};

    /* A framework that edits the user's files may read any figure. */
    const run_manner manner = {!work->program_files.count, screens, &context->spares};
    const bool is_judged =
        !run_task_in(manner, work, context->run->task, assignments, trial, &why) &&
        !trial->lacks_terms && (trial->has_ledger || !context->run->has_ledger);
    context->last_verdict = is_judged ? trial->verdict : VERDICT_TOO_LARGE;
    context->last_required_bytes = is_judged ? trial->required_bytes : 0;
    run_release(trial);
}

/* A CPU is the whole machine, so more of them are no setting. */
static bool adds_cpus(const task_run *run, const list *words)
{
    return run->device.device.type == FWPLAN_DEVICE_CPU &&
           name_index("--gpus", list_texts(words)) >= 0 &&
           name_index("--device", list_texts(words)) < 0;
}

/* Plans with `words`, which are flags and values in turn. A plan that fits only if a pool of
 * unknown size is large enough counts, and is offered with what it needs there. */
static bool fits_with(advice_context *context, const list *words, task_run *trial)
{
    inquiry *work = context->work;
    const task *planned = context->run->task;
    list assignments = {0};
    list_add_all(work->memory, &assignments, context->run->assignments);
    context->last_verdict = VERDICT_TOO_LARGE;
    context->last_required_bytes = 0;
    if (has_enough(context) || adds_cpus(context->run, words) ||
        assign_flags(work->memory, work->session, planned, words, LAYER_FLAG, &assignments) ||
        read_files_again(work, &assignments))
        return false;
    if (is_screened(context->run))
        try_assignments(context, &assignments, true, trial);
    if (!is_screened(context->run) || context->last_verdict <= VERDICT_UNCONFIRMED)
        try_assignments(context, &assignments, false, trial);
    return context->last_verdict <= VERDICT_UNCONFIRMED &&
           !(context->wants_safety && is_within_doubt(trial));
}

/* A value that the user gave would otherwise still hold. */
static void reopen(const advice_context *context, size_t slot, list *words)
{
    arena *memory = context->work->memory;
    const fwplan_option *option = context->run->task->options.items[slot];
    const char *flag = arena_printf(memory, "--%s", option->name);
    if (context->run->options[slot].state == FWPLAN_GIVEN &&
        !(option->flags & FWPLAN_OPTION_BARE) && name_index(flag, list_texts(words)) < 0) {
        list_add(memory, words, flag);
        list_add(memory, words, "auto");
    }
}

static list words_of(const advice_context *context, const char *flags)
{
    list words = split(context->work->memory, flags, " ");
    if (name_index("--gpus", list_texts(&words)) >= 0)
        reopen(context, OPTION_NODES, &words);
    return words;
}

/* --device 8xh100 says two things. Advice that changes one of them has to repeat the other. */
static list with_device_and_count(const advice_context *context, const list *words)
{
    inquiry *work = context->work;
    const fwplan_value *options = context->run->options;
    const char *name = options[OPTION_DEVICE].text;
    const bool moves = name_index("--device", list_texts(words)) >= 0;
    const bool recounts = name_index("--gpus", list_texts(words)) >= 0;
    list whole = {0};
    list_add_all(work->memory, &whole, words);
    if (moves != recounts && take_device_count(&work->devices, &name)) {
        list_add(work->memory, &whole, moves ? "--gpus" : "--device");
        list_add(work->memory, &whole,
                 moves ? arena_printf(work->memory, "%" PRIu64, options[OPTION_GPUS].count) : name);
    }
    return whole;
}

/* A flag that the user's program cannot follow does not help, so a combination drops it. */
static bool serve_fits(fwplan_advisor *services, const char *flags)
{
    advice_context *context = (advice_context *)services;
    const list words = words_of(context, flags);
    const list whole = with_device_and_count(context, &words);
    task_run trial;
    if (!fits_with(context, &whole, &trial))
        return false;
    const char *refused = edit_program_files(context->work, &trial, &whole, NULL);
    list rest = {0};
    for (size_t i = 0; refused && i < words.count; i++)
        if (!same_name(list_texts(&words)[i - i % 2] + 2, refused))
            list_add(context->work->memory, &rest, words.items[i]);
    return !refused || (rest.count && rest.count < words.count &&
                        serve_fits(services, joined(context->work->memory, &rest, " ")));
}

static bool offer_words(advice_context *context, const list *words, const char *cost)
{
    const list whole = with_device_and_count(context, words);
    words = &whole;
    task_run trial;
    if (!fits_with(context, words, &trial) ||
        edit_program_files(context->work, &trial, words, NULL))
        return false;
    node *change = put_object(context->advice, NULL);
    put_texts(change, "args", words);
    edit_program_files(context->work, &trial, words, change);
    put_text(change, "cost", cost);
    put_text(change, "verdict", verdict_name(context->work, &trial));
    context->has_recounted |= name_index("--gpus", list_texts(words)) >= 0;
    context->has_safe_offer |= !is_within_doubt(&trial);
    put_bytes(change, "required_bytes", trial.required_bytes);
    put_bytes(change, "available_bytes", trial.device.device.available_bytes);
    if (trial.verdict == VERDICT_UNCONFIRMED)
        put_text(change, "unconfirmed", unconfirmed_needs(context->work->memory, &trial));
    return true;
}

static bool serve_offer(fwplan_advisor *services, const char *flags, const char *cost)
{
    advice_context *context = (advice_context *)services;
    arena *memory = context->work->memory;
    if (name_index(flags, list_texts(&context->offered)) >= 0)
        return serve_fits(services, flags);
    const list words = words_of(context, flags);
    const bool fits = words.count && offer_words(context, &words, cost);
    if (fits)
        list_add(memory, &context->offered, arena_copy(memory, flags));
    return fits;
}

/* The device, if it can run the same software in the same type; else null. */
static const fwplan_device *if_alike(const advice_context *context, const device_sketch *sketch)
{
    const device_entry *entry;
    fwplan_error unread;
    if (find_in_catalogue(&context->work->devices, sketch->id, &entry, &unread))
        return NULL;
    const fwplan_device *from = &context->run->device.device, *to = &entry->device;
    const bool is_free_to_move = from->type == FWPLAN_DEVICE_CPU || !*from->backend;
    const bool has_software = is_free_to_move || same_name(from->backend, to->backend);
    return has_software && to->dtypes & from->compute_dtype ? to : NULL;
}

static list words_for_device(const advice_context *context, const fwplan_device *device)
{
    list words = {0};
    list_add(context->work->memory, &words, "--device");
    list_add(context->work->memory, &words, device->id);
    reopen(context, OPTION_DEVICE_MEMORY, &words);
    reopen(context, OPTION_PRICE, &words);
    reopen(context, OPTION_PEAK_TFLOPS, &words);
    return words;
}

static const char *cost_of(const advice_context *context, const fwplan_device *device)
{
    if (device->usd_per_hour > 0)
        return arena_printf(context->work->memory, "%.2f USD a GPU-hour", device->usd_per_hour);
    return context->run->verdict == VERDICT_BREAKS_LIMIT ? "another device" : "a larger device";
}

/* Offers `words` with the fewest GPUs that fit, by doubling. */
static bool offer_with_gpus(advice_context *context, const list *words, const char *cost)
{
    arena *memory = context->work->memory;
    for (unsigned gpus = 1; gpus <= MOST_GPUS; gpus *= 2) {
        list more = words_of(context, arena_printf(memory, "--gpus %u", gpus));
        list_add_all(memory, &more, words);
        if (offer_words(context, &more, cost))
            return true;
    }
    return false;
}

/* The cheapest device that fits; or else more of the largest that has a price, which is returned
 * if even that does not fit. */
static const fwplan_device *offer_device(advice_context *context)
{
    const task_run *run = context->run;
    const list *known = sketches_by_cost(&context->work->devices);
    const fwplan_device *largest = NULL;
    const bool lacks_memory = run->verdict != VERDICT_BREAKS_LIMIT;
    uint64_t too_small = lacks_memory ? run->device.device.available_bytes + run->margin_bytes : 0;
    uint64_t required = 0;
    for (size_t i = 0; i < known->count; i++) {
        const device_sketch *each = known->items[i];
        const fwplan_device *device =
            each->memory_bytes > too_small ? if_alike(context, each) : NULL;
        if (!device)
            continue;
        largest = !largest || device->usd_per_hour > 0 ? device : largest;
        /* Another device's kernels change the need at most as 16 bits do to 4. */
        if (device->memory_bytes < required / 4) {
            too_small = device->memory_bytes;
            continue;
        }
        const list words = words_for_device(context, device);
        if (offer_words(context, &words, cost_of(context, device)))
            return NULL;
        required = context->last_required_bytes;
        if (context->last_verdict == VERDICT_TOO_LARGE || context->last_verdict == VERDICT_TIGHT)
            too_small = device->memory_bytes;
    }
    if (!largest)
        return NULL;
    const list words = words_for_device(context, largest);
    return offer_with_gpus(context, &words, cost_of(context, largest)) ? NULL : largest;
}

/* The last resort: forget what the user asked of the task. `device` may be null. */
static bool offer_own_choices(advice_context *context, const fwplan_device *device)
{
    static const char cost[] = "the settings that you gave";
    list words = device ? words_for_device(context, device) : (list){0};
    for (size_t slot = HARDWARE_OPTIONS; slot < context->run->task->options.count; slot++)
        reopen(context, slot, &words);
    return words.count &&
           (offer_words(context, &words, cost) || offer_with_gpus(context, &words, cost));
}

/* Just enough; or an eighth more, if that is what makes it safe. */
static void offer_host_memory(advice_context *context)
{
    arena *memory = context->work->memory;
    const uint64_t gib = fwplan_div_up(context->run->pools[POOL_HOST].required_bytes, FWPLAN_GIB);
    const char *least = arena_printf(memory, "--host-memory %" PRIu64 "GiB", gib);
    const char *ample = arena_printf(memory, "--host-memory %" PRIu64 "GiB", gib + 1 + gib / 8);
    const bool wanted_safety = context->wants_safety;
    context->wants_safety = true;
    const bool needs_more =
        !serve_fits(&context->services, least) && serve_fits(&context->services, ample);
    context->wants_safety = wanted_safety;
    serve_offer(&context->services, needs_more ? ample : least, "more memory in each machine");
}

static void ask_estimators(advice_context *context)
{
    const list *instances = &context->run->instances;
    for (size_t i = 0; i < instances->count; i++) {
        const instance *member = instances->items[i];
        if (member->plugin->estimator.advise)
            member->plugin->estimator.advise(member->prepared, &member->frame, &context->services);
    }
}

/* A tight plan is offered only what is safe. Another is offered what is tight too, and then what is
 * safe if none of that was. */
static void offer_changes(advice_context *context)
{
    const task_run *run = context->run;
    const node *advice = context->advice;
    ask_estimators(context);
    if (pool_overflows(&run->pools[POOL_HOST]))
        offer_host_memory(context);
    if (run->verdict == VERDICT_BREAKS_LIMIT && !context->has_recounted)
        offer_with_gpus(context, &(list){0}, "another number of GPUs");
    context->wants_safety = true;
    if (first_child(advice) && !context->has_safe_offer)
        ask_estimators(context);
    const fwplan_device *largest = has_enough(context) ? NULL : offer_device(context);
    if (first_child(advice) || run->verdict == VERDICT_TIGHT)
        return;
    context->wants_safety = false;
    if (largest)
        largest = offer_device(context);
    if (!first_child(advice) && !offer_own_choices(context, NULL) && largest)
        offer_own_choices(context, largest);
}

void report_advice(inquiry *work, const task_run *run, node *advice)
{
    advice_context context = {.services = {FWPLAN_ADVISOR_SIZE, serve_offer, serve_fits},
                              .work = work,
                              .run = run,
                              .advice = advice,
                              .wants_safety = run->verdict == VERDICT_TIGHT};
    offer_changes(&context);
    release_spares(&context.spares);
}
