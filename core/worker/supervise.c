/* Runs one command, and sees to it that neither it nor anything that it started outlives the
 * lifeline. The library then needs no signal handler, and is covered against SIGKILL too. */
#include "base/process_tree.h"
#include "worker/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#if defined(__linux__)
#include <sys/prctl.h>
#endif

enum {
    MOST_AT_ONCE = 4096
};

/* A signal arrives as a byte in this pipe, so that one poll waits for everything. */
static int signals[2];

static void on_signal(int number)
{
    const int saved = errno;
    const char byte = (char)number;
    (void)!write(signals[1], &byte, 1);
    errno = saved;
}

static bool open_pipe(int *ends)
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

static bool catch_signals(void)
{
    static const int caught[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
    if (!open_pipe(signals) || fcntl(signals[1], F_SETFL, O_NONBLOCK))
        return false;
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof caught / sizeof caught[0]; i++)
        sigaction(caught[i], &action, NULL);
    return true;
}

static _Noreturn void become(char **command, int failure_pipe)
{
    setpgid(0, 0);
    close(LIFELINE_FD);

    /* A crash is an answer here, and should leave no core file in the user's directory. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#if defined(__linux__)
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    /* If memory does run out, the kernel should pick this and not someone's work. */
    const int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    (void)!write(score, "1000", 4);
#endif
    execvp(command[0], command);
    const int fault = errno;
    (void)!write(failure_pipe, &fault, sizeof fault);
    _exit(127);
}

/* Reaps whatever has ended. Returns false once nothing is left. */
static bool reap(pid_t child, bool *child_has_ended, end_report *end)
{
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended == child) {
            *child_has_ended = true;
            end->wait_status = status;
        }
    }
    return ended == 0;
}

static bool wait_for_more(void)
{
    struct pollfd waits[] = {{LIFELINE_FD, POLLIN, 0}, {signals[0], POLLIN, 0}};
    char number = SIGCHLD;
    if (poll(waits, 2, -1) > 0 && waits[1].revents)
        (void)!read(signals[0], &number, 1);
    return !waits[0].revents && number == SIGCHLD;
}

/* A process that left the group, or whose parent has gone, is still a descendant of a subreaper. */
static void end_everything(pid_t child, bool *child_has_ended, end_report *end)
{
    kill(-child, SIGKILL);
    while (reap(child, child_has_ended, end)) {
        pid_t left[MOST_AT_ONCE];
        const size_t count = list_descendants(getpid(), left, MOST_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            kill(left[i], SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

static uint64_t peak_of_children(void)
{
    struct rusage usage;
    if (getrusage(RUSAGE_CHILDREN, &usage))
        return 0;
#if defined(__APPLE__)
    return (uint64_t)usage.ru_maxrss;
#else
    return (uint64_t)usage.ru_maxrss * 1024;
#endif
}

int supervise(char **command)
{
#if defined(__linux__)
    prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
    int failure[2];
    if (!catch_signals() || !open_pipe(failure))
        return FWPLAN_FAILED;
    const pid_t child = fork();
    if (child == 0)
        become(command, failure[1]);
    start_report start = {child < 0 ? errno : 0};
    close(failure[1]);
    close(PLUGIN_FD);
    (void)!read(failure[0], &start.exec_errno, sizeof start.exec_errno);
    send_all(LIFELINE_FD, &start, sizeof start);
    if (child < 0)
        return FWPLAN_FAILED;

    end_report end = {0};
    bool has_ended = false;
    while (reap(child, &has_ended, &end) && !has_ended && wait_for_more())
        continue;
    end_everything(child, &has_ended, &end);
    end.peak_bytes = peak_of_children();
    send_all(LIFELINE_FD, &end, sizeof end);
    return FWPLAN_OK;
}
