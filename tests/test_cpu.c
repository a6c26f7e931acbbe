/* The cpu plugin: on this machine, and on made-up /proc and /sys trees. */
#include "support/support.h"

#include <sched.h>
#include <unistd.h>

#define V2_MOUNT "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"

static void describe_machine(const char *groups, const char *mounts)
{
    write_file(
        "m/proc/meminfo",
        "MemTotal:       16777216 kB\nMemFree:         1048576 kB\nMemAvailable:   12582912 kB\n");
    write_file("m/proc/cpuinfo",
               "model\t\t: 1\nmodel name\t: Test Processor\nflags\t\t: sse2 avx512_bf16 fma\n");
    write_file("m/proc/self/cgroup", groups);
    write_file("m/proc/self/mountinfo", mounts);
    write_file("c.ini", "[plugin.cpu]\nroot = m\n");
    plan("devices --device cpu:0 --config c.ini");
}

static void assert_memory_gib(uint64_t total, uint64_t spare)
{
    assert_int_equal(count_of("devices.0.memory_bytes"), total * FWPLAN_GIB);
    assert_int_equal(count_of("devices.0.free_bytes"), spare * FWPLAN_GIB);
}

TEST(this_machine_is_described_within_its_affinity)
{
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    plan("devices --device cpu:0");
    assert_string_equal(text_of("devices.0.id"), "cpu:0");
    assert_string_equal(text_of("devices.0.compute_dtype"), "fp32");
    assert_in_range(count_of("devices.0.compute_units"), 1, (uint64_t)CPU_COUNT(&before));
    assert_in_range(count_of("devices.0.memory_bytes"), count_of("devices.0.free_bytes"),
                    (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE));

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    plan("devices --device cpu:0");
    sched_setaffinity(0, sizeof before, &before);
    assert_int_equal(count_of("devices.0.compute_units"), 1);
}

TEST(without_a_limit_free_memory_is_what_is_available)
{
    write_file("m/sys/fs/cgroup/job/memory.max", "max\n");
    describe_machine("0::/job\n", V2_MOUNT);
    assert_memory_gib(16, 12);
    assert_string_equal(text_of("devices.0.name"), "Test Processor");
    assert_string_equal(dump_of("devices.0.dtypes"), "[\"fp32\",\"bf16\"]");
}

TEST(an_ancestors_limit_holds_and_page_cache_counts_as_free)
{
    write_file("m/sys/fs/cgroup/pod/job/memory.max", "8589934592\n");
    write_file("m/sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
    write_file("m/sys/fs/cgroup/pod/memory.max", "4294967296\n");
    write_file("m/sys/fs/cgroup/pod/memory.current", "3221225472\n");
    write_file("m/sys/fs/cgroup/pod/memory.stat", "active_file 5\ninactive_file 2147483648\n");
    write_file("m/sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
    describe_machine("0::/pod/job\n", V2_MOUNT);
    assert_memory_gib(4, 3);
    assert_int_equal(count_of("devices.0.compute_units"), 1);
}

TEST(a_hybrid_system_goes_by_where_the_controller_is)
{
    write_file("m/sys/fs/cgroup/memory.max", "1073741824\n");
    write_file("m/v1/memory/memory.stat",
               "hierarchical_memory_limit 6442450944\ntotal_inactive_file 0\n");
    write_file("m/v1/memory/memory.usage_in_bytes", "1073741824\n");
    write_file("m/v1/cpu/cpu.cfs_quota_us", "100000\n");
    write_file("m/v1/cpu/cpu.cfs_period_us", "100000\n");
    describe_machine("0::/\n5:cpuset:/\n4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n",
                     V2_MOUNT "31 23 0:27 / /v1/cpuset rw - cgroup cgroup rw,cpuset\n"
                              "32 23 0:28 /docker/abc /v1/memory rw - cgroup cgroup rw,memory\n"
                              "33 23 0:29 /docker/abc /v1/cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    assert_memory_gib(6, 5);
    assert_int_equal(count_of("devices.0.compute_units"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(this_machine_is_described_within_its_affinity),
        RUN(without_a_limit_free_memory_is_what_is_available),
        RUN(an_ancestors_limit_holds_and_page_cache_counts_as_free),
        RUN(a_hybrid_system_goes_by_where_the_controller_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
