#include "support/support.h"

#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct outcome ran;

static char scratch[PATH_MAX];
static uint64_t random_state;

static void forget(void)
{
    free(ran.out);
    free(ran.err);
    json_object_put(ran.json);
    ran = (struct outcome){0};
}

static void set_search_path(void)
{
    const char *before = getenv("PATH");
    char *path;
    if (before && strncmp(before, BUILD_DIR ":", sizeof BUILD_DIR) == 0)
        return;
    assert_true(asprintf(&path, "%s:%s", BUILD_DIR, before ? before : "/usr/bin:/bin") > 0);
    setenv("PATH", path, 1);
    free(path);
}

/* Nothing of the user's may lead a test to a hub, a proxy or a cache. */
static void forget_network(void)
{
    static const char *const patterns[] = {"HF_*",           "HUGGING*",  "TRANSFORMERS_*",
                                           "XDG_CACHE_HOME", "*_proxy",   "*_PROXY",
                                           "*_CA_BUNDLE",    "SSL_CERT_*"};
    for (size_t i = 0; environ[i];) {
        char name[128];
        const char *entry = environ[i];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "="), entry);
        EACH(pattern, patterns)
            if (fnmatch(*pattern, name, 0) == 0)
                unsetenv(name);
        i += environ[i] == entry;
    }
    setenv("HF_HUB_OFFLINE", "1", 1);
}

