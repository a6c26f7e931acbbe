# The run of train.sh, in the style of NeMo.
common: &common
  micro_batch_size: 1
  tensor_model_parallel_size: 1
trainer: {num_nodes: 4, devices: 8, precision: bf16, max_steps: 1000}
model:
  <<: *common
  tensor_model_parallel_size: 2
  pipeline_model_parallel_size: ${oc.env:PP,4}
  virtual_pipeline_model_parallel_size: 2
  global_batch_size: 128
  encoder_seq_length: &length 8192
  max_position_embeddings: 131072
  num_layers: &layers 32
  hidden_size: 4096
  ffn_hidden_size: 14336
  num_attention_heads: *layers
  num_query_groups: 8
  kv_channels: null
  normalization: rmsnorm
  bias: False
  activation: fast-swiglu
  position_embedding_type: rope
  share_embeddings_and_output_weights: false
  sequence_parallel: yes
  activations_checkpoint_granularity: null
  activations_checkpoint_num_layers: 0
  fp8: false
  tokenizer:
    type: meta-llama/Llama-3.1-8B
  optim:
    name: distributed_fused_adam
    lr: 3e-4
    overlap_grad_sync: true
  data:
    seq_length: ${model.encoder_seq_length}
    validation_ds:
      micro_batch_size: 4
