#include "support/support.h"

#include "hub/listing.h"

#include <stdlib.h>
#include <string.h>

#define MIRROR "mirror.example:8443/hf"

TEST(every_way_to_name_a_model_is_understood)
{
    /* The text, then repository|revision|path|tag. */
    static const char *const cases[][2] = {
        {"Qwen/Qwen3-8B", "Qwen/Qwen3-8B|main||"},
        {" a/b.5/\r\n", "a/b.5|main||"},
        {"a/b@v1.0", "a/b|v1.0||"},
        {"a/b@refs/pr/7", "a/b|refs/pr/7||"},
        {"a/b@release/2", "a/b|release/2||"},
        {"a/b:Q4_K_M", "a/b|main||Q4_K_M"},
        {"a/b:Q4_K_M@v2", "a/b|v2||Q4_K_M"},
        {"a/b@v2:Q4_K_M", "a/b|v2||Q4_K_M"},
        {"a/b/q8/m 100%25.gguf", "a/b|main|q8/m 100%25.gguf|"},
        {"a/b/m.gguf@v2", "a/b|v2|m.gguf|"},
        {"a/b@v2/q8/m.gguf", "a/b|v2|q8/m.gguf|"},
        {"https://huggingface.co/a/b", "a/b|main||"},
        {"HTTP://WWW.HuggingFace.co/a/b/?library=transformers#use", "a/b|main||"},
        {"hf.co/a/b:Q8_0", "a/b|main||Q8_0"},
        {"hf://a/b@v2/m.gguf", "a/b|v2|m.gguf|"},
        {"huggingface.co/gpt2", "gpt2|main||"},
        {"huggingface.co/gpt2/tree/v2", "gpt2|v2||"},
        {"huggingface.co/a/b/discussions/3", "a/b|main||"},
        {"huggingface.co/a/b/commit/abc", "a/b|abc||"},
        {"huggingface.co/a/b/tree/v2/text/encoder", "a/b|v2|text/encoder|"},
        {"huggingface.co/a/b/tree/refs%2Fpr%2F7", "a/b|refs/pr/7||"},
        {"huggingface.co/a/b/blob/refs/pr/7/config.json", "a/b|refs/pr/7|config.json|"},
        {"https://hf.co/a/b/resolve/main/m%20@1.gguf?download=true", "a/b|main|m @1.gguf|"},
        {"https://" MIRROR "/a/b/tree/v2", "a/b|v2||"},
        {MIRROR "/a/b", "a/b|main||"},
    };
    EACH(each, cases) {
        hub_name name;
        char got[2 * sizeof name];
        if (parse_name((*each)[0], MIRROR, &name, NULL))
            fail_msg("%s was not understood", (*each)[0]);
        snprintf(got, sizeof got, "%s|%s|%s|%s", name.repository, name.revision, name.path,
                 name.tag);
        assert_string_equal(got, (*each)[1]);
    }
}

TEST(other_names_are_passed_on_in_silence)
{
    static const char *const names[] = {"",
                                        "llama-7b",
                                        "llama3:8b",
                                        "/a/b",
                                        "a//b",
                                        "../b",
                                        "a/..",
                                        "a b/c",
                                        "a/b\033[2J",
                                        "https://example.com/a/b",
                                        "example.com/a/b",
                                        "localhost/a/b",
                                        "host:80/a/b",
                                        "s3://a/b",
                                        "https://huggingface.co.example/a/b",
                                        "https://hf.co@example.com/a/b"};
    EACH(text, names) {
        hub_name name;
        fwplan_error error = {0};
        if (parse_name(*text, MIRROR, &name, &error) != FWPLAN_NOT_FOUND || *error.message)
            fail_msg("%s was not passed on", *text);
    }
}

TEST(a_malformed_name_on_the_hub_is_refused)
{
    char long_name[400] = "a/b@";
    memset(long_name + 4, 'v', 300);
    const char *const cases[][2] = {
        {"a/b@", "revision in the model's name is empty"},
        {"a/b:", "tag in the model's name is empty"},
        {long_name, "too long"},
        {"a/b/../../c.gguf", "path in the model's name is malformed"},
        {"hf.co/a/b/blob/main/%2e%2e/c", "malformed"},
        {"hf.co/a/b/tree/x%0d%0aHost", "malformed"},
        {"https://huggingface.co/datasets/a/b", "not the address of a model"},
        {"https://huggingface.co", "not the address of a model"},
    };
    EACH(each, cases) {
        hub_name name;
        fwplan_error error = {0};
        assert_int_equal(parse_name((*each)[0], "", &name, &error), FWPLAN_BAD_INPUT);
        assert_has(error.message, (*each)[1]);
    }
}

static headers parsed(const char *line)
{
    headers found = {0};
    parse_header(&found, line, strlen(line));
    return found;
}

TEST(only_sound_headers_are_believed)
{
    assert_int_equal(parsed("CONTENT-RANGE:  bytes 2-7/9000000000\r\n").total, 9000000000);
    static const char *const ranges[] = {"Content-Range: bytes 7-2/9", "Content-Range: bytes 2-9/9",
                                         "Content-Range: bytes 2-7/*",
                                         "Content-Range: bytes 2-7/99999999999999999999"};
    EACH(line, ranges)
        assert_false(parsed(*line).has_range);
    assert_string_equal(parsed("X-Repo-Commit: ../../x").commit, "");
    assert_int_equal(parsed("RateLimit: \"api\";r=0;t=55").reset_seconds, 55);
    assert_int_equal(parsed("RateLimit: \"api\";r=3;t=55").reset_seconds, 0);
}

TEST(a_listing_keeps_only_plain_paths_and_has_limits)
{
    static const char text[] =
        "{\"sha\": \"../x\", \"siblings\": [{\"rfilename\": \"../a\"}, {\"rfilename\": 1}, null,"
        " {\"rfilename\": \"a\\u001b\"}, {\"rfilename\": \"b/c\", \"size\": -1}]}";
    listing found = {0};
    assert_true(parse_listing(text, strlen(text), &found));
    assert_string_equal(found.commit, "");
    assert_int_equal(found.count, 1);
    assert_int_equal(find_file(&found, "b/c")->size, UNKNOWN_SIZE);
    free_listing(&found);
    assert_false(parse_listing(text, strlen(text) - 1, &found));

    must("printf '{\"siblings\": ['; yes '{},' | head -n 60000; printf '{}]}'");
    assert_non_null(ran.json);
    assert_false(parse_listing(ran.out, strlen(ran.out), &found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(every_way_to_name_a_model_is_understood),
        RUN(other_names_are_passed_on_in_silence),
        RUN(a_malformed_name_on_the_hub_is_refused),
        RUN(only_sound_headers_are_believed),
        RUN(a_listing_keeps_only_plain_paths_and_has_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
