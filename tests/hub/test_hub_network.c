/* Tokens, redirects, proxies, and servers that misbehave. */
#include "fixture.h"

#include <stdlib.h>
#include <string.h>

static int enter_without_cache(void **state)
{
    return enter_hub(state) || setenv("hub_cache_mib", "0", 1);
}
#define RUN_UNCACHED(name) cmocka_unit_test_setup_teardown(name, enter_without_cache, leave_hub)

static void assert_token_sent(const char *token)
{
    assert_opens("acme/tiny");
    assert_int_equal(requests_with(token), 2);
}

TEST(the_token_comes_from_where_huggingface_hub_finds_it)
{
    assert_token_sent("hub - ");
    write_file(".cache/huggingface/token", "\xEF\xBB\xBFhf_saved\r\n");
    assert_token_sent(" hf_saved ");
    static const char *const places[][4] = {
        {"XDG_CACHE_HOME", "xdg", "xdg/huggingface/token", "hf_xdg"},
        {"HF_HOME", "~/hf", "hf/token", "hf_home"},
        {"HF_TOKEN_PATH", "mine", "mine", "hf_path"}};
    EACH(place, places) {
        setenv((*place)[0], (*place)[1], 1);
        write_file((*place)[2], (*place)[3]);
        assert_token_sent((*place)[3]);
    }
    setenv("HF_TOKEN", " hf_variable\n", 1);
    assert_token_sent("hub hf_variable ");
    setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", 1);
    assert_token_sent("hub - ");
    unsetenv("HF_HUB_DISABLE_IMPLICIT_TOKEN");

    setenv("HF_TOKEN", "hf_secret\r\nX-Added: 1", 1);
    assert_not_opened("acme/tiny", FWPLAN_BAD_INPUT, "HF_TOKEN is not one word");
    assert_lacks(hub.error.message, "secret");
    assert_int_equal(requests_with(""), 0);
}

TEST(each_refusal_has_its_own_message)
{
    set_quirk("gate", "hf_right");
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "acme/tiny is gated: ask for access at");
    setenv("HF_TOKEN", "hf_wrong", 1);
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "is gated, and your token has no access");
    static const char *const cases[][2] = {
        {"401|X-Error-Message: Invalid credentials in Authorization header", "not accept HF_TOKEN"},
        {"403|X-Error-Message: Access to this resource is disabled.", "has disabled access"},
        {"404|X-Error-Code: RepoNotFound", "that your token may read it"},
        {"403\n403|X-Error-Message: hf_wrong may not", "check your token's permissions"},
        {"200\n200|Content-Type: text/html", "answered with a web page"}};
    EACH(each, cases) {
        set_quirk("faults", (*each)[0]);
        assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, (*each)[1]);
        assert_lacks(hub.error.message, "hf_wrong");
    }
    setenv("HF_TOKEN", "hf_right", 1);
    assert_opens("acme/tiny");
}

TEST(a_redirect_keeps_the_token_only_for_the_same_origin)
{
    char other_host[64];
    snprintf(other_host, sizeof other_host, "http://localhost%s", strrchr(hub.url, ':'));
    setenv("HF_TOKEN", "hf_secret", 1);
    assert_opens("acme/old-name");
    assert_int_equal(requests_with("hf_secret"), 4);
    const char *const stores[] = {hub.other_url, other_host};
    EACH(store, stores) {
        set_quirk("store", *store);
        assert_opens("acme/tiny");
        assert_text("config.json", CONFIG);
        assert_int_equal(requests_with(" - bytes=0-16777215 /store/"), 1);
        assert_int_equal(requests_with("hf_secret"), 2);
    }
}

TEST(a_redirect_leads_only_to_http_and_not_for_ever)
{
    char target[256];
    snprintf(target, sizeof target, "file://%s", getenv("HOME"));
    must("ln -s . store");
    set_quirk("store", target);
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "something other than HTTP");
    must("yes '302|Location: again' | head -n 20 > quirks/faults");
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "too many redirects");
    assert_int_equal(requests_with(""), 11);
}

TEST(a_certificate_must_be_trusted_and_the_token_stays_off_plain_http)
{
    static const char *const bundles[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"};
    must("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub "
         "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem");
    restart_server();
    setenv("HF_ENDPOINT", hub.secure_url, 1);
    setenv("HF_TOKEN", "hf_secret", 1);
    set_quirk("store", hub.url);
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "certificate is not trusted");
    EACH(variable, bundles) {
        setenv(*variable, "certificate.pem", 1);
        assert_token_sent("secure hf_secret ");
        assert_int_equal(requests_with("hub - "), 1);
        unsetenv(*variable);
    }
}

