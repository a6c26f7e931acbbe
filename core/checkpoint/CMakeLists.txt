target_sources(fwplan_core PRIVATE
    adapter.c compare.c config_hints.c files.c find.c folder.c ggml_types.c gguf.c gguf_hints.c
    gguf_names.c hub_cache.c hub_name.c infer_layer.c infer_mixer.c infer_model.c json_scan.c
    local.c modules.c name_table.c packing.c remote.c safetensors.c stream.c tensors.c weights.c)
