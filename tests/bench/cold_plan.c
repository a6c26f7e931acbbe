/* Times a whole plan in a new process, and beside it a peer's command:
 *
 *     bench_cold_plan [PEER ARGUMENT...]
 *
 * Fails if a plan takes 10 ms or 10 MB, or is not 50 times as fast as the peer. Files are in
 * the page cache for both. This is in C because a child's peak memory starts at its parent's. */
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 31,
    MOST_MILLISECONDS = 10,
    MOST_MEGABYTES = 10,
    LEAST_SPEEDUP = 50
};

typedef struct contender {
    const char *label;
    const char *const *words;
    double milliseconds[ROUNDS];
    double megabytes;
} contender;

static double now_in_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool run_once(contender *runner, size_t round)
{
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    int status = -1;
    struct rusage usage = {0};
    const double start = now_in_milliseconds();
    if (posix_spawnp(&child, runner->words[0], &quiet, NULL, (char *const *)runner->words,
                     environ) == 0)
        wait4(child, &status, 0, &usage);
    runner->milliseconds[round] = now_in_milliseconds() - start;
    posix_spawn_file_actions_destroy(&quiet);
    const double megabytes = (double)usage.ru_maxrss * 1024 / 1e6;
    runner->megabytes = megabytes > runner->megabytes ? megabytes : runner->megabytes;
    if (status != 0)
        fprintf(stderr, "%s failed\n", runner->words[0]);
    return status == 0;
}

static int compare_reals(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Returns the median. */
static double print_row(contender *runner)
{
    double *times = runner->milliseconds;
    qsort(times, ROUNDS, sizeof *times, compare_reals);
    printf("%-34s %8.1f %8.1f %8.1f %8.1f\n", runner->label, times[ROUNDS / 2], times[0],
           times[ROUNDS - 1], runner->megabytes);
    return times[ROUNDS / 2];
}

int main(int argc, char **argv)
{
    contender runners[] = {
        {.label = "llama-3.1-8b on rtx-4090",
         .words = (const char *const[]){PROGRAM, "llama-3.1-8b", "--device", "rtx-4090", NULL}},
        {.label = "deepseek-v3 on H100, with advice",
         .words = (const char *const[]){PROGRAM, "deepseek-v3", "--device", "H100", NULL}},
        {.label = "the peer", .words = (const char *const *)argv + 1}};
    const size_t own = 2, count = own + (argc > 1);

    /* In turns, so that a busy spell hits all alike. A first round fills the page cache. */
    for (size_t round = 0; round <= ROUNDS; round++)
        for (size_t i = 0; i < count; i++)
            if (!run_once(&runners[i], round % ROUNDS))
                return 2;

    printf("%-34s %8s %8s %8s %8s\n", "wall time in ms", "median", "least", "most", "peak MB");
    bool holds = true;
    double medians[sizeof runners / sizeof *runners];
    for (size_t i = 0; i < count; i++)
        medians[i] = print_row(&runners[i]);
    for (size_t i = 0; i < own; i++) {
        holds &= medians[i] < MOST_MILLISECONDS && runners[i].megabytes < MOST_MEGABYTES;
        if (count > own) {
            const double speedup = medians[own] / medians[i];
            printf("%s: %.0f times as fast as the peer.\n", runners[i].label, speedup);
            holds &= speedup >= LEAST_SPEEDUP;
        }
    }
    puts(holds ? "The targets hold." : "A target is missed.");
    return !holds;
}
