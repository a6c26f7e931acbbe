#include "support/support.h"

#include "kit/data_files.h"
#include "kit/device/entry.h"
#include "kit/ini_file.h"

#include <string.h>

static void assert_value(const char *path, const char *section, const char *key, const char *value,
                         int line)
{
    arena memory = {0};
    ini_file files[2];
    ini_outline outline;
    assert_int_equal(ini_read(&memory, path, NULL, &files[0], NULL), FWPLAN_OK);
    assert_int_equal(ini_read_outline(&memory, path, &outline, NULL), FWPLAN_OK);
    assert_int_equal(ini_parse_section(&memory, &outline, section, &files[1], NULL), FWPLAN_OK);
    EACH(file, files) {
        const ini_entry *entry = ini_find(file, section, key);
        assert_string_equal(entry ? entry->value : "(absent)", value);
        assert_int_equal(entry ? entry->line : 0, line);
    }
    arena_free(&memory);
}

TEST(a_file_as_people_save_it_reads_like_a_clean_one)
{
    static const char *const forms[] = {"[serve]\ntp = 1\nkv-dtype = fp8\n",
                                        "\xef\xbb\xbf[serve]\r\ntp = 1\r\nkv-dtype = fp8\r\n",
                                        "[serve]\rtp = 1\rkv-dtype = fp8",
                                        "  [ Serve ]  # mine\n  tp=1\n\tKV_DTYPE\t:\tfp8   \n",
                                        "[serve]\ntp = 1\nkv-dtype = \"fp8\" ; quoted\n",
                                        "[serve]\ntp = 1\nkv-dtype\302\240=\302\240fp8 # pasted\n"};
    EACH(form, forms) {
        write_file("a.ini", *form);
        assert_value("a.ini", "serve", "kv-dtype", "fp8", 3);
    }
    write_file("a.ini", forms[0]);
    must("iconv -f UTF-8 -t UTF-16 a.ini > wide.ini");
    assert_value("wide.ini", "serve", "kv-dtype", "fp8", 3);
}

TEST(a_section_may_stand_in_two_places)
{
    write_file("a.ini", "[a]\nx = 1\n[ab]\ny = 2\r\n\r\n# [a]\nz = 3\n [A]\ny = 4\n[b]\nz = 5");
    assert_value("a.ini", "a", "x", "1", 2);
    assert_value("a.ini", "a", "y", "4", 9);
    assert_value("a.ini", "a", "z", "(absent)", 0);
    assert_value("a.ini", "b", "z", "5", 11);
}

/* A plan parses only the sections that it needs. */
TEST(every_section_of_the_shipped_constants_parses)
{
    arena memory = {0};
    list data_dirs = {0};
    list_add(&memory, &data_dirs, SOURCE_DIR "/share");
    const list files = all_data_files(&memory, &data_dirs, "constants");
    assert_true(files.count > 0);
    for (size_t i = 0; i < files.count; i++) {
        ini_file file;
        fwplan_error error = {0};
        if (ini_read(&memory, ((const data_file *)files.items[i])->path, NULL, &file, &error))
            fail_msg("%s", error.message);
    }
    arena_free(&memory);
}

TEST(a_long_line_is_neither_cut_nor_read_as_two)
{
    char padding[400] = "", content[1000];
    memset(padding, 'x', sizeof padding - 1);
    snprintf(content, sizeof content, "#%.198stp=8\ndir = %s\n", padding, padding);
    write_file("a.ini", content);
    assert_value("a.ini", "", "tp", "(absent)", 0);
    assert_value("a.ini", "", "dir", padding, 2);
}

TEST(a_comment_sign_within_a_value_stays)
{
    write_file("a.ini", "a = repo#12; other\nb = 'x # y'\n");
    assert_value("a.ini", "", "a", "repo#12; other", 1);
    assert_value("a.ini", "", "b", "x # y", 2);
}

