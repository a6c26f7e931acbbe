/* Holds the estimators to figures from real frameworks, and prints the errors that
 * docs/accuracy.md quotes. A row of a data file is "ARGUMENTS<tab>KEY=FIGURE KEY=FIGURE ...",
 * after "CONFIG<tab>" where the model is no preset. */
#ifndef TESTS_SCORE_H
#define TESTS_SCORE_H

#include "support/support.h"

typedef struct score {
    size_t figures;
    double mean;
    double worst;
    size_t too_low;
} score;

typedef struct figure_file {
    FILE *file;
    char *row; /* its first column */
    char *rest;
    size_t room;
    double got;
    double wanted;
} figure_file;

/* Of a file in tests/data. */
figure_file open_figures(const char *name);

/* Leaves the plan of the figure's row as the last report. At the end it closes the file. */
bool next_figure(figure_file *in);

/* Of a file in tests/data. Each figure must be within `tolerance`, which is relative. */
score score_file(const char *name, double tolerance);

/* The last report quotes the mean error for `key`, rounded up to a tenth of a percent. */
void assert_quoted(const char *key, score measured);

#endif
