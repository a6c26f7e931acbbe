#include "support/score.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

score score_file(const char *name, double tolerance)
{
    char path[1024], *line = NULL;
    size_t room = 0;
    snprintf(path, sizeof path, SOURCE_DIR "/tests/data/%s", name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    score sum = {0};
    while (getline(&line, &room, file) > 0) {
        if (*line == '#')
            continue;
        char *rest = line;
        if (*line == '{')
            write_file("config.json", strsep(&rest, "\t"));
        plan("%s %s", *line == '{' ? "config.json" : "", strsep(&rest, "\t"));
        while (rest && *rest) {
            const double got = real_of(strsep(&rest, "="));
            const double wanted = rest ? strtod(strsep(&rest, " \n"), NULL) : NAN;
            assert_near(got, wanted, tolerance);
            sum.figures++;
            sum.mean += fabs(got / wanted - 1);
            sum.worst = fmax(sum.worst, fabs(got / wanted - 1));
            sum.too_low += got < wanted;
        }
    }
    free(line);
    fclose(file);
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
