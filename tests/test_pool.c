/* The slots that the bundled device plugins share, through the cpu plugin's own vtable. */
#include "support/support.h"

#include <dlfcn.h>
#include <fwplan/device.h>
#include <string.h>
#include <unistd.h>

static const fwplan_plugin *plugin;
static const fwplan_device_vtable *slots;
static void *self, *opened;

static const char *no_setting(const fwplan_host *host, const char *key)
{
    (void)host;
    (void)key;
    return NULL;
}

static void open_cpu(void)
{
    static const fwplan_host host = {.size = FWPLAN_HOST_SIZE, .setting = no_setting};
    const fwplan_plugin *(*entry)(void);
    const void *symbol =
        dlsym(dlopen(LIBRARY_DIR "/fwplan/device-cpu.so", RTLD_NOW), "fwplan_plugin_entry");
    memcpy(&entry, &symbol, sizeof entry);
    plugin = entry();
    slots = plugin->vtable;
    assert_int_equal(plugin->start(&host, &self, NULL), FWPLAN_OK);
    assert_int_equal(slots->open(self, 0, &opened, NULL), FWPLAN_OK);
}

static void close_cpu(void)
{
    slots->close(opened);
    plugin->stop(self);
}

static fwplan_usage usage_of(int64_t pid)
{
    fwplan_usage usage = {.size = FWPLAN_USAGE_SIZE};
    assert_int_equal(slots->usage(self, 0, pid, &usage, NULL), FWPLAN_OK);
    return usage;
}

TEST(memory_is_touched_cached_and_given_back)
{
    const uint64_t bytes = 300 * FWPLAN_MIB;
    void *first, *second;
    open_cpu();
    const uint64_t resident = usage_of(getpid()).in_use_bytes;
    assert_int_equal(slots->allocate(opened, bytes, &first, NULL), FWPLAN_OK);
    assert_true(usage_of(getpid()).in_use_bytes > resident + bytes - 10 * FWPLAN_MIB);
    slots->release(opened, first);
    assert_int_equal(usage_of(0).reserved_bytes, bytes);
    assert_int_equal(usage_of(0).in_use_bytes, 0);
    assert_int_equal(slots->allocate(opened, bytes, &second, NULL), FWPLAN_OK);
    assert_int_equal(usage_of(0).reserved_bytes, bytes);
    slots->release(opened, second);
    assert_int_equal(slots->trim(opened, NULL), FWPLAN_OK);
    assert_int_equal(usage_of(0).reserved_bytes, 0);
    assert_true(usage_of(getpid()).in_use_bytes < resident + bytes / 2);
    assert_true(usage_of(getpid()).peak_bytes >= bytes);
    close_cpu();
}

TEST(more_than_is_free_is_refused_before_any_of_it_is_taken)
{
    void *buffer;
    open_cpu();
    assert_int_equal(
        slots->allocate(opened, usage_of(0).free_bytes + 64 * FWPLAN_MIB, &buffer, NULL),
        FWPLAN_NO_MEMORY);
    assert_int_equal(slots->allocate(opened, UINT64_MAX, &buffer, NULL), FWPLAN_NO_MEMORY);
    assert_int_equal(usage_of(0).reserved_bytes, 0);
    close_cpu();
}

TEST(a_restored_generator_repeats_itself)
{
    uint64_t states[3];
    size_t bytes = 1;
    void *buffer;
    open_cpu();
    assert_int_not_equal(slots->get_rng_state(opened, states, &bytes, NULL), FWPLAN_OK);
    assert_int_equal(bytes, sizeof states[0]);
    assert_int_equal(slots->allocate(opened, 1001, &buffer, NULL), FWPLAN_OK);
    assert_int_equal(slots->get_rng_state(opened, &states[0], &bytes, NULL), FWPLAN_OK);
    for (size_t i = 1; i < 3; i++) {
        assert_int_equal(slots->set_rng_state(opened, &states[0], bytes, NULL), FWPLAN_OK);
        assert_int_equal(slots->fill_random(opened, buffer, NULL), FWPLAN_OK);
        assert_int_equal(slots->get_rng_state(opened, &states[i], &bytes, NULL), FWPLAN_OK);
    }
    assert_int_not_equal(states[1], states[0]);
    assert_int_equal(states[2], states[1]);
    close_cpu();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(memory_is_touched_cached_and_given_back),
        RUN(more_than_is_free_is_refused_before_any_of_it_is_taken),
        RUN(a_restored_generator_repeats_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
