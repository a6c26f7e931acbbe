#include "fixture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct hub_fixture hub;

static void *library;
static pid_t server;
static int lifeline;

static void keep_warning(const fwplan_host *host, fwplan_log_level level, const char *message)
{
    (void)host;
    if (level == FWPLAN_LOG_WARNING)
        snprintf(hub.warning, sizeof hub.warning, "%s", message);
}

static const char *setting(const fwplan_host *host, const char *key)
{
    (void)host;
    char name[64];
    snprintf(name, sizeof name, "hub_%s", key);
    return getenv(name);
}

static void read_addresses(int descriptor)
{
    char line[64], *rest = line;
    FILE *output = fdopen(descriptor, "r");
    assert_non_null(output);
    assert_non_null(fgets(line, sizeof line, output));
    fclose(output);
    char *const urls[] = {hub.url, hub.other_url, hub.secure_url, hub.dead_url};
    EACH(url, urls)
        snprintf(*url, sizeof hub.url, "http%s://127.0.0.1:%d", *url == hub.secure_url ? "s" : "",
                 (int)strtol(rest, &rest, 10));
}

static void make_pipe(int ends[2])
{
    assert_int_equal(pipe(ends), 0);
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

static void start_server(void)
{
    char python[] = PYTHON, flags[] = "-IS", script[] = SOURCE_DIR "/tests/hub/server.py";
    int input[2], output[2];
    make_pipe(input);
    make_pipe(output);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    char *const words[] = {python, flags, script, NULL};
    assert_int_equal(posix_spawn(&server, python, &actions, NULL, words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    lifeline = input[1];
    read_addresses(output[0]);
    setenv("HF_ENDPOINT", hub.url, 1);
}

static void stop_server(void)
{
    close(lifeline);
    waitpid(server, NULL, 0);
}

void restart_server(void)
{
    stop_server();
    start_server();
}

int enter_hub(void **state)
{
    const fwplan_plugin *(*entry)(void);
    if (enter_scratch(state) || !(library = dlopen(LIBRARY_DIR "/fwplan/source-hub.so", RTLD_NOW)))
        return -1;
    *(void **)&entry = dlsym(library, "fwplan_plugin_entry");
    hub = (struct hub_fixture){
        .source = entry()->vtable,
        .host = {.size = FWPLAN_HOST_SIZE, .log = keep_warning, .setting = setting}};
    static const char *const variables[] = {"HF_HUB_OFFLINE", "hub_deadline", "hub_cache_mib",
                                            "hub_connect_timeout"};
    EACH(name, variables)
        unsetenv(*name);
    write_file("hub/acme/tiny/refs/main", COMMIT);
    write_file(TINY "config.json", CONFIG);
    start_server();
    return 0;
}

static void close_model(void)
{
    if (hub.model)
        hub.source->close(hub.model);
    hub.model = NULL;
}

int leave_hub(void **state)
{
    close_model();
    stop_server();
    return dlclose(library) || leave_scratch(state);
}

void set_quirk(const char *name, const char *text)
{
    char path[64];
    snprintf(path, sizeof path, "quirks/%s", name);
    write_file(path, text);
}

void push_next_commit(const char *revision)
{
    char path[64];
    snprintf(path, sizeof path, "hub/acme/tiny/refs/%s", revision);
    write_file("hub/acme/tiny/" NEXT_COMMIT "/config.json", "next");
    write_file(path, NEXT_COMMIT);
}

static unsigned char *pattern(uint64_t offset, size_t length)
{
    unsigned char *bytes = malloc(length);
    assert_non_null(bytes);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (unsigned char)((offset + i) * UINT64_C(0x9e3779b97f4a7c15) >> 56);
    return bytes;
}

void write_pattern(const char *path, size_t length)
{
    write_file(path, "");
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    unsigned char *bytes = pattern(0, length);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    free(bytes);
    assert_int_equal(fclose(file), 0);
}

fwplan_status open_name(const char *name)
{
    close_model();
    write_file("requests", "");
    hub.error = (fwplan_error){0};
    *hub.warning = '\0';
    return hub.source->open(&hub.host, name, &hub.model, &hub.error);
}

void assert_opens(const char *name)
{
    if (open_name(name))
        fail_msg("%s did not open: %s", name, hub.error.message);
}

void assert_not_opened(const char *name, fwplan_status status, const char *words)
{
    const fwplan_status got = open_name(name);
    assert_has(hub.error.message, words);
    assert_int_equal(got, status);
}

void assert_listed(const char *paths_between_spaces)
{
    char joined[1024] = "";
    const char *const *paths;
    assert_int_equal(hub.source->list(hub.model, &paths, &hub.error), FWPLAN_OK);
    for (size_t used = 0; *paths && used < sizeof joined; paths++)
        used +=
            (size_t)snprintf(joined + used, sizeof joined - used, "%s%s", used ? " " : "", *paths);
    assert_string_equal(joined, paths_between_spaces);
}

static void assert_bytes(const char *path, uint64_t offset, const void *wanted, size_t length)
{
    char *got = malloc(length + 1);
    assert_non_null(got);
    if (hub.source->read(hub.model, path, offset, got, length, &hub.error))
        fail_msg("%s was not read: %s", path, hub.error.message);
    assert_int_equal(memcmp(got, wanted, length), 0);
    free(got);
}

void assert_text(const char *path, const char *text)
{
    uint64_t size;
    assert_int_equal(hub.source->file_size(hub.model, path, &size, &hub.error), FWPLAN_OK);
    assert_int_equal(size, strlen(text));
    assert_bytes(path, 0, text, size);
}

void assert_pattern(const char *path, uint64_t offset, size_t length)
{
    unsigned char *wanted = pattern(offset, length);
    assert_bytes(path, offset, wanted, length);
    free(wanted);
}

size_t requests_with(const char *words)
{
    char line[1024];
    size_t count = 0;
    FILE *log = fopen("requests", "r");
    assert_non_null(log);
    while (fgets(line, sizeof line, log))
        count += strstr(line, words) != NULL;
    fclose(log);
    return count;
}
