/* libfwplan as an embedding program uses it. */
#include "support/support.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>

/* Null on failure, since another thread cannot use cmocka's assertions. */
static void *plan_as_json(void *session)
{
    fwplan_job *job = fwplan_job_new(session);
    fwplan_report *report = NULL;
    char *text = NULL;
    if (!fwplan_job_set(job, "model", "llama-3.1-70b", NULL) &&
        !fwplan_job_set(job, "device", "4090", NULL) && !fwplan_job_set(job, "mfu", "0.45", NULL) &&
        !fwplan_plan(job, &report, NULL))
        fwplan_report_render(report, &(fwplan_style){FWPLAN_STYLE_SIZE, .format = "json"}, &text,
                             NULL);
    fwplan_report_free(report);
    fwplan_job_free(job);
    return text;
}

static fwplan_session *open_session(void)
{
    fwplan_session *session;
    assert_int_equal(fwplan_open(NULL, &session, NULL), FWPLAN_OK);
    return session;
}

TEST(a_report_is_read_by_path_and_outlives_its_session)
{
    fwplan_session *session = open_session();
    fwplan_job *job = fwplan_job_new(session);
    fwplan_report *report;
    assert_int_equal(fwplan_job_set(job, "model", "qwen3-8b", NULL), FWPLAN_OK);
    assert_int_equal(fwplan_job_set(job, "device", "h100", NULL), FWPLAN_OK);
    assert_int_equal(fwplan_plan(job, &report, NULL), FWPLAN_OK);
    fwplan_job_free(job);
    fwplan_close(session);

    uint64_t count;
    double number;
    char *text;
    assert_true(fwplan_report_count(report, "model.parameters", &count));
    assert_int_equal(count, 8190735360);
    assert_true(fwplan_report_number(report, "pretrain.ranks.0.total_bytes", &number));
    assert_string_equal(fwplan_report_text(report, "device.id"), "h100-sxm");
    assert_false(fwplan_report_count(report, "model.checkpoint_bytes", &count));
    assert_false(fwplan_report_number(report, "pretrain.ranks.99.total_bytes", &number));
    assert_null(fwplan_report_text(report, "model.layers"));
    assert_int_equal(fwplan_report_render(report, NULL, &text, NULL), FWPLAN_OK);
    assert_has(text, "Serving on 1 x h100-sxm");
    fwplan_text_free(text);
    fwplan_report_free(report);
}

TEST(a_failure_names_its_option_and_leaves_the_job_as_it_was)
{
    fwplan_session *session = open_session();
    fwplan_job *job = fwplan_job_new(session);
    fwplan_error error;
    assert_int_equal(fwplan_job_set(job, "context", "\033[2J", &error), FWPLAN_BAD_INPUT);
    assert_string_equal(error.option, "context");
    assert_has(error.message, "\\x1b[2J");
    write_file("job.ini", "context = 4k\ntp = 0\n");
    assert_int_equal(fwplan_job_read(job, "job.ini", NULL), FWPLAN_BAD_INPUT);
    assert_null(fwplan_job_get(job, "context"));
    fwplan_job_free(job);
    fwplan_close(session);
}

TEST(threads_share_a_session)
{
    enum {
        THREADS = 4
    };
    fwplan_session *session = open_session();
    char *alone = plan_as_json(session);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, plan_as_json, session), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *together;
        pthread_join(threads[i], &together);
        assert_string_equal(together, alone);
        fwplan_text_free(together);
    }
    fwplan_text_free(alone);
    fwplan_close(session);
}

TEST(the_callers_locale_changes_nothing_and_is_kept)
{
    if (shell("mkdir locales && localedef -i de_DE -f UTF-8 locales/de_DE.UTF-8") != 0)
        skip(); /* Debian's package "locales" has the sources. */
    fwplan_session *session = open_session();
    char *in_c = plan_as_json(session);
    setenv("LOCPATH", "locales", 1);
    assert_non_null(setlocale(LC_NUMERIC, "de_DE.UTF-8"));
    char *in_german = plan_as_json(session);
    const char point = *localeconv()->decimal_point;
    setlocale(LC_NUMERIC, "C");
    unsetenv("LOCPATH");
    assert_int_equal(point, ',');
    assert_string_equal(in_german, in_c);
    fwplan_text_free(in_c);
    fwplan_text_free(in_german);
    fwplan_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_report_is_read_by_path_and_outlives_its_session),
        RUN(a_failure_names_its_option_and_leaves_the_job_as_it_was),
        RUN(threads_share_a_session),
        RUN(the_callers_locale_changes_nothing_and_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