TEST(a_malformed_file_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"printf 'a = 1\\n[serve\\n'", "a.ini:2: a section header"},
        {"printf '\\n\\njust words\\n'", "a.ini:3: expected \"key = value\", found \"just words\""},
        {"printf '= 1\\n'", "a.ini:1: expected"},
        {"printf 'tp = 1\\nTP = 2\\n'", "a.ini:2: TP is already set on line 1"},
        {"printf '%0300d = 1\\n' 0", "a.ini:1: the key is too long"},
        {"printf '[%060d]\\n' 0", "a.ini:1: the section's name is longer"},
        {"printf 'a\\000b'", "not a text file"},
        {"seq -f 'k%g=1' 5000", "more than 4096 entries"},
        {"head -c 2000000 /dev/zero", "larger than the limit of 1 MiB"}};
    EACH(each, cases) {
        arena memory = {0};
        ini_file file;
        fwplan_error error;
        must("%s > a.ini", (*each)[0]);
        assert_int_equal(ini_read(&memory, "a.ini", NULL, &file, &error), FWPLAN_BAD_INPUT);
        assert_has(error.message, (*each)[1]);
        arena_free(&memory);
    }
}

TEST(a_glance_sees_only_whole_keys)
{
    static const char *const keys[] = {"size", "price", "absent", NULL};
    ini_glimpse seen;
    write_file("a.ini", "# size = 1\r\nold_size = 2\r\nsizes = 3\r\n size : '4' ; new\r\nprice=5");
    assert_true(ini_glance("a.ini", keys, &seen));
    assert_string_equal(seen.values[0], "4");
    assert_string_equal(seen.values[1], "5");
    assert_null(seen.values[2]);
    must("seq -f 'k%%g=1' 1000 > a.ini");
    assert_false(ini_glance("a.ini", keys, &seen));
}

/* An administrator may add a file to the install's, spelt in any way that reading it allows. */
TEST(a_glance_takes_a_key_in_any_spelling_or_gives_up)
{
    static const char *const keys[] = {"size", "list_price", NULL};
    ini_glimpse seen;
    write_file("a.ini", "size = 4\nList-Price = 5\n");
    assert_true(ini_glance("a.ini", keys, &seen));
    assert_non_null(seen.values[1]);
    assert_string_equal(seen.values[1], "5");
    write_file("a.ini", "\xef\xbb\xbflist_price = 5\nsize = 4\n");
    assert_false(ini_glance("a.ini", keys, &seen));
}

/* Advice ranks the devices by a glance. */
TEST(a_glance_at_each_bundled_device_sees_what_reading_it_does)
{
    arena memory = {0};
    list data_dirs = {0};
    list_add(&memory, &data_dirs, SOURCE_DIR "/share");
    const list files = all_data_files(&memory, &data_dirs, "devices");
    assert_true(files.count > 0);
    for (size_t i = 0; i < files.count; i++) {
        const data_file *file = files.items[i];
        device_entry *entry;
        device_sketch sketch;
        assert_int_equal(read_device_file(&memory, file->name, file->path, &entry, NULL),
                         FWPLAN_OK);
        assert_true(sketch_device_file(file->name, file->path, &sketch));
        assert_int_equal(sketch.memory_bytes, entry->device.memory_bytes);
        assert_near(sketch.usd_per_hour, entry->device.usd_per_hour, 0);
    }
    arena_free(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_file_as_people_save_it_reads_like_a_clean_one),
        RUN(a_section_may_stand_in_two_places),
        RUN(every_section_of_the_shipped_constants_parses),
        RUN(a_long_line_is_neither_cut_nor_read_as_two),
        RUN(a_comment_sign_within_a_value_stays),
        RUN(a_malformed_file_is_refused_with_its_line),
        RUN(a_glance_sees_only_whole_keys),
        RUN(a_glance_takes_a_key_in_any_spelling_or_gives_up),
        RUN(a_glance_at_each_bundled_device_sees_what_reading_it_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
