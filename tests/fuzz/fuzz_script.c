#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_fuzzed_arguments("fuzzed.sh", data, size);
    return 0;
}
