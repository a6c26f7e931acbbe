/* A hub on loopback (server.py), and source-hub.so opened as a host would open it. */
#ifndef TESTS_HUB_FIXTURE_H
#define TESTS_HUB_FIXTURE_H

#include "support/support.h"

#include <fwplan/source.h>

#define COMMIT "1111111111111111111111111111111111111111"
#define NEXT_COMMIT "2222222222222222222222222222222222222222"
#define TINY "hub/acme/tiny/" COMMIT "/"
#define CACHE ".cache/fwplan/hub"
#define CONFIG                                                                   \
    "{\"model_type\": \"llama\", \"hidden_size\": 64, \"num_hidden_layers\": 3," \
    " \"num_attention_heads\": 4, \"intermediate_size\": 128, \"vocab_size\": 100}"

extern struct hub_fixture {
    char url[32], other_url[32], secure_url[32], dead_url[32];
    const fwplan_source_vtable *source;
    fwplan_host host; /* its settings are the variables hub_KEY */
    void *model;      /* the last that was opened */
    fwplan_error error;
    char warning[2048]; /* the last that was logged */
} hub;

/* HF_ENDPOINT is the server, which has acme/tiny with a config.json. */
int enter_hub(void **state);
int leave_hub(void **state);
#define RUN_WITH_HUB(name) cmocka_unit_test_setup_teardown(name, enter_hub, leave_hub)

/* Starts the server anew. With key.pem and certificate.pem, `secure_url` works. */
void restart_server(void);

/* See server.py. An empty text switches it off. */
void set_quirk(const char *name, const char *text);

/* Moves acme/tiny's `revision` to a second commit, whose config.json is "next". */
void push_next_commit(const char *revision);

/* A file in which no two stretches are alike. */
void write_pattern(const char *path, size_t length);

/* Closes the last model and forgets the requests so far. */
fwplan_status open_name(const char *name);
void assert_opens(const char *name);
void assert_not_opened(const char *name, fwplan_status status, const char *words);

/* Of the open model. */
void assert_listed(const char *paths_between_spaces);
void assert_text(const char *path, const char *text);
void assert_pattern(const char *path, uint64_t offset, size_t length);

/* The requests since the last open whose line in the log has these words. */
size_t requests_with(const char *words);

#endif
