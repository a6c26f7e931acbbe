/* A device plugin that misbehaves in the way that UNRULY names. It leaves its process id in the
 * file "pids", and that of any child. */
#include <fwplan/device.h>

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is(const char *way)
{
    const char *asked = getenv("UNRULY");
    return asked && strcmp(asked, way) == 0;
}

static void record_pid(void)
{
    FILE *file = fopen("pids", "a");
    if (file) {
        fprintf(file, "%d\n", getpid());
        fclose(file);
    }
}

static void crash_if(const char *way)
{
    if (is(way)) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
}

static void hang_if(const char *way)
{
    if (!is(way))
        return;
    signal(SIGTERM, SIG_IGN);
    if (fork() == 0) {
        setsid();
        record_pid();
    }
    for (;;)
        pause();
}

static fwplan_status enumerate(void *self, uint32_t *count, fwplan_error *error)
{
    (void)error;
    const fwplan_host *host = self;
    crash_if("crash");
    hang_if("hang");
    if (is("exit")) {
        fputs("driver: giving up\n", stderr);
        _exit(7);
    }
    while (is("flood"))
        puts("a line");
    while (is("log_flood"))
        host->log(host, FWPLAN_LOG_WARNING, "a line");
    for (int file = 3; is("scribble") && file < 10; file++)
        (void)!write(file, "scribble", 8);
    if (is("chatter"))
        fputs("driver: hello\n", stderr);
    *count = is("endless") ? UINT32_MAX : 1U + is("one_bad");
    return FWPLAN_OK;
}

static fwplan_status describe(void *self, uint32_t index, fwplan_device *device,
                              fwplan_error *error)
{
    (void)self;
    if (is("one_bad") && index == 0)
        return fwplan_fail(error, FWPLAN_FAILED, "it fell off the bus");
    memset(device->name, 'x', is("unterminated") ? sizeof device->name : 3);
    device->memory_bytes = is("huge") ? UINT64_MAX : 64 * FWPLAN_GIB;
    device->compute_dtype = FWPLAN_BF16;
    device->bf16_tflops = is("nan") ? NAN : 1;
    device->flags = FWPLAN_DEVICE_UNIFIED;
    return FWPLAN_OK;
}

/* The open device is its generator's state, which it leaves in the file "rng" as it changes. */
static fwplan_status set_state(void *opened, const void *state, size_t bytes, fwplan_error *error)
{
    FILE *file = fopen("rng", "a");
    if (!file)
        return fwplan_fail(error, FWPLAN_FAILED, "no file");
    fprintf(file, "%d\n", *(int *)memcpy(opened, state, bytes));
    fclose(file);
    return FWPLAN_OK;
}

static fwplan_status get_state(void *opened, void *state, size_t *bytes, fwplan_error *error)
{
    (void)error;
    memcpy(state, opened, *bytes = sizeof(int));
    return FWPLAN_OK;
}

static fwplan_status fill_random(void *opened, void *buffer, fwplan_error *error)
{
    (void)buffer;
    return set_state(opened, &(int){*(int *)opened + 1}, sizeof(int), error);
}

static fwplan_status open_device(void *self, uint32_t index, void **opened, fwplan_error *error)
{
    static int state = 1000;
    const fwplan_host *host = self;
    (void)index;
    (void)error;
    for (; is("busy_in_open"); usleep(100000))
        host->log(host, FWPLAN_LOG_PROGRESS, "nearly there");
    *opened = &state;
    return FWPLAN_OK;
}

static fwplan_status allocate(void *opened, uint64_t bytes, void **buffer, fwplan_error *error)
{
    (void)bytes;
    (void)error;
    hang_if("hang_in_allocate");
    *buffer = opened;
    return FWPLAN_OK;
}

static void release(void *opened, void *buffer)
{
    (void)opened;
    (void)buffer;
}

static fwplan_status measure(void *opened, fwplan_measurement *result, fwplan_error *error)
{
    (void)opened;
    (void)error;
    crash_if("crash_in_measure");
    result->bandwidth_gbps = INFINITY;
    return FWPLAN_OK;
}

static void stop(void *self)
{
    (void)self;
    hang_if("hang_in_stop");
}

const fwplan_plugin *fwplan_plugin_entry(void)
{
    static const fwplan_device_vtable vtable = {.size = FWPLAN_DEVICE_VTABLE_SIZE,
                                                .enumerate = enumerate,
                                                .describe = describe,
                                                .open = open_device,
                                                .allocate = allocate,
                                                .release = release,
                                                .fill_random = fill_random,
                                                .get_rng_state = get_state,
                                                .set_rng_state = set_state,
                                                .measure = measure};
    static const fwplan_plugin plugin = {FWPLAN_PLUGIN_HEADER, .kind = FWPLAN_PLUGIN_DEVICE,
                                         .name = FILE_NAME,    .version = "1",
                                         .vtable = &vtable,    .stop = stop};
    record_pid();
    crash_if("crash_on_load");
    return &plugin;
}
