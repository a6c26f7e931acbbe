/* What is searched: the task, the devices and their numbers. */
#include "search/search.h"

#include "kit/names.h"
#include "kit/text.h"

#include <inttypes.h>
#include <sched.h>
#include <unistd.h>

enum {
    MOST_GPUS = 16384,
    MOST_THREADS = 256,
    RANKED_FOR_EACH = 32, /* result after the first, so that ties can be passed over */
    MOST_RANKED = 1000,
    SHORTLIST = 96, /* of each cluster's screened plans */
    GPUS_PAST_FEWEST =
        8 /* without --max-gpus, counts go up to this many times the fewest that fit */
};

/* One device, with the estimators prepared for it and the numbers of it that are left to try. */
typedef struct device_range {
    task_run run;
    list assignments;
    uint64_t next_gpus;
    uint64_t most_gpus;
    uint64_t fewest_gpus; /* of the doubled numbers, the first that has a plan; or 0 */
    const cluster *least; /* of all so far: the fewest with the best verdict */
    unsigned refinements; /* rounds that have tried fewer */
} device_range;

typedef struct search_state {
    inquiry *work;
    space space;
    list assignments; /* the job's, and what --emit implies */
    bool has_devices; /* --devices was given */
    list devices;
    list clusters;
} search_state;

static fwplan_value setting(const inquiry *work, int option)
{
    return core_value(work->memory, work->job, option);
}

static fwplan_status choose_task(search_state *plan, fwplan_error *error)
{
    inquiry *work = plan->work;
    list selected = {0};
    bool wants_all;
    fwplan_status status = select_tasks(work, &selected, &wants_all, error);
    list_add_all(work->memory, &plan->assignments, &work->job->assignments);
    if (status ||
        (status = plan_emission(work, wants_all, &selected, &plan->assignments,
                                &plan->space.emitted, error)) ||
        (status = refuse_unused(work, &selected, error)))
        return status;
    plan->space.task = selected.items[0];
    if (selected.count == 1)
        return FWPLAN_OK;
    const list names = task_names(work->memory, &selected);
    fwplan_fail(error, FWPLAN_BAD_INPUT, "a search is for one task");
    fwplan_hint(error, "give --task %s", in_words(work->memory, list_texts(&names), "or"));
    return FWPLAN_BAD_INPUT;
}

/* Those that the modelled frameworks run on, and whose figures for the objective are known. */
static list rankable_devices(const search_state *plan)
{
    const list *all = catalogue(&plan->work->devices);
    const objective goal = plan->space.objective;
    list ids = {0};
    for (size_t i = 0; i < all->count; i++) {
        const fwplan_device *device = &((const device_entry *)all->items[i])->device;
        if (*device->backend && (goal == OBJECTIVE_MEMORY || fwplan_device_tflops(device) > 0) &&
            (goal != OBJECTIVE_COST || device->usd_per_hour > 0))
            list_add(plan->work->memory, &ids, device->id);
    }
    return ids;
}

/* The GPUs that `plan` would take. */
static fwplan_status usual_gpus(const search_state *plan, const device_range *on, uint64_t *gpus,
                                fwplan_error *error)
{
    task_run usual;
    const fwplan_status status =
        run_task(plan->work, plan->space.task, &on->assignments, &usual, error);
    if (!status)
        *gpus = fwplan_max(usual.options[OPTION_GPUS].count, 1);
    run_release(&usual);
    return status;
}

/* `device` is null for the one that --device names. */
static fwplan_status add_device(search_state *plan, const char *device, fwplan_error *error)
{
    inquiry *work = plan->work;
    device_range *added = LIST_NEW(work->memory, &plan->devices, device_range);
    if (!added)
        return out_of_memory(error);
    list_add(work->memory, &plan->space.runs, &added->run);
    list_add_all(work->memory, &added->assignments, &plan->assignments);
    const assignment named = {.name = "device", .text = device, .layer = LAYER_FLAG};
    fwplan_status status;
    if ((device &&
         (status = assign(work->memory, work->session, named, &added->assignments, error))) ||
        (status = run_prepare((run_manner){0}, work, plan->space.task, &added->assignments,
                              &added->run, error)))
        return status == FWPLAN_UNSUPPORTED ? FWPLAN_BAD_INPUT : status;
    if (added->run.lacks_terms)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "nothing can be searched: %s",
                           list_texts(&added->run.omissions)[0]);
    if (plan->devices.count == 1 &&
        (status = describe_space(work, &added->run, &plan->space, error)))
        return status;

    const fwplan_value gpus = added->run.options[OPTION_GPUS],
                       most = setting(work, OPTION_MAX_GPUS);
    if (gpus.state && most.state && gpus.count > most.count) {
        fwplan_refuse(error, "max-gpus", "is fewer than the %" PRIu64 " GPUs that are given",
                      gpus.count);
        return blame(core_assignment(work->job, OPTION_MAX_GPUS), error);
    }
    added->next_gpus = gpus.state ? gpus.count : 1;
    added->most_gpus = gpus.state ? gpus.count : most.state ? most.count : MOST_GPUS;
    if (gpus.state || plan->has_devices || most.state || plan->space.is_under_limits ||
        plan->space.sizes_gpus || plan->space.objective == OBJECTIVE_GPUS)
        return FWPLAN_OK;
    status = usual_gpus(plan, added, &added->next_gpus, error);
    added->most_gpus = added->next_gpus;
    return status;
}

