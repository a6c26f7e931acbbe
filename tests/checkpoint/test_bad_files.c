/* Broken weight files, and those past a limit. */
#include "writers.h"

TEST(what_a_failed_download_leaves_is_named_in_each_format)
{
    static const char *const names[] = {"a.safetensors", "a.gguf", "a.safetensors.index.json"};
    static const char *const cases[][2] = {
        {": >", "is empty"},
        {"echo 'version https://git-lfs.github.com/spec/v1' >", "is a Git LFS pointer"},
        {"printf '\\n<!DOCTYPE html><html>' >", "is a web page"},
        {"mkfifo", "is not a regular file"},
        {"ln -s nowhere", "No such file"}};
    EACH(name, names)
        EACH(each, cases) {
            must("rm -f %s; %s %s", *name, (*each)[0], *name);
            assert_refused(*name, (*each)[1]);
        }
    must("echo 'Entry not found' | tee b.gguf b.safetensors pytorch_model.bin");
    assert_refused("b.gguf", "is not a GGUF file");
    assert_refused("b.safetensors", "is not a safetensors file");
    assert_refused("pytorch_model.bin", "give the model's config.json");
    must("mkdir none");
    assert_refused("none", "has no config.json, safetensors or GGUF file");
}

TEST(a_file_cut_anywhere_is_called_truncated)
{
    static const char *const endings[] = {"safetensors", "gguf"};
    static const int lengths[] = {2, 7, 8, 20, 33, 100, 400, 5000, -1};
    write_safetensors("whole.safetensors", 2, LLAMA);
    write_gguf("whole.gguf", 2, GGUF_KEYS("llama"), GGUF_LLAMA);
    EACH(ending, endings)
        EACH(length, lengths) {
            shell("head -c %d whole.%s > cut.%s; fwplan model cut.%s", *length, *ending, *ending,
                  *ending);
            assert_failed(FWPLAN_BAD_INPUT, "is truncated");
        }
}

