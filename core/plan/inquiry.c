#include "plan/inquiry.h"

#include "kit/document/range.h"
#include "kit/text.h"
#include "plan/frameworks.h"
#include "plan/trial.h"

#include <stdlib.h>

enum {
    SCHEMA = 1
};

/* What a guessed shape adds to a range, as a logarithm. A judgement: no runs were scored for it. */
#define GUESS_HALF_WIDTH 0.2

void report_free(fwplan_report *report)
{
    if (report)
        arena_free(&report->memory);
    free(report);
}

void temper(const inquiry *work, node *figure)
{
    if (figure && figure->basis && !(work->model.flags & FWPLAN_MODEL_EXACT)) {
        figure->basis = FWPLAN_RULE_OF_THUMB;
        figure->error = 0;
        widen_range(figure, GUESS_HALF_WIDTH);
    }
}

/* What every question reads: the configuration, the constants, the plugins and the job. */
static void add_common_inputs(inquiry *work)
{
    const plugin_host *host = &work->session->host;
    for (size_t i = 0; i < host->settings.files.count; i++)
        list_add(work->memory, &work->inputs,
                 ((const ini_file *)host->settings.files.items[i])->path);
    for (size_t i = 0; i < host->settings.constants.files.count; i++)
        list_add(work->memory, &work->inputs,
                 ((const constants_file *)host->settings.constants.files.items[i])->file.path);
    for (size_t i = 0; i < host->files.count; i++)
        list_add(work->memory, &work->inputs, ((const plugin_file *)host->files.items[i])->path);
    list_add_all(work->memory, &work->inputs, &work->job->files);
}

static void finish(inquiry *work)
{
    fwplan_report *report = work->report;
    add_common_inputs(work);
    if (work->profile)
        finish_profile(work);
    put_texts(work->root, "warnings", &work->warnings);
    for (size_t i = 0; i < work->warnings.count; i++)
        list_add(&report->memory, &report->warnings,
                 printable(&report->memory, work->warnings.items[i]));
    for (size_t i = 0; i < work->inputs.count; i++)
        list_add(&report->memory, &report->inputs,
                 arena_copy(&report->memory, work->inputs.items[i]));
    if (report->kind != REPORT_LISTING) {
        put_texts(work->root, "assumptions", &work->assumptions);
        put_bases(work->memory, work->root);
    }
}

fwplan_status inquire(const fwplan_job *job, command asked, answerer answer,
                      const char *const *words, fwplan_report **report, fwplan_error *error)
{
    *report = NULL;
    fwplan_status status = refuse_idle_flags(job, asked, error);
    if (status)
        return status;
    fwplan_report *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error);
    arena memory = {0};
    named_inputs named = {.memory = &memory};
    inquiry work = {.memory = &memory,
                    .named = &named,
                    .job = job,
                    .session = job->session,
                    .report = made,
                    .root = &made->root,
                    .kernels = job->session->kernels,
                    .command = words};
    work.devices =
        (device_finder){.memory = &memory, .host = &job->session->host, .warnings = &work.warnings};
    made->root = (node){.memory = &made->memory, .kind = NODE_OBJECT};
    made->kind = REPORT_LISTING;
    made->is_detailed = core_value(&memory, job, OPTION_EXPLAIN).count;
    put_count(work.root, "schema", SCHEMA);
    put_list(work.root, "warnings");
    list_add_all(&memory, &work.warnings, &job->session->warnings);

    status = open_profile(&work, asked, error);
    if (!status)
        status = read_program_files(&work, asked, error);
    if (!status)
        status = answer(&work, error);
    if (status == FWPLAN_OK || status == FWPLAN_NOTHING_FITS)
        finish(&work);
    release_named_inputs(&named);
    unload_plugins(&work.frameworks);
    stop_plugins(&work);
    if (memory.failed || made->memory.failed)
        status = out_of_memory(error);
    arena_free(&memory);
    if (status == FWPLAN_OK || status == FWPLAN_NOTHING_FITS)
        *report = made;
    else
        report_free(made);
    return status;
}
