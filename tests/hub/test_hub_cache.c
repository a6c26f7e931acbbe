#include "fixture.h"

#include <stdlib.h>

TEST(a_second_run_asks_only_where_the_branch_is)
{
    setenv("HF_TOKEN", "hf_secret", 1);
    assert_opens("acme/tiny");
    assert_opens("acme/tiny");
    assert_text("config.json", CONFIG);
    assert_int_equal(requests_with(""), 1);
    assert_opens("acme/tiny@" COMMIT);
    assert_text("config.json", CONFIG);
    assert_int_equal(requests_with(""), 0);
    push_next_commit("main");
    assert_opens("acme/tiny");
    assert_text("config.json", "next");
    must("! grep -r hf_secret " CACHE " && test -z \"$(find .cache -perm -004)\"");
}

TEST(offline_it_serves_what_was_read_from_that_endpoint)
{
    write_pattern(TINY "model.safetensors", 300000);
    for (int has_api = 0; has_api < 2; has_api++) {
        must("rm -rf .cache");
        set_quirk("no_api", has_api ? "" : "404");
        setenv("HF_HUB_OFFLINE", "True", 1);
        assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND,
                          "HF_HUB_OFFLINE is set, and acme/tiny is not in the cache.");
        assert_int_equal(requests_with(""), 0);
        for (int offline = 0; offline < 2; offline++) {
            setenv("HF_HUB_OFFLINE", offline ? "1" : "0", 1);
            assert_opens("acme/tiny");
            assert_listed("config.json model.safetensors");
            assert_pattern("model.safetensors", 8, 1000);
        }
        char byte;
        assert_int_equal(hub.source->read(hub.model, "model.safetensors", 200000, &byte, 1, NULL),
                         FWPLAN_FAILED);
        assert_int_equal(requests_with(""), 0);
    }
    setenv("HF_ENDPOINT", hub.other_url, 1);
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "not in the cache");
}

TEST(in_an_outage_the_cache_serves_with_a_warning)
{
    assert_opens("acme/tiny");
    assert_string_equal(hub.warning, "");
    setenv("http_proxy", hub.dead_url, 1);
    assert_opens("acme/tiny");
    assert_text("config.json", CONFIG);
    assert_has(hub.warning, "could not be reached (no connection). Reading acme/tiny as it was");
}

TEST(a_damaged_entry_is_fetched_again)
{
    static const char *const damages[] = {
        ": > $f", "echo 'a line that is longer than the preface' > $f",
        "LC_ALL=C sed s/llama/gemma/ $f > changed && mv changed $f",
        "head -c 150 $f > cut && mv cut $f"};
    assert_opens("acme/tiny");
    EACH(damage, damages) {
        must("for f in " CACHE "/*; do %s; done", *damage);
        assert_opens("acme/tiny@" COMMIT);
        assert_text("config.json", CONFIG);
        assert_int_equal(requests_with("config.json"), 1);
    }
}

TEST(the_cache_follows_xdg_and_may_be_unwritable)
{
    setenv("XDG_CACHE_HOME", "~/elsewhere", 1);
    write_file("elsewhere/fwplan", "a file, which stops even root");
    assert_opens("acme/tiny");
    assert_text("config.json", CONFIG);
    must("rm elsewhere/fwplan");
    assert_opens("acme/tiny");
    must("ls elsewhere/fwplan/hub/* && test ! -e .cache");
}

TEST(the_oldest_entries_make_room)
{
    static const char *const names[] = {"acme/tiny/a.gguf", "acme/tiny/b.gguf", "acme/tiny/c.gguf"};
    must("cd " TINY " && for name in a b c; do head -c 100000 /dev/zero > $name.gguf; done");
    write_file(CACHE "/not-ours", "");
    setenv("hub_cache_mib", "0.25", 1);
    assert_opens(names[0]);
    assert_opens(names[1]);
    must("touch -t 202001010000 " CACHE "/*");
    assert_opens(names[0]);
    assert_opens(names[2]);
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_opens(names[0]);
    assert_opens(names[2]);
    assert_not_opened(names[1], FWPLAN_NOT_FOUND, "not in the cache");
    must("test -e " CACHE "/not-ours");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_WITH_HUB(a_second_run_asks_only_where_the_branch_is),
        RUN_WITH_HUB(offline_it_serves_what_was_read_from_that_endpoint),
        RUN_WITH_HUB(in_an_outage_the_cache_serves_with_a_warning),
        RUN_WITH_HUB(a_damaged_entry_is_fetched_again),
        RUN_WITH_HUB(the_cache_follows_xdg_and_may_be_unwritable),
        RUN_WITH_HUB(the_oldest_entries_make_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
