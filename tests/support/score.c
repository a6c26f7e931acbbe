#include "support/score.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

figure_file open_figures(const char *name)
{
    char path[1024];
    snprintf(path, sizeof path, SOURCE_DIR "/tests/data/%s", name);
    const figure_file in = {.file = fopen(path, "r")};
    assert_non_null(in.file);
    return in;
}

bool next_figure(figure_file *in)
{
    while (!in->rest || !*in->rest) {
        if (getline(&in->row, &in->room, in->file) <= 0) {
            free(in->row);
            fclose(in->file);
            return false;
        }
        in->rest = *in->row == '#' ? NULL : in->row;
        if (!in->rest)
            continue;
        if (*in->row == '{')
            write_file("config.json", strsep(&in->rest, "\t"));
        plan("%s %s", *in->row == '{' ? "config.json" : "", strsep(&in->rest, "\t"));
    }
    in->got = real_of(strsep(&in->rest, "="));
    assert_non_null(in->rest);
    in->wanted = strtod(strsep(&in->rest, " \n"), NULL);
    return true;
}

score score_file(const char *name, double tolerance)
{
    score sum = {0};
    for (figure_file in = open_figures(name); next_figure(&in);) {
        assert_near(in.got, in.wanted, tolerance);
        sum.figures++;
        sum.mean += fabs(in.got / in.wanted - 1);
        sum.worst = fmax(sum.worst, fabs(in.got / in.wanted - 1));
        sum.too_low += in.got < in.wanted;
    }
    assert_true(sum.figures > 0);
    sum.mean /= (double)sum.figures;
    print_message("%s: %zu figures, mean error %.2f%%, worst %.2f%%, %zu too low\n", name,
                  sum.figures, 100 * sum.mean, 100 * sum.worst, sum.too_low);
    return sum;
}

void assert_quoted(const char *key, score measured)
{
    json_object *basis = json_object_object_get(json_at("basis"), key);
    assert_near(json_object_get_double(json_object_object_get(basis, "error")),
                ceil(1000 * measured.mean) / 1000, 1e-9);
}
