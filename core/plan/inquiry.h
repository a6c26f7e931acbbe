/* The work on one question, and the report that it fills. */
#ifndef CORE_PLAN_INQUIRY_H
#define CORE_PLAN_INQUIRY_H

#include "device/device.h"
#include "kit/profile.h"
#include "plan/job.h"
#include "reader.h"
#include "report/report.h"

#include <fwplan/model.h>

/* What one real run showed. */
typedef struct observation {
    const char *figure; /* a whole path in the JSON */
    double value;
    const char *flags; /* the settings of this run alone; or null */
    const char *where; /* "run.log:7" */
} observation;

typedef enum bearing {
    BEARING_UNKNOWN,
    BEARS_ON_NO_TASK, /* of those that were reported so far */
    BEARS_ON_A_TASK
} bearing;

/* What options name, in the question's own arena, so that a trial's outlives the trial. */
typedef struct named_inputs {
    arena *memory;
    list items;
} named_inputs;

typedef struct inquiry {
    arena *memory; /* freed when the question is answered; the report has its own */
    const fwplan_job *job;
    const fwplan_session *session;
    fwplan_report *report;
    node *root;
    list warnings;
    list assumptions;
    list inputs; /* the paths of the user's files that were read */
    device_finder devices;
    fwplan_model model;
    named_inputs *named;
    list frameworks;            /* plugin; none until load_frameworks */
    list kernels;               /* plugin: those that time operators for this question */
    list observations;          /* observation, from other programs' logs */
    list from_files;            /* the paths that --from, or MODEL in its place, named */
    list program_files;         /* what program_files.c has read */
    const char *const *command; /* to tune; or null */

    profile *profile; /* null unless one is applied or being made */
    list restarts;    /* plugin: those that were started again under it */
    bearing profile_bearing;
    bool wants_only_figures; /* and no advice, charts or narrowed ranges */
} inquiry;

typedef fwplan_status (*answerer)(inquiry *work, fwplan_error *error);

/* inquiry.c: runs `answer`, and finishes the report or frees it. */
fwplan_status inquire(const fwplan_job *job, command asked, answerer answer,
                      const char *const *words, fwplan_report **report, fwplan_error *error);
void report_free(fwplan_report *report);

/* load_model.c. A request that names no model yet. */
model_request new_model_request(inquiry *work);

/* Adds each --set to the request, and says so in the report. */
void take_overrides(inquiry *work, model_request *request);

/* Fills `work->model` from the job, unless that is done. */
fwplan_status load_model(inquiry *work, fwplan_error *error);

/* named.c */
void release_named_inputs(const named_inputs *known);

/* A guess about the model makes every figure a rule of thumb, and its range wider. */
void temper(const inquiry *work, node *figure);

/* profile.c. Reads what --profile names, and restarts the plugins under it. */
fwplan_status open_profile(inquiry *work, command asked, fwplan_error *error);

/* Warns if there is a profile, and it is of another device. */
void note_profile(inquiry *work, const fwplan_device *device);

/* Adds the warnings that wait for the whole report. */
void finish_profile(inquiry *work);

/* plan.c */
fwplan_status answer_plan(inquiry *work, fwplan_error *error);

/* Lists the tasks that --task names, and refuses an option that none of some tasks declares. */
fwplan_status select_tasks(inquiry *work, list *selected, bool *wants_all, fwplan_error *error);
fwplan_status refuse_unused(inquiry *work, const list *selected, fwplan_error *error);

/* ../search/search.c */
fwplan_status answer_search(inquiry *work, fwplan_error *error);

/* ../tune/tune.c */
fwplan_status answer_tune(inquiry *work, fwplan_error *error);

/* ../calibrate/calibrate.c */
fwplan_status answer_calibrate(inquiry *work, fwplan_error *error);

/* describe.c */
void describe_model(const inquiry *work, node *to);
void describe_device(node *to, const device_entry *entry);
fwplan_status answer_model(inquiry *work, fwplan_error *error);

/* devices.c */
fwplan_status answer_devices(inquiry *work, fwplan_error *error);

/* listings.c */
fwplan_status answer_presets(inquiry *work, fwplan_error *error);
fwplan_status answer_plugins(inquiry *work, fwplan_error *error);

/* help.c */
fwplan_status answer_options(inquiry *work, fwplan_error *error);

#endif
