/* fwplan-check: loads the plugin, and runs the test cases of its kind. core/check/check.h has its
 * arguments and what it tells the library. */
#include "checker.h"

#include "kit/names.h"
#include "kit/text.h"

#include <fcntl.h>
#include <stdlib.h>

static void load(checker *check)
{
    const plugin_file *file = check->session.host.files.items[0];
    announce_call(check, "fwplan_plugin_entry or start");
    list loaded, *estimators = &check->session.estimators;
    if (load_plugins(check->memory, &check->session.host, file->kind, &loaded, &check->error))
        end_bad_input(check);
    check->tested = loaded.items[0];
    check->slot = "the plugin";
    if (file->kind == FWPLAN_PLUGIN_ESTIMATOR)
        *estimators = loaded;
    else if (load_plugins(check->memory, &check->session.host, FWPLAN_PLUGIN_ESTIMATOR, estimators,
                          &check->error))
        end_bad_input(check);
    if (file->kind != FWPLAN_PLUGIN_KERNEL &&
        load_plugins(check->memory, &check->session.host, FWPLAN_PLUGIN_KERNEL,
                     &check->session.kernels, &check->error))
        end_bad_input(check);
    if (compose(check->memory, estimators, &check->session.tasks, &check->error))
        end_broken(check, "does not compose with the other estimators: %s", check->error.message);
    if (check->tested->status != PLUGIN_LOADED)
        end_broken(check, "is refused: %s", check->tested->reason);
}

/* The first case of each kind needs no optional slot. */
static const test_case *const suites[][5] = {
    [FWPLAN_PLUGIN_DEVICE] = {device_cases, memory_cases},
    [FWPLAN_PLUGIN_ESTIMATOR] = {evaluate_cases, prepare_cases, candidates_cases, output_cases},
    [FWPLAN_PLUGIN_SOURCE] = {source_cases},
    [FWPLAN_PLUGIN_FRAMEWORK] = {framework_cases},
    [FWPLAN_PLUGIN_KERNEL] = {kernel_cases}};

static void stop(checker *check, void *self)
{
    check->input = NULL;
    announce_call(check, "stop");
    if (check->tested->descriptor.stop)
        check->tested->descriptor.stop(self);
}

/* State in globals shows when the first instance goes on after the second has stopped. */
static void starts_twice(checker *check)
{
    NEED_SLOT(check, descriptor, start);
    const test_case *basic_case = suites[check->tested->file->kind][0];
    check->is_precondition = true;
    basic_case->run(check);
    check->is_precondition = false;
    check->input = NULL;
    void *second = NULL;
    expect_success(check, CALL(check, descriptor, start, &check->tested->services, &second));
    stop(check, second);
    REPEAT_WITH_NULL_ERROR(check, FWPLAN_OK, descriptor, start, &check->tested->services, &second);
    stop(check, second);
    check->input = "an instance that outlives another";
    basic_case->run(check);
}

static void stops(checker *check)
{
    NEED_SLOT(check, descriptor, stop);
    stop(check, check->tested->self);
}

static const test_case load_case = {"entry", "loads, and its descriptor and tables are sound",
                                    load};
static const test_case last_cases[] = {
    {"start", "works on after a second instance has come and gone", starts_twice},
    {"stop", "returns", stops},
    {0}};

static void add_cases(checker *check, const test_case *suite, list *cases)
{
    for (; suite->slot; suite++)
        list_add(check->memory, cases, suite);
}

static void run_case(checker *check, const test_case *next)
{
    check->input = NULL;
    send_event(EVENT_CASE, next->slot, next->promise);
    if (next != &load_case && !check->tested)
        load(check);
    check->has_called = false;
    if (setjmp(check->next_case))
        return;
    next->run(check);
    send_event(EVENT_KEPT, "", "");
}

/* The reverse of check_command in core/check/command.c. */
static fwplan_status host_of_command(arena *memory, char **arguments, plugin_host *host,
                                     fwplan_error *error)
{
    const size_t count = count_names((const char *const *)arguments);
    ini_file *settings = LIST_NEW(memory, &host->settings.files, ini_file);
    if (!settings)
        return out_of_memory(error);
    for (size_t i = ARGUMENT_SETTINGS; i + FIELDS_OF_A_SETTING <= count; i += FIELDS_OF_A_SETTING) {
        char **fields = arguments + i;
        ini_entry *entry = LIST_NEW(memory, &settings->entries, ini_entry);
        if (!entry)
            return out_of_memory(error);
        *entry = (ini_entry){fields[0], (int)strtol(fields[1], NULL, 10), fields[2], fields[3],
                             fields[4]};
    }
    const list paths = split(memory, arguments[ARGUMENT_FILES], "\n");
    for (size_t i = 0; i < paths.count; i++) {
        const plugin_file *file;
        if (plugin_file_at(memory, paths.items[i], &file, error))
            return FWPLAN_BAD_INPUT;
        list_add(memory, &host->files, file);
    }
    host->settings.data_dirs = split(memory, arguments[ARGUMENT_DATA_DIRS], "\n");
    return open_constants(memory, &host->settings.data_dirs, &host->settings.constants, error);
}

int main(int argc, char **argv)
{
    char **arguments = argv + 1;
    if (argc - 1 < ARGUMENT_SETTINGS) {
        fputs("fwplan-check is started by libfwplan; run `fwplan plugins check FILE`\n", stderr);
        return FWPLAN_BAD_INPUT;
    }
    fcntl(PLUGIN_FD, F_SETFD, FD_CLOEXEC);
    arena memory = {0};
    checker check = {.memory = &memory, .session.host.setup.log = forward_log};
    if (host_of_command(&memory, arguments, &check.session.host, &check.error))
        end_bad_input(&check);
    check.model = *arguments[ARGUMENT_MODEL] ? arguments[ARGUMENT_MODEL] : NULL;
    check.lost_slots = split(&memory, arguments[ARGUMENT_LOST_SLOTS], "\n");

    list cases = {0};
    const plugin_file *file = check.session.host.files.items[0];
    list_add(&memory, &cases, &load_case);
    for (const test_case *const *suite = suites[file->kind]; *suite; suite++)
        add_cases(&check, *suite, &cases);
    add_cases(&check, last_cases, &cases);
    for (size_t i = strtoul(arguments[ARGUMENT_FIRST_CASE], NULL, 10); i < cases.count; i++)
        run_case(&check, cases.items[i]);
    send_event_and_exit(EVENT_DONE, "", "");
}
