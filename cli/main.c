#include "cli.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static fwplan_status no_memory(fwplan_error *error)
{
    return fwplan_fail(error, FWPLAN_FAILED, "out of memory");
}

/* What lasts as long as the program. */
typedef struct program {
    setup_flags flags;
    progress line;
} program;

/* A report that goes to a file may never be read by the person who is watching. */
static void repeat_warnings(const fwplan_report *report, const fwplan_style *style,
                            const char *path)
{
    const bool is_in_sight = !path && is_output_in_sight() &&
                             strcasecmp(style->format, "json") != 0 &&
                             !fwplan_report_text(report, "emit.text");
    for (size_t i = 0; !is_in_sight && fwplan_report_warning(report, i); i++)
        print_message("fwplan: warning: ", fwplan_report_warning(report, i));
}

static fwplan_status deliver(const program *self, const fwplan_report *report,
                             const fwplan_job *job, const invocation *asked, fwplan_error *error)
{
    fwplan_style style = style_for(fwplan_job_get(job, "format"), asked->output);
    style.setup_words = self->flags.words;
    char *text;
    fwplan_status status = fwplan_report_render(report, &style, &text, error);
    if (!status)
        status = write_output(asked->output, text, error);
    if (!status)
        repeat_warnings(report, &style, asked->output);
    fwplan_text_free(text);
    return status;
}

static fwplan_status ask(const fwplan_job *job, const invocation *asked, fwplan_report **report,
                         fwplan_error *error)
{
    if (asked->wants_help)
        return ask_for_help(job, asked, report, error);
    if (asked->checks_plugin)
        return fwplan_check_plugin(job, asked->checked_file, asked->checked_model, report, error);
    if (asked->command->answer)
        return asked->command->answer(job, report, error);
    return asked->command->answer_with_words(job, asked->words, report, error);
}

static fwplan_status answer(program *self, const fwplan_job *job, const invocation *asked,
                            fwplan_error *error)
{
    if (asked->wants_version) {
        char line[128];
        snprintf(line, sizeof line, "fwplan %s, plugin ABI %d.%d\n", fwplan_version(),
                 FWPLAN_ABI_MAJOR, FWPLAN_ABI_MINOR);
        return write_output(asked->output, line, error);
    }
    fwplan_report *report;
    const fwplan_status verdict = ask(job, asked, &report, error);
    end_progress(&self->line);
    fwplan_status delivery = report ? save_results(report, asked, error) : FWPLAN_OK;
    if (report && !delivery)
        delivery = deliver(self, report, job, asked, error);
    fwplan_report_free(report);
    return delivery ? delivery : verdict;
}

static fwplan_status run(program *self, char *const *words, fwplan_error *error)
{
    fwplan_setup setup = {.size = FWPLAN_SETUP_SIZE, .log = print_log, .log_user = &self->line};
    fwplan_session *session;
    fwplan_status status;
    if ((status = read_setup(words, &self->flags, &setup, error)) ||
        (status = fwplan_open(&setup, &session, error)))
        return status;
    fwplan_job *job = fwplan_job_new(session);
    invocation asked = {0};
    status = job ? read_arguments(words, session, job, &asked, error) : no_memory(error);
    if (!status && !*words && !fwplan_job_get(job, "model") && !fwplan_job_get(job, "params"))
        asked.command = command_named("fits");
    asked.command = asked.command ? asked.command : commands;
    if (!status)
        status = check_outputs(job, &setup, &asked, error);
    if (!status && !fwplan_job_get(job, "format"))
        status = fwplan_job_set(job, "format", format_of(asked.output), error);
    if (!status)
        status = answer(self, job, &asked, error);
    fwplan_job_free(job);
    fwplan_close(session);
    return status;
}

int main(int argc, char **argv)
{
    /* A closed pipe and a limit on file size then come back from write() as errors. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    fwplan_error error = {0};
    program self = {.flags = {calloc((size_t)argc + 1, sizeof(char *)),
                              calloc((size_t)argc + 1, sizeof(char *))},
                    .line = {.lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER}};
    fwplan_status status;
    if (!self.flags.directories || !self.flags.words)
        status = no_memory(&error);
    else if (argc > 1 && strcmp(argv[1], "__complete") == 0)
        status = complete(argv + 2, (size_t)argc - 2, &self.flags, &error);
    else
        status = run(&self, argv + (argc > 0), &error);
    end_progress(&self.line);
    free(self.flags.directories);
    free(self.flags.words);
    if (status)
        print_error(&error);
    return status <= FWPLAN_NOTHING_FITS ? (int)status : FWPLAN_FAILED;
}