TEST(a_sound_config_stands_in_for_a_folders_broken_weights_with_a_warning)
{
    write_file("m/config.json", LLAMA_CONFIG);
    write_file("m/model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    plan("model m");
    assert_int_equal(count_of("model.parameters"), LLAMA_PARAMETERS);
    assert_has(ran.err, "is a Git LFS pointer");
    assert_refused("model m/model.safetensors", "is a Git LFS pointer");
}

TEST(a_damaged_header_is_refused_with_its_fault)
{
#define ENTRY(type, shape, offsets) \
    "{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define SOUND ENTRY("U8", "4", "0,4")
    static const char *const cases[][2] = {
        {"{}", "holds no weights"},
        {"{\"a\":" SOUND "} x", "malformed JSON at byte 62"},
        {"{\"a\":" SOUND, "its header ends too soon"},
        {"{\"a\":{}}", "a lacks its dtype"},
        {"{\"a\":" ENTRY("Q7", "4", "0,4") "}", "the unknown type Q7"},
        {"{\"a\":" ENTRY("U8", "-4", "0,4") "}", "expected a whole number"},
        {"{\"a\":" ENTRY("F32", "4", "0,4") "}", "do not fit its shape"},
        {"{\"a\":" ENTRY("U8", "4294967296,4294967296", "0,0") "}", "overflows"},
        {"{\"a\":" ENTRY("U8", "1,1,1,1,1,1,1,1,4", "0,4") "}", "limit of 8 dimensions"},
        {"{\"a\":" SOUND ",\"b\":" SOUND "}", "tensors overlap"},
        {"{\"\\u00e9\\ud83d\\ude00\":" SOUND ",\"\xc3\xa9\xf0\x9f\x98\x80\":" SOUND "}", "repeats"},
        {"{\"h.4096.w\":" SOUND "}", "limit of 4096 layers"}};
    EACH(each, cases) {
        write_header("a.safetensors", (*each)[0], 4);
        assert_refused("model a.safetensors", (*each)[1]);
    }
}

TEST(an_index_stays_in_its_folder_and_within_its_limits)
{
    static const char *const cases[][2] = {
        {"echo '{\"weight_map\": {\"a\": \"gone.safetensors\"}}'", "is a missing shard"},
        {"echo '{\"weight_map\": {\"a\": \"x/../../a.safetensors\"}}'", "outside the model's"},
        {"echo '{\"weight_map\": {\"a\": \"/a.safetensors\"}}'", "outside the model's"},
        {"echo '{\"weight_map\": {\"a\": \"a'", "malformed JSON"},
        {"printf '{\"weight_map\": {\"a\": \"a'", "is truncated"},
        {"echo '{}'", "has no weight_map"},
        {"printf '{\"a\":'; yes [ | head -n 100", "deeper than the limit of 64"},
        {"printf '{\"a\":['; yes 1, | head -n 100000", "100000 values of metadata"},
        {"printf '{\"%0600d\": 1}' 0", "limit of 511 bytes"},
        {"printf '{\"weight_map\":{'; seq 10001 | sed 's/.*/\"\":\"&\",/'",
         "limit of 10000 shards"},
        {"printf '{\"weight_map\":{'; yes '\"\":\"a\",' | head -n 1000001", "1,000,000 tensors"}};
    EACH(each, cases) {
        must("mkdir -p m; (%s) > m/model.safetensors.index.json", (*each)[0]);
        assert_refused("model m", (*each)[1]);
    }
}

TEST(a_damaged_gguf_is_refused_with_its_fault)
{
    static const char *const written[][3] = {
        {"", "w 99 32", "unknown ggml type 99"},
        {"", "w 8 2 33", "no whole blocks of q8_0"},
        {"", "w 0 1 1 1 1 1", "has 5 dimensions"},
        {"", "", "holds no weights"},
        {"general.alignment 0", "w 0 1", "no power of two"},
        {"general.type adapter", "w 0 1", "is an adapter, not a model"},
        {"general.architecture a; a.block_count 5000", "w 0 1", "past the limit of 4096"}};
    EACH(each, written) {
        write_gguf("a.gguf", 0, (*each)[0], (*each)[1]);
        assert_refused("model a.gguf", (*each)[2]);
    }
    static const struct {
        int offset;
        const char *bytes, *fault;
    } patched[] = {{4, "\\0\\0\\0\\3", "big-endian"},  {4, "\\1", "GGUF version 1"},
                   {0, "tjgg", "older GGML format"},   {14, "\\1", "1,000,000 tensors"},
                   {22, "\\1", "16384 metadata keys"}, {33, "\\77", "unknown type 63"}};
    EACH(each, patched) {
        write_gguf("a.gguf", 0, "k 1", "w 0 1");
        must("printf '%s' | dd of=a.gguf bs=1 seek=%d conv=notrunc status=none", each->bytes,
             each->offset);
        assert_refused("model a.gguf", each->fault);
    }
}

TEST(control_characters_never_reach_the_terminal)
{
    write_gguf("a.gguf", 1, "general.architecture \033[2Jx", GGUF_LLAMA "blk.0.\033[2Jy 0 32 32");
    write_safetensors("b.safetensors", 0, "\\u001b[2J F32 1; \\u001b[2J F32 1");
    shell("fwplan model a.gguf --explain 2>&1; fwplan model b.safetensors 2>&1");
    assert_lacks(ran.out, "\033");
    assert_has(ran.out, "\\x1b[2Jx");
    assert_has(ran.out, "\\x1b[2Jy");
    assert_has(ran.out, "repeats the tensor \\x1b[2J");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(what_a_failed_download_leaves_is_named_in_each_format),
        RUN(a_file_cut_anywhere_is_called_truncated),
        RUN(a_sound_config_stands_in_for_a_folders_broken_weights_with_a_warning),
        RUN(a_damaged_header_is_refused_with_its_fault),
        RUN(an_index_stays_in_its_folder_and_within_its_limits),
        RUN(a_damaged_gguf_is_refused_with_its_fault),
        RUN(control_characters_never_reach_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
