#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char shard[] = "\x35\0\0\0\0\0\0\0"
                                "{\"w\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}";
    read_fuzzed("model.safetensors.index.json",
                (fuzzed_file[]){
                    {".index.json", data, size, 0}, {".safetensors", shard, sizeof shard, 0}, {0}});
    return 0;
}