TEST(proxies_and_an_endpoint_with_a_path_work)
{
    char endpoint[64];
    snprintf(endpoint, sizeof endpoint, "%s/prefix/", hub.dead_url);
    setenv("HF_ENDPOINT", endpoint, 1);
    setenv("http_proxy", hub.other_url, 1);
    assert_opens("acme/tiny");
    assert_int_equal(requests_with(endpoint), 2);
    setenv("no_proxy", "127.0.0.1", 1);
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "could not be reached (no connection).");

    snprintf(endpoint, sizeof endpoint, "http://me:secret@%s", strchr(hub.dead_url, '1'));
    setenv("HF_ENDPOINT", endpoint, 1);
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "could not be reached");
    assert_lacks(hub.error.message, "secret");
    setenv("HF_ENDPOINT", "127.0.0.1", 1);
    assert_not_opened("acme/tiny", FWPLAN_BAD_INPUT, "HF_ENDPOINT is not an http");
}

TEST(a_busy_server_is_tried_again_within_the_deadline)
{
    set_quirk("faults", "429\n503");
    assert_opens("acme/tiny");
    assert_int_equal(requests_with("/api/"), 3);
    set_quirk("faults", "drop");
    assert_opens("acme/tiny");

    /* A wait that would pass the deadline is not begun. */
    static const char *const long_waits[] = {"429|Retry-After: 600",
                                             "429|Retry-After: Fri, 01 Jan 2100 00:00:00 GMT",
                                             "429|RateLimit: \"api\";r=0;t=600"};
    EACH(fault, long_waits) {
        set_quirk("faults", *fault);
        assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "limiting requests (HTTP 429)");
        assert_int_equal(requests_with(""), 1);
    }
    setenv("hub_deadline", "0.6", 1);
    set_quirk("faults", "500\n500\n500\n500");
    assert_int_equal(open_name("acme/tiny"), FWPLAN_NOT_FOUND);
    assert_in_range(requests_with(""), 1, 3);
    setenv("hub_deadline", "0.05", 1);
    set_quirk("faults", "hang");
    assert_not_opened("acme/tiny", FWPLAN_NOT_FOUND, "timed out");
}

TEST(a_server_that_ignores_the_range_is_left_unless_the_file_is_small)
{
    static const char *const lengths[] = {"announced", "unannounced"};
    write_pattern(TINY "small.gguf", 300000);
    must("dd if=/dev/null of=" TINY "large.gguf bs=1048576 seek=1000000");
    EACH(length, lengths) {
        set_quirk("no_ranges", *length);
        assert_not_opened("acme/tiny/large.gguf", FWPLAN_FAILED, "ignores byte ranges");
        assert_int_equal(requests_with("large.gguf"), 1);
        assert_opens("acme/tiny/small.gguf");
        assert_pattern("small.gguf", 1000, 299000);
    }
}

TEST(wrong_bytes_and_a_late_failure_are_no_missing_file)
{
    static const char *const cases[][2] = {
        {"206|Content-Range: bytes 1-2/3", "other bytes of m.gguf"},
        {"206", "other bytes of m.gguf"},
        {"206|Content-Range: bytes 0-1/2", "size of m.gguf as 3 bytes, and then as 2"},
        {"404", "lists m.gguf in acme/tiny, but does not serve it"},
        {"503|Retry-After: 600", "is failing (HTTP 503)"}};
    char byte;
    write_file(TINY "m.gguf", "abc");
    assert_opens("acme/tiny");
    EACH(each, cases) {
        set_quirk("faults", (*each)[0]);
        assert_int_equal(hub.source->read(hub.model, "m.gguf", 0, &byte, 1, &hub.error),
                         FWPLAN_FAILED);
        assert_has(hub.error.message, (*each)[1]);
    }
    assert_text("m.gguf", "abc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_UNCACHED(the_token_comes_from_where_huggingface_hub_finds_it),
        RUN_UNCACHED(each_refusal_has_its_own_message),
        RUN_UNCACHED(a_redirect_keeps_the_token_only_for_the_same_origin),
        RUN_UNCACHED(a_redirect_leads_only_to_http_and_not_for_ever),
        RUN_UNCACHED(a_certificate_must_be_trusted_and_the_token_stays_off_plain_http),
        RUN_UNCACHED(proxies_and_an_endpoint_with_a_path_work),
        RUN_UNCACHED(a_busy_server_is_tried_again_within_the_deadline),
        RUN_UNCACHED(a_server_that_ignores_the_range_is_left_unless_the_file_is_small),
        RUN_UNCACHED(wrong_bytes_and_a_late_failure_are_no_missing_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
