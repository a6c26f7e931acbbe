/* Times published runs with trial constants, for tests/oracles/fit_step_time.py.
 *
 *     step_time_driver RUNS.tsv
 *
 * Each run is planned once. Then each line of input, "SECTION.KEY=VALUE ...", stands in for
 * constants/step_time.ini, and is answered by a line with the seconds of each run. Only the real
 * plugin's `prepare` and `evaluate` run again, so an answer takes milliseconds. */
#include "runs.h"

#include "plan/run.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_CONSTANTS = 256
};

typedef struct trial_constant {
    const char *name;
    double value;
} trial_constant;

typedef struct trial {
    fwplan_host services; /* first, so that `constant` finds the rest */
    const fwplan_host *real;
    trial_constant constants[MOST_CONSTANTS];
    size_t count;
} trial;

typedef struct planned_run {
    arena memory;
    fwplan_job *job;
    inquiry work;
    task_run run;
    const instance *timer;
} planned_run;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const trial_constant *)a)->name, ((const trial_constant *)b)->name);
}

static const trial_constant *find(const trial *within, const char *section, const char *key)
{
    char name[128];
    snprintf(name, sizeof name, "%s.%s", section, key);
    return bsearch(&(trial_constant){name, 0}, within->constants, within->count,
                   sizeof within->constants[0], by_name);
}

static fwplan_status constant(const fwplan_host *host, const char *table, const char *section,
                              const char *key, double *value, fwplan_error *error)
{
    const trial *tried = (const trial *)host;
    if (strcmp(table, "step_time") != 0)
        return tried->real->constant(tried->real, table, section, key, value, error);
    const trial_constant *found = find(tried, section, key);
    found = found ? found : find(tried, "default", key);
    if (!found)
        return fwplan_fail(error, FWPLAN_NOT_FOUND, "the trial lacks %s", key);
    *value = found->value;
    return FWPLAN_OK;
}

static void read_trial(char *line, trial *to)
{
    for (to->count = 0; line && strchr(line, '=') && to->count < MOST_CONSTANTS; to->count++) {
        trial_constant *next = &to->constants[to->count];
        next->name = strsep(&line, "=");
        next->value = strtod(line, &line);
        line += strspn(line, " ");
    }
    qsort(to->constants, to->count, sizeof to->constants[0], by_name);
}

static fwplan_status plan_run(const fwplan_session *session, const char *arguments, planned_run *to,
                              fwplan_error *error)
{
    to->job = pretraining_job(session, arguments, error);
    if (!to->job)
        return FWPLAN_BAD_INPUT;
    inquiry *work = &to->work;
    *work = (inquiry){.memory = &to->memory, .job = to->job, .session = session};
    work->devices =
        (device_finder){.memory = &to->memory, .host = &session->host, .warnings = &work->warnings};
    fwplan_status status = load_model(work, error);
    if (!status)
        status = run_task(work, task_named(&session->tasks, "pretrain"), &to->job->assignments,
                          &to->run, error);
    for (size_t i = 0; !status && i < to->run.instances.count; i++) {
        to->timer = to->run.instances.items[i];
        if (strcmp(to->timer->plugin->descriptor.name, "step_time") == 0)
            return FWPLAN_OK;
    }
    return status ? status : fwplan_fail(error, FWPLAN_FAILED, "step_time did not run");
}

static fwplan_status print_seconds(const planned_run *planned, trial *tried, fwplan_error *error)
{
    const instance *timer = planned->timer;
    const fwplan_estimator_vtable *slots = &timer->plugin->estimator;
    void *prepared;
    tried->real = &timer->plugin->services;
    fwplan_status status =
        slots->prepare(&tried->services, &planned->work.model, &timer->device, &prepared, error);
    if (status)
        return status;
    status = slots->evaluate(prepared, &timer->frame, error);
    slots->release(prepared);
    for (size_t i = 0; !status && slots->provides[i]; i++)
        if (strcmp(slots->provides[i]->key, "step_seconds") == 0)
            printf("%.12g ", timer->frame.provides[i]->real);
    return status;
}

static fwplan_status answer_trials(const planned_run *runs, size_t count, fwplan_error *error)
{
    trial tried = {.services = {.size = FWPLAN_HOST_SIZE, .constant = constant}};
    char *line = NULL;
    size_t room = 0;
    fwplan_status status = FWPLAN_OK;
    while (!status && getline(&line, &room, stdin) > 0) {
        read_trial(line, &tried);
        for (size_t i = 0; !status && i < count; i++)
            status = print_seconds(&runs[i], &tried, error);
        puts("");
        fflush(stdout);
    }
    free(line);
    return status;
}

int main(int count, char **words)
{
    FILE *file = count == 2 ? fopen(words[1], "r") : NULL;
    if (!file) {
        fputs("usage: step_time_driver RUNS.tsv\n", stderr);
        return 2;
    }
    static planned_run runs[MOST_RUNS];
    size_t planned = 0;
    fwplan_session *session;
    fwplan_error error = {0};
    published_run row = {0};
    fwplan_status status = fwplan_open(NULL, &session, &error);
    while (!status && planned < MOST_RUNS && read_run(file, &row))
        status = plan_run(session, row.arguments, &runs[planned++], &error);
    fclose(file);
    if (status)
        fprintf(stderr, "%s: %s\n", row.arguments ? row.arguments : words[1], error.message);
    else if ((status = answer_trials(runs, planned, &error)))
        fprintf(stderr, "%s\n", error.message);
    for (size_t i = 0; i < planned; i++) {
        run_release(&runs[i].run);
        arena_free(&runs[i].memory);
        fwplan_job_free(runs[i].job);
    }
    fwplan_close(session);
    return status ? 1 : 0;
}