static fwplan_status add_devices(search_state *plan, fwplan_error *error)
{
    inquiry *work = plan->work;
    if (!plan->has_devices)
        return add_device(plan, NULL, error);
    const assignment *listed = core_assignment(work->job, OPTION_DEVICES);
    const assignment *single = core_assignment(work->job, OPTION_DEVICE);
    const list names = same_name(listed->text, "all") ? rankable_devices(plan)
                                                      : split(work->memory, listed->text, ",");
    if (!names.count || (single && single->layer == LAYER_FLAG)) {
        fwplan_refuse(error, "devices", names.count ? "does not go with --device" : "names none");
        return blame(listed, error);
    }
    list ids = {0};
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < names.count; i++) {
        const device_entry *entry;
        if ((status = find_device(&work->devices, names.items[i], &entry, error)) && *error->option)
            return blame(
                &(assignment){.name = listed->name, .text = names.items[i], .entry = listed->entry},
                error);
        if (status)
            break;
        const char *name = names.items[i];
        const char *id = arena_printf(work->memory, "%" PRIu64 " %s",
                                      take_device_count(&work->devices, &name), entry->device.id);
        if (name_index(id, list_texts(&ids)) >= 0)
            continue;
        list_add(work->memory, &ids, id);
        status = add_device(plan, names.items[i], error);
    }
    return status;
}

static void add_cluster(search_state *plan, list *round, size_t device, uint64_t gpus)
{
    arena *memory = plan->work->memory;
    cluster *added = LIST_NEW(memory, round, cluster);
    if (!added)
        return;
    *added = (cluster){plan->clusters.count, device, gpus,
                       .shortlist = new_tally(memory, plan->space.is_screened ? SHORTLIST : 1)};
    list_add(memory, &plan->clusters, added);
}

/* Doubling would miss the fewest by up to half. So that half is tried in eighths, and then likewise
 * the eighth below the fewest so far; but only whole machines. */
static void add_fewer(search_state *plan, list *round, size_t device)
{
    device_range *on = plan->devices.items[device];
    const uint64_t machine = fwplan_max(on->run.device.device.devices_per_node, 1), parts = 8;
    const uint64_t span = on->fewest_gpus / (on->refinements++ ? 2 * parts : 2);
    for (uint64_t part = parts - 1; span && part > 0; part--) {
        const uint64_t gpus = on->least->gpus - span * part / parts;
        if (span * part % parts == 0 && (gpus < machine || gpus % machine == 0))
            add_cluster(plan, round, device, gpus);
    }
}

/* The next numbers of each device that has some left to try. */
static list next_clusters(search_state *plan)
{
    const space *within = &plan->space;
    list round = {0};
    for (size_t i = 0; i < plan->devices.count; i++) {
        device_range *each = plan->devices.items[i];
        if (each->next_gpus <= each->most_gpus) {
            add_cluster(plan, &round, i, within->sizes_gpus ? 0 : each->next_gpus);
            each->next_gpus = within->sizes_gpus ? UINT64_MAX : 2 * each->next_gpus;
        }
        if (each->fewest_gpus && each->refinements < 2 && !each->run.options[OPTION_GPUS].state &&
            (within->is_under_limits || within->objective == OBJECTIVE_GPUS))
            add_fewer(plan, &round, i);
    }
    return round;
}

/* More GPUs cannot beat a safe plan at being few. Where a limit bounds a search for speed, they go
 * on doubling for as long as it is kept. */
