/* The promises of device.h about memory and random data, on the first device. */
#include "check/exam.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A driver's counters move by themselves, so a change of half a buffer counts as one. */
#define BUFFER_BYTES (16 * FWPLAN_MIB)
#define NOTICED_BYTES (BUFFER_BYTES / 2)

enum {
    STATE_ROOM = 4096 /* what the worker gives it */
};

static void *allocate(exam *at, void *opened)
{
    void *made = NULL;
    const fwplan_status status = CALL(at, device, allocate, opened, BUFFER_BYTES, &made);
    if (status == FWPLAN_NO_MEMORY)
        untried(at, "what needs 16 MiB of the device: %s", at->error.message);
    expect_success(at, status);
    return made;
}

static void *open_to_allocate(exam *at)
{
    NEED(at, device, allocate);
    NEED(at, device, release);
    return open_device(at);
}

static fwplan_usage own_usage(exam *at)
{
    NEED(at, device, usage);
    fwplan_usage usage = {.size = FWPLAN_USAGE_SIZE};
    expect_success(at, CALL(at, device, usage, at->subject->self, 0, 0, &usage));
    if (usage.in_use_bytes > usage.reserved_bytes)
        broken(at, "gives more in_use_bytes than reserved_bytes");
    return usage;
}

static void allocates(exam *at)
{
    NEED(at, device, allocate);
    at->slot = "allocate";
    if (!at->subject->device.release || !at->subject->device.open)
        broken(at, "is of no use without open and release");
    void *opened = open_device(at), *first = allocate(at, opened), *second = NULL;
    REPEAT_UNHEARD(at, FWPLAN_OK, device, allocate, opened, BUFFER_BYTES, &second);
    if (first == second)
        broken(at, "hands out a buffer that is still in use");
    CALL_PLAIN(at, device, release, opened, first);
    CALL_PLAIN(at, device, release, opened, second);
    close_device(at, opened);
}

static void refuses_too_much(exam *at)
{
    void *opened = open_to_allocate(at), *made = NULL;
    const fwplan_device device = first_device(at);
    if (device.flags & FWPLAN_DEVICE_UNIFIED || device.type == FWPLAN_DEVICE_CPU)
        untried(at, "asking for too much, since this device's memory is the host's");
    const uint64_t bytes = fwplan_mul(device.memory_bytes, 2);
    at->input = "twice the device's memory";
    const fwplan_status status = CALL(at, device, allocate, opened, bytes, &made);
    if (!status)
        broken(at, "succeeds, so its memory is not real");
    if (status != FWPLAN_NO_MEMORY)
        broken(at, "fails with another status than FWPLAN_NO_MEMORY: %s", at->error.message);
    REPEAT_UNHEARD(at, status, device, allocate, opened, bytes, &made);
    close_device(at, opened);
}

static void tells_usage_unopened(exam *at)
{
    NEED(at, device, usage);
    first_device(at);
    fwplan_usage usage = own_usage(at);
    at->input = "another process";
    usage = (fwplan_usage){.size = FWPLAN_USAGE_SIZE};
    const fwplan_status status = CALL(at, device, usage, at->subject->self, 0, getppid(), &usage);
    usage = (fwplan_usage){.size = FWPLAN_USAGE_SIZE};
    REPEAT_UNHEARD(at, status, device, usage, at->subject->self, 0, getppid(), &usage);
}

static void sees_allocations(exam *at)
{
    void *opened = open_to_allocate(at);
    const uint64_t before = own_usage(at).in_use_bytes;
    void *made = allocate(at, opened);
    const uint64_t held = own_usage(at).in_use_bytes;
    if (held < before + NOTICED_BYTES)
        broken(at,
               "does not see allocate's memory: 16 MiB took in_use_bytes from %" PRIu64
               " to %" PRIu64,
               before, held);
    CALL_PLAIN(at, device, release, opened, made);
    if (own_usage(at).in_use_bytes + NOTICED_BYTES > held)
        broken(at, "still counts a buffer as in use after release");
    close_device(at, opened);
}

static void expect_given_back(exam *at, const char *slot, uint64_t held)
{
    const uint64_t left = own_usage(at).reserved_bytes;
    at->slot = slot;
    if (held < NOTICED_BYTES)
        untried(at, "what needs usage to see allocate's memory");
    if (left + NOTICED_BYTES > held)
        broken(at, "does not give the memory back: usage still has %" PRIu64 " reserved_bytes",
               left);
}

