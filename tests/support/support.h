/* What the suites share. Each test runs in an empty directory that is also its home, with the
 * built fwplan first on the PATH. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fwplan/checked.h>
#include <fwplan/fwplan.h>
#include <json-c/json.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name to declare. */
#define EACH(item, array)                              \
    for (const __typeof__((array)[0]) *item = (array); \
         item < (array) + sizeof(array) / sizeof((array)[0]); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

int enter_scratch(void **state);
int leave_scratch(void **state);
#define TEST(name) static void name(void **state __attribute__((unused)))
#define RUN(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

/* The last command. */
extern struct outcome {
    char command[4096];
    int status;
    char *out;
    char *err;
    json_object *json; /* of `out`, if that is JSON */
} ran;

/* Runs a shell line, and returns its exit status. $TEST_PLUGINS holds one directory for each
 * test plugin, and $SOURCE is the source tree. */
int shell(const char *format, ...) FWPLAN_PRINTF(1, 2);

/* A shell line that must succeed. */
void must(const char *format, ...) FWPLAN_PRINTF(1, 2);

/* "fwplan ARGUMENTS --json", which must succeed. */
void plan(const char *format, ...) FWPLAN_PRINTF(1, 2);

/* The last command ended with `status`, printed nothing, and said `words` in one message. */
void assert_failed(int status, const char *words);

/* "fwplan ARGUMENTS" is refused as bad input. */
void assert_refused(const char *arguments, const char *words);

/* Links the estimators, and the device plugins named between spaces, into a directory. With ONLY,
 * a command sees those and none of this machine's other hardware. */
void pick_plugins(const char *names);
#define ONLY " --no-default-plugins --plugins-dir only"

/* No process whose id is in the file "pids" is alive, once the system has had time to end them. */
void assert_all_ended(void);

/* Makes the directories on the way. */
void write_file(const char *path, const char *content);

/* Paths into the last command's JSON, such as "pretrain.ranks.0.layers". They must exist. */
json_object *json_at(const char *format, ...) FWPLAN_PRINTF(1, 2);
uint64_t count_of(const char *path);
double real_of(const char *path);
const char *text_of(const char *path);
bool is_true(const char *path);
size_t length_of(const char *path);

/* The JSON at a path as text, to look for words in. */
const char *dump_of(const char *path);

/* The words of one piece of advice, joined by spaces. */
const char *advised_flags(const char *task, size_t index);

void assert_has(const char *text, const char *words);
void assert_lacks(const char *text, const char *words);

/* cmocka's own rounds to float, and passes NaN. */
void assert_near(double got, double wanted, double relative_error);

/* Seeded, so that a failure repeats. */
uint64_t random_below(uint64_t bound);
#define RANDOM_ITEM(array) ((array)[random_below(sizeof(array) / sizeof((array)[0]))])

#endif
