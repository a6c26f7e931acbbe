/* Reads tests/data/step_time_runs.tsv. */
#ifndef TESTS_STEP_TIME_RUNS_H
#define TESTS_STEP_TIME_RUNS_H

#include <fwplan/fwplan.h>

#include <stdio.h>

enum {
    MOST_RUNS = 1024,
    LONGEST_RUN = 1024
};

typedef struct published_run {
    char line[LONGEST_RUN];
    const char *source;
    const char *arguments;
    double seconds;
} published_run;

/* False at the end of the file, or at a line that is no run. */
bool read_run(FILE *file, published_run *to);

/* A job of pre-training from "MODEL --flag value ..."; null, with the reason, if one is refused. */
fwplan_job *pretraining_job(const fwplan_session *session, const char *arguments,
                            fwplan_error *error);

#endif
