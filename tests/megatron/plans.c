#include "megatron/plans.h"

#include <stdlib.h>

char *figures_of_plan(void)
{
    /* Advice names the options that were given. */
    json_object_object_del(json_at("pretrain"), "advice");
    char *text;
    assert_true(asprintf(&text, "%llu %llu %s", (unsigned long long)count_of("model.parameters"),
                         (unsigned long long)count_of("model.active_parameters"),
                         dump_of("pretrain")) > 0);
    return text;
}

void assert_is_sample_run(const char *arguments)
{
    plan(SAMPLE_RUN);
    char *wanted = figures_of_plan();
    plan("%s", arguments);
    char *got = figures_of_plan();
    assert_string_equal(got, wanted);
    free(got);
    free(wanted);
}
