/* A file of even length has all the data that it could need; one of odd length has none. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_fuzzed("model.gguf", (fuzzed_file[]){{".gguf", data, size, size % 2 ? 0 : ANY_DATA}, {0}});
    return 0;
}