static void bound_gpus(const search_state *plan, const list *round)
{
    const space *within = &plan->space;
    for (size_t i = 0; i < round->count; i++) {
        const cluster *each = round->items[i];
        device_range *owner = plan->devices.items[each->device];
        if (!each->best.cluster)
            continue;
        const bool is_first = !owner->fewest_gpus;
        if (is_first)
            owner->fewest_gpus = each->gpus;
        const cluster *least = owner->least;
        if (!least || each->best.verdict < least->best.verdict ||
            (each->best.verdict == least->best.verdict && each->gpus < least->gpus))
            owner->least = each;
        if (setting(plan->work, OPTION_MAX_GPUS).state || owner->run.options[OPTION_GPUS].state)
            continue;
        if (within->objective == OBJECTIVE_GPUS && each->best.verdict < VERDICT_TIGHT)
            owner->most_gpus = fwplan_min(owner->most_gpus, each->gpus);
        else if (is_first)
            owner->most_gpus = fwplan_min(owner->most_gpus, GPUS_PAST_FEWEST * each->gpus);
        if (within->objective == OBJECTIVE_TIME && within->is_under_limits)
            owner->most_gpus = fwplan_min(fwplan_max(owner->most_gpus, 2 * each->gpus), MOST_GPUS);
    }
}

static size_t thread_count(const inquiry *work)
{
    long usable = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        usable = CPU_COUNT(&allowed);
#endif
    const fwplan_value given = setting(work, OPTION_THREADS);
    return given.state ? given.count : fwplan_min(usable > 1 ? (uint64_t)usable : 1, MOST_THREADS);
}

static fwplan_status search_rounds(search_state *plan, thread_pool *threads, tally *found,
                                   fwplan_error *error)
{
    for (list round = next_clusters(plan); round.count; round = next_clusters(plan)) {
        if (search_clusters(threads, &round, error))
            return FWPLAN_FAILED;
        bound_gpus(plan, &round);
    }
    *found = (tally){.best = found->best, .room = found->room};
    gather_tallies(threads, found);
    return FWPLAN_OK;
}

/* No power of two suits sizes such as --pp 3. If nothing else does, `plan` says why. */
static fwplan_status restart_from_usual_gpus(search_state *plan, fwplan_error *error)
{
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < plan->devices.count; i++) {
        device_range *each = plan->devices.items[i];
        status = usual_gpus(plan, each, &each->next_gpus, error);
    }
    return status;
}

static fwplan_status run_search(search_state *plan, fwplan_error *error)
{
    inquiry *work = plan->work;
    const size_t top = plan->space.top;
    const size_t ranked = fwplan_max(top, fwplan_min(1 + RANKED_FOR_EACH * (top - 1), MOST_RANKED));
    tally found = new_tally(work->memory, ranked);
    thread_pool *threads = new_thread_pool(work, &plan->space, thread_count(work), ranked);
    if (!threads)
        return out_of_memory(error);
    fwplan_status status = search_rounds(plan, threads, &found, error);
    if (!status && !found.evaluated && !(status = restart_from_usual_gpus(plan, error)))
        status = search_rounds(plan, threads, &found, error);
    if (!status && plan->space.is_screened)
        status = confirm_findings(work->memory, &plan->space, &plan->clusters, &found, error);
    if (status)
        return status;
    if (found.evaluated)
        return report_search(work, &plan->space, &plan->clusters, &found, error);
    fwplan_fail(error, FWPLAN_BAD_INPUT,
                "none of the settings that a search tries goes with those given");
    fwplan_hint(error, "%s, or leave more options open",
                setting(work, OPTION_MAX_GPUS).state ? "raise --max-gpus"
                                                     : "give another number of GPUs");
    return FWPLAN_BAD_INPUT;
}

fwplan_status answer_search(inquiry *work, fwplan_error *error)
{
    const fwplan_value goal = setting(work, OPTION_OBJECTIVE),
                       most = setting(work, OPTION_MAX_GPUS);
    search_state plan = {work, .has_devices = setting(work, OPTION_DEVICES).state};
    plan.space = (space){.objective = goal.state         ? (objective)goal.count
                                      : plan.has_devices ? OBJECTIVE_COST
                                                         : OBJECTIVE_TIME,
                         .top = setting(work, OPTION_TOP).count,
                         .is_exhaustive = setting(work, OPTION_EXHAUSTIVE).count,
                         .most_gpus = most.state ? most.count : UINT64_MAX};
    warn_of_refusals(work->memory, &work->session->estimators, &work->warnings);
    host_log(&work->session->host, FWPLAN_LOG_ACTIVITY, "search", "trying plans");
    fwplan_status status;
    if (!(status = choose_task(&plan, error)) && !(status = load_model(work, error)) &&
        !(status = add_devices(&plan, error)))
        status = run_search(&plan, error);
    for (size_t i = 0; i < plan.devices.count; i++)
        run_release(&((device_range *)plan.devices.items[i])->run);
    return status;
}
