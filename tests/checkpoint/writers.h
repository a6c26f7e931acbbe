/* Writes model files whose data is a hole. Tensors are given as "NAME TYPE ROWS COLUMNS;" and so
 * on, the outermost dimension first. A # in a name stands for each of `layers` numbers. */
#ifndef TESTS_CHECKPOINT_WRITERS_H
#define TESTS_CHECKPOINT_WRITERS_H

#include "support/support.h"

#include <fwplan/model.h>

/* Both return the bytes of data. */
uint64_t write_safetensors(const char *path, int layers, const char *tensors);

/* A type is ggml's number. Metadata is "KEY VALUE;": a text, a number, or several numbers. */
uint64_t write_gguf(const char *path, int layers, const char *metadata, const char *tensors);

/* A safetensors file with this header, and `data` bytes after it. */
void write_header(const char *path, const char *header, uint64_t data);

/* A Llama with a hidden size of 32, and 4 heads of which 2 are KV heads. */
#define LLAMA_KEYS                                                                       \
    "\"vocab_size\": 100, \"hidden_size\": 32, \"intermediate_size\": 64, "              \
    "\"num_hidden_layers\": 2, \"num_attention_heads\": 4, \"num_key_value_heads\": 2, " \
    "\"dtype\": \"bfloat16\""
#define LLAMA_CONFIG "{\"model_type\": \"llama\", " LLAMA_KEYS "}"
#define LLAMA_ATTENTION                                       \
    "model.layers.#.input_layernorm.weight BF16 32;"          \
    "model.layers.#.post_attention_layernorm.weight BF16 32;" \
    "model.layers.#.self_attn.q_proj.weight BF16 32 32;"      \
    "model.layers.#.self_attn.k_proj.weight BF16 16 32;"      \
    "model.layers.#.self_attn.v_proj.weight BF16 16 32;"      \
    "model.layers.#.self_attn.o_proj.weight BF16 32 32;"
#define LLAMA_UP                                                                                 \
    "model.layers.#.mlp.gate_proj.weight BF16 64 32; model.layers.#.mlp.up_proj.weight BF16 64 " \
    "32;"
#define LLAMA_LAYERS LLAMA_ATTENTION LLAMA_UP "model.layers.#.mlp.down_proj.weight BF16 32 64;"
#define LLAMA_BASE "model.embed_tokens.weight BF16 100 32; model.norm.weight BF16 32;"
#define LLAMA_OUTER LLAMA_BASE "lm_head.weight BF16 100 32;"
#define LLAMA LLAMA_LAYERS LLAMA_OUTER

/* The same in GGUF, with its head tied, and matrices in q8_0. */
#define GGUF_KEYS(family) \
    "general.architecture " family "; general.file_type 7;" family ".attention.head_count 4;"
#define GGUF_ATTENTION                                                                      \
    "blk.#.attn_norm.weight 0 32; blk.#.ffn_norm.weight 0 32; blk.#.attn_q.weight 8 32 32;" \
    "blk.#.attn_k.weight 8 16 32; blk.#.attn_v.weight 8 16 32; blk.#.attn_output.weight 8 32 32;"
#define GGUF_MLP \
    "blk.#.ffn_gate.weight 8 64 32; blk.#.ffn_up.weight 8 64 32; blk.#.ffn_down.weight 8 32 64;"
#define GGUF_OUTER "token_embd.weight 8 100 32; output_norm.weight 0 32;"
#define GGUF_LLAMA GGUF_ATTENTION GGUF_MLP GGUF_OUTER

enum {
    TABLE_PARAMETERS = 100 * 32,
    LAYER_PARAMETERS = 2 * 32 + 2 * 32 * 32 + 2 * 16 * 32 + 3 * 64 * 32,
    TIED_PARAMETERS = 2 * LAYER_PARAMETERS + TABLE_PARAMETERS + 32,
    LLAMA_PARAMETERS = TIED_PARAMETERS + TABLE_PARAMETERS
};

/* The model as estimators get it. Valid until the next call. */
const fwplan_model *model_at(const char *name);

#endif
