/* The type that llama.cpp's quantiser gives each tensor of a mix such as q4_k_m. */
#ifndef ESTIMATORS_GGUF_MIX_H
#define ESTIMATORS_GGUF_MIX_H

#include "common/serving.h"

/* As weight_bits, for a `mix` of which is_gguf_mix holds. */
double gguf_mix_bits(const fwplan_model *model, const fwplan_group *group,
                     const fwplan_weight *weight, weights_dtype mix);

#endif
