/* Reads a model from files in memory, and checks what estimators rely on. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "checkpoint/checkpoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct fuzzed_file {
    const char *ending; /* of the paths that it answers to; null ends an array */
    const void *bytes;
    size_t length;
    uint64_t zeros; /* that follow the bytes, as the data of a sparse file */
} fuzzed_file;

#define ANY_DATA (UINT64_C(1) << 62)

void read_fuzzed(const char *path, const fuzzed_file *files);
void read_fuzzed_config(const uint8_t *data, size_t size);

/* The name says whether it is a script or YAML. */
void read_fuzzed_arguments(const char *name, const uint8_t *data, size_t size);

#endif