static void trims(exam *at)
{
    NEED(at, device, trim);
    void *opened = open_to_allocate(at), *made = allocate(at, opened);
    const uint64_t held = own_usage(at).reserved_bytes;
    CALL_PLAIN(at, device, release, opened, made);
    expect_success(at, CALL(at, device, trim, opened));
    REPEAT_UNHEARD(at, FWPLAN_OK, device, trim, opened);
    expect_given_back(at, "trim", held);
    close_device(at, opened);
}

static void frees_on_close(exam *at)
{
    NEED(at, device, close);
    void *opened = open_to_allocate(at);
    allocate(at, opened);
    const uint64_t held = own_usage(at).reserved_bytes;
    close_device(at, opened);
    expect_given_back(at, "close", held);
}

static void fills(exam *at)
{
    NEED(at, device, fill_random);
    void *opened = open_to_allocate(at), *made = allocate(at, opened);
    expect_success(at, CALL(at, device, fill_random, opened, made));
    REPEAT_UNHEARD(at, FWPLAN_OK, device, fill_random, opened, made);
    CALL_PLAIN(at, device, release, opened, made);
    close_device(at, opened);
}

typedef struct generator {
    size_t bytes;
    unsigned char state[STATE_ROOM];
} generator;

static generator generator_of(exam *at, void *opened)
{
    generator now = {.bytes = sizeof now.state};
    expect_success(at, CALL(at, device, get_rng_state, opened, now.state, &now.bytes));
    if (now.bytes > sizeof now.state)
        broken(at, "succeeds with a state of %zu bytes in a room of %d", now.bytes, STATE_ROOM);
    return now;
}

static void minds_the_room(exam *at)
{
    NEED(at, device, get_rng_state);
    void *opened = open_device(at);
    const size_t needed = generator_of(at, opened).bytes;
    unsigned char blank[STATE_ROOM], state[STATE_ROOM];
    memset(blank, 0xa5, sizeof blank);
    memcpy(state, blank, sizeof state);
    size_t room = 0;
    at->input = "a room of 0 bytes";
    const fwplan_status status = CALL(at, device, get_rng_state, opened, state, &room);
    if (memcmp(state, blank, sizeof state) != 0)
        broken(at, "writes past it");
    if (room != needed)
        broken(at, "leaves %zu in *bytes, where its state needs %zu", room, needed);
    room = 0;
    REPEAT_UNHEARD(at, status, device, get_rng_state, opened, state, &room);
    close_device(at, opened);
}

/* The buffer cannot be read from here, so the state stands for the data. */
static void restores_its_generator(exam *at)
{
    NEED(at, device, set_rng_state);
    NEED(at, device, get_rng_state);
    NEED(at, device, fill_random);
    void *opened = open_to_allocate(at), *made = allocate(at, opened);
    const generator first = generator_of(at, opened);
    expect_success(at, CALL(at, device, fill_random, opened, made));
    expect_success(at, CALL(at, device, set_rng_state, opened, first.state, first.bytes));
    const generator restored = generator_of(at, opened);
    at->slot = "set_rng_state";
    if (restored.bytes != first.bytes || memcmp(restored.state, first.state, first.bytes) != 0)
        broken(at, "does not bring back the state that get_rng_state gave before fill_random");
    REPEAT_UNHEARD(at, FWPLAN_OK, device, set_rng_state, opened, first.state, first.bytes);
    CALL_PLAIN(at, device, release, opened, made);
    close_device(at, opened);
}

const trial memory_trials[] = {
    {"allocate", "gives buffers of their own, which release takes", allocates},
    {"allocate", "refuses too much with FWPLAN_NO_MEMORY", refuses_too_much},
    {"usage", "needs no open device, for any process", tells_usage_unopened},
    {"usage", "sees what allocate and release do", sees_allocations},
    {"trim", "gives cached memory back", trims},
    {"close", "frees what is still allocated", frees_on_close},
    {"fill_random", "fills a buffer", fills},
    {"get_rng_state", "keeps to its room, and says what it needs", minds_the_room},
    {"set_rng_state", "restores the generator", restores_its_generator},
    {0}};
