/* The tensors that a checkpoint's headers list, whatever its format. */
#ifndef READER_CHECKPOINT_TENSORS_H
#define READER_CHECKPOINT_TENSORS_H

#include "checkpoint/json_scan.h"
#include "kit/data_type.h"
#include "kit/name_table.h"

/* For comparison, Kimi K2 has 140,000 tensors in 61 shards, with 20 MB of headers. */
enum {
    MOST_TENSORS = 1000000,
    MOST_DISTINCT_TENSORS = 200000, /* with a layer's experts counted as one */
    MOST_NAME_MIB = 16,             /* of those */
    MOST_DIMENSIONS = 8,
    MOST_SHARDS = 10000,
    MOST_HEADER_MIB = 128 /* of all shards together; and of an index */
};

typedef struct tensor {
    const char *name; /* without an expert's number */
    const char *type;
    uint64_t first; /* the two outermost dimensions, or 1 */
    uint64_t second;
    uint64_t elements; /* of one copy */
    uint64_t bytes;    /* of all copies */
    uint32_t copies;   /* numbered experts */
    uint8_t rank;

    /* Set by unpack_tensors. */
    bool is_parameter; /* not a buffer, and not a scale */
    bool is_flat;      /* a matrix whose shape the packing hides */
} tensor;

typedef struct tensor_table {
    arena *memory;
    name_table tensors;
    uint64_t count;        /* as the files count them */
    uint64_t bytes;        /* of their data */
    uint64_t names_hash;   /* the sum over their names, whatever the order */
    uint64_t name_bytes;   /* that are kept */
    uint64_t header_bytes; /* that were read */
} tensor_table;

/* A tensor as a header states it, the outermost dimension first. */
typedef struct tensor_entry {
    name_text name;
    const data_type *type;
    size_t rank;
    uint64_t shape[MOST_DIMENSIONS];
} tensor_entry;

/* Returns the bytes of its data. Any fault fails the stream. */
uint64_t add_tensor(tensor_table *table, const tensor_entry *entry, stream *from);

/* Fails the stream if the table cannot take `more` tensors. */
void require_room(const tensor_table *table, uint64_t more, stream *from);

/* Fails the stream if the file lacks the data that starts at `start`, of which the tensors take
 * `sum` bytes and end at the offset `data_end`. */
void check_data(stream *in, uint64_t start, uint64_t sum, uint64_t data_end);

/* packing.c. Leaves each parameter with its true shape, and with the bytes of its scales. Words
 * that do not show their width hold numbers of `packed_bits`; false if that is 0 and was needed. */
bool unpack_tensors(tensor_table *table, uint64_t packed_bits);

/* These two need the tensors unpacked. */
uint64_t parameters_in(const tensor_table *table);

typedef struct type_share {
    const char *type; /* null if there is no such parameter */
    double bits;      /* for each number, scales included */
} type_share;

/* The type that the most numbers have: of fp32, fp16 and bf16, or else of all other types. */
type_share commonest_type(const tensor_table *table, bool is_plain_float);

#endif