int enter_scratch(void **state)
{
    (void)state;
    static const char *const inherited[] = {
        "XDG_CONFIG_HOME", "FWPLAN_PLUGINS_DIR",   "FWPLAN_DATA_DIR",     "FWPLAN_DEBUG",
        "NO_COLOR",        "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};
    EACH(name, inherited)
        unsetenv(*name);
    char system[PATH_MAX + 8];
    snprintf(scratch, sizeof scratch, "/tmp/fwplan-test-XXXXXX");
    umask(022);
    if (!mkdtemp(scratch) || chdir(scratch))
        return -1;
    snprintf(system, sizeof system, "%s/etc", scratch);
    setenv("HOME", scratch, 1);
    setenv("FWPLAN_SYSTEM_DIR", system, 1);
    setenv("TEST_PLUGINS", BUILD_DIR "/tests/plugins", 1);
    setenv("SOURCE", SOURCE_DIR, 1);
    forget_network();
    set_search_path();
    random_state = 20261225;
    return 0;
}

static int run_shell(const char *line)
{
    char name[] = "sh", flag[] = "-c";
    char *const words[] = {name, flag, (char *)line, NULL};
    pid_t child;
    int status;
    if (posix_spawn(&child, "/bin/sh", NULL, NULL, words, environ) ||
        waitpid(child, &status, 0) < 0)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int leave_scratch(void **state)
{
    (void)state;
    char line[PATH_MAX + 16];
    snprintf(line, sizeof line, "rm -rf '%s'", scratch);
    forget();
    return chdir("/") || run_shell(line);
}

static char *slurp(const char *name)
{
    char path[PATH_MAX + 16], *text = NULL;
    size_t room = 0;
    snprintf(path, sizeof path, "%s/%s", scratch, name);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    if (getdelim(&text, &room, '\0', file) < 0) {
        free(text);
        text = strdup("");
    }
    fclose(file);
    return text;
}

FWPLAN_PRINTF(2, 0)
static int capture(const char *prefix, const char *format, va_list arguments, const char *suffix)
{
    /* The arguments may point into the last outcome. */
    char middle[sizeof ran.command - 32], line[sizeof ran.command + 2 * sizeof scratch + 64];
    assert_true(vsnprintf(middle, sizeof middle, format, arguments) < (int)sizeof middle);
    forget();
    snprintf(ran.command, sizeof ran.command, "%s%s%s", prefix, middle, suffix);
    snprintf(line, sizeof line, "{ %s\n} </dev/null >'%s/.out' 2>'%s/.err'", ran.command, scratch,
             scratch);
    ran.status = run_shell(line);
    ran.out = slurp(".out");
    ran.err = slurp(".err");
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    ran.json = json_tokener_parse_ex(tokener, ran.out, (int)strlen(ran.out) + 1);
    json_tokener_free(tokener);
    return ran.status;
}

static void fail_with(const char *complaint, const char *subject)
{
    fail_msg("%s %s\ncommand: %s\nstatus: %d\nstderr: %s", complaint, subject, ran.command,
             ran.status, ran.err ? ran.err : "");
}

int shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    capture("", format, arguments, "");
    va_end(arguments);
    return ran.status;
}

void must(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    capture("", format, arguments, "");
    va_end(arguments);
    if (ran.status)
        fail_with("expected", "success");
}

void plan(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    capture("fwplan ", format, arguments, " --json");
    va_end(arguments);
    if (ran.status || !ran.json)
        fail_with("expected", "a JSON report");
}

void assert_failed(int status, const char *words)
{
    const bool is_one_message =
        strncmp(ran.err, "fwplan: ", 8) == 0 && !strstr(ran.err, "\nfwplan: ");
    if (ran.status != status || *ran.out || !is_one_message || !strstr(ran.err, words))
        fail_with("expected one error with:", words);
}

void assert_refused(const char *arguments, const char *words)
{
    shell("fwplan %s", arguments);
    assert_failed(FWPLAN_BAD_INPUT, words);
}

void pick_plugins(const char *names)
{
    must("mkdir -p only && ln -sf '%s'/fwplan/estimator-* only && for name in %s; do ln -sf "
         "'%s'/fwplan/device-$name.so only; done",
         LIBRARY_DIR, names, LIBRARY_DIR);
}

void assert_all_ended(void)
{
    must("test -s pids && for pid in $(cat pids); do tries=0; while kill -0 $pid; do "
         "tries=$((tries + 1)); [ $tries -lt 1000 ] || exit 1; sleep 0.01; done; done");
}

void write_file(const char *path, const char *content)
{
    char directory[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(directory, sizeof directory, "%.*s", (int)(slash - path), path);
        mkdir(directory, 0755);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(content, file);
    assert_int_equal(fclose(file), 0);
}

json_object *json_at(const char *format, ...)
{
    char path[256], steps[sizeof path];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    json_object *found = ran.json;
    char *rest = memcpy(steps, path, sizeof path);
    for (const char *step; (step = strsep(&rest, "."));) {
        const size_t index = strtoul(step, NULL, 10);
        if (json_object_is_type(found, json_type_array) && index < json_object_array_length(found))
            found = json_object_array_get_idx(found, index);
        else if (!json_object_object_get_ex(found, step, &found))
            fail_with("the report lacks", path);
    }
    return found;
}

static json_object *typed(const char *path, json_type type)
{
    json_object *found = json_at("%s", path);
    if (!json_object_is_type(found, type) &&
        !(type == json_type_double && json_object_is_type(found, json_type_int)))
        fail_with("another type was expected at", path);
    return found;
}

uint64_t count_of(const char *path)
{
    return json_object_get_uint64(typed(path, json_type_int));
}

double real_of(const char *path)
{
    return json_object_get_double(typed(path, json_type_double));
}

const char *text_of(const char *path)
{
    return json_object_get_string(typed(path, json_type_string));
}

bool is_true(const char *path)
{
    return json_object_get_boolean(typed(path, json_type_boolean));
}

size_t length_of(const char *path)
{
    return json_object_array_length(typed(path, json_type_array));
}

const char *dump_of(const char *path)
{
    return json_object_to_json_string_ext(json_at("%s", path), JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *advised_flags(const char *task, size_t index)
{
    static char flags[512];
    json_object *words = json_at("%s.advice.%zu.args", task, index);
    size_t used = 0;
    for (size_t i = 0; i < json_object_array_length(words) && used < sizeof flags; i++)
        used += (size_t)snprintf(flags + used, sizeof flags - used, "%s%s", i ? " " : "",
                                 json_object_get_string(json_object_array_get_idx(words, i)));
    return flags;
}

void assert_has(const char *text, const char *words)
{
    if (!text || !strstr(text, words))
        fail_msg("\"%s\" is not in:\n%s\ncommand: %s", words, text ? text : "(null)", ran.command);
}

void assert_lacks(const char *text, const char *words)
{
    if (strstr(text, words))
        fail_msg("\"%s\" is in:\n%s\ncommand: %s", words, text, ran.command);
}

void assert_near(double got, double wanted, double relative_error)
{
    if (!(fabs(got - wanted) <= relative_error * fabs(wanted)))
        fail_msg("%.17g is not within %g of %.17g\ncommand: %s", got, relative_error, wanted,
                 ran.command);
}

/* SplitMix64 */
uint64_t random_below(uint64_t bound)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (bits ^ bits >> 31) % bound;
}
