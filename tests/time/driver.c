/* Plans published runs under trial constants, for tests/oracles/fit_software.py.
 *
 *     software_driver RUNS.tsv...
 *
 * Each run is planned once. Then a line of input, "FILE TABLE SECTION KEY VALUE TABLE ...", changes
 * those constants for good, and is answered by a line with the figure of each run in the file of
 * that index. The real plugins are prepared and evaluated again, but no model is read again. */
#include "plan/trial.h"

#include "kit/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct planned_run {
    fwplan_job *job;
    inquiry work;
    named_inputs named;
    task_run run;
    list figure; /* its path alone */
} planned_run;

/* A row is "MODEL --task TASK FLAG VALUE ...<tab>PATH=FIGURE". */
static fwplan_status plan_run(arena *memory, const fwplan_session *session, char *row,
                              planned_run *to, fwplan_error *error)
{
    const list words = split(memory, arena_printf(memory, "--model %s", strsep(&row, "\t")), " ");
    list_add(memory, &to->figure, arena_copy(memory, strsep(&row, "=")));
    to->job = fwplan_job_new(session);
    fwplan_status status = to->job ? FWPLAN_OK : out_of_memory(error);
    for (size_t i = 0; !status && i + 1 < words.count; i += 2)
        status = fwplan_job_set(to->job, list_texts(&words)[i] + 2, words.items[i + 1], error);
    if (status)
        return status;
    inquiry *work = &to->work;
    *work = (inquiry){
        .memory = memory, .job = to->job, .session = session, .kernels = session->kernels};
    to->named.memory = memory;
    work->named = &to->named;
    work->devices =
        (device_finder){.memory = memory, .host = &session->host, .warnings = &work->warnings};
    const task *planned = task_named(&session->tasks, fwplan_job_get(to->job, "task"));
    status = load_model(work, error);

    /* That spares a load the search for its highest rate. */
    const run_manner manner = {.wants_only_verdict = strstr(to->figure.items[0], ".load.") != NULL};
    return status ? status
                  : run_task_in(manner, work, planned, &to->job->assignments, &to->run, error);
}

static fwplan_status plan_file(arena *memory, const fwplan_session *session, const char *path,
                               list *runs, fwplan_error *error)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return fwplan_fail(error, FWPLAN_BAD_INPUT, "cannot open %s", path);
    char *row = NULL;
    size_t room = 0;
    fwplan_status status = FWPLAN_OK;
    while (!status && getline(&row, &room, file) > 0) {
        if (*row == '#')
            continue;
        planned_run *added = LIST_NEW(memory, runs, planned_run);
        status = added ? plan_run(memory, session, row, added, error) : out_of_memory(error);
        if (status)
            fprintf(stderr, "%s: %s\n", path, row);
    }
    free(row);
    fclose(file);
    return status;
}

/* No other thread shares the session, so its parsed files can be changed in place. */
static fwplan_status change_constants(arena *memory, const fwplan_session *session,
                                      const list *line, fwplan_error *error)
{
    const char *const *words = list_texts(line);
    fwplan_status status = FWPLAN_OK;
    forget_constant_values(&session->host.settings.constants);
    for (size_t i = 1; !status && i + 3 < line->count; i += 4) {
        const ini_entry *entry;
        status = find_constant(&session->host.settings.constants, words[i], words[i + 1],
                               words[i + 2], &entry, error);
        if (!status)
            ((ini_entry *)entry)->value = arena_copy(memory, words[i + 3]);
    }
    return status;
}

static fwplan_status print_figures(const list *runs, fwplan_error *error)
{
    fwplan_status status = FWPLAN_OK;
    for (size_t i = 0; !status && i < runs->count; i++) {
        const planned_run *each = runs->items[i];
        arena scratch = {0};
        inquiry trial = each->work;
        trial.memory = &scratch;
        double figure = 0;
        status = try_run(&trial, &each->run, &each->figure, &figure, error);
        printf("%.12g ", figure);
        arena_free(&scratch);
    }
    puts("");
    fflush(stdout);
    return status;
}

static fwplan_status answer_trials(arena *memory, const fwplan_session *session, const list *files,
                                   size_t count, fwplan_error *error)
{
    char *text = NULL;
    size_t room = 0;
    fwplan_status status = FWPLAN_OK;
    while (!status && getline(&text, &room, stdin) > 0) {
        const list line = split(memory, text, " \n");
        const size_t index = strtoul(text, NULL, 10);
        status = index < count
                     ? change_constants(memory, session, &line, error)
                     : fwplan_fail(error, FWPLAN_BAD_INPUT, "there is no file %zu", index);
        if (!status)
            status = print_figures(&files[index], error);
    }
    free(text);
    return status;
}

int main(int argc, char **argv)
{
    arena memory = {0};
    const size_t count = (size_t)argc - 1;
    list *files = ARENA_NEW(&memory, list, count + 1);
    fwplan_session *session = NULL;
    fwplan_error error = {0};
    fwplan_status status = files ? fwplan_open(NULL, &session, &error) : out_of_memory(&error);
    for (size_t i = 0; !status && i < count; i++)
        status = plan_file(&memory, session, argv[i + 1], &files[i], &error);
    if (!status)
        status = answer_trials(&memory, session, files, count, &error);
    if (status)
        fprintf(stderr, "%s\n", error.message);
    for (size_t i = 0; files && i < count; i++) {
        for (size_t r = 0; r < files[i].count; r++) {
            planned_run *each = files[i].items[r];
            run_release(&each->run);
            release_named_inputs(&each->named);
            fwplan_job_free(each->job);
        }
    }
    arena_free(&memory);
    fwplan_close(session);
    return status ? 1 : 0;
}
