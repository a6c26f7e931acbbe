# The run of train.sh, in the style of Megatron's functional tests.
ENV_VARS:
  PP: 4
TEST_TYPE: regular
MODEL_ARGS:
  --nproc_per_node: 8
  --nnodes: 4
  --num-layers: 32 # all
  --hidden-size: 4096
  --ffn-hidden-size: 14336
  --num-attention-heads: 32
  --group-query-attention: true
  --num-query-groups: 8
  --normalization: RMSNorm
  --swiglu: true
  --disable-bias-linear: true
  --position-embedding-type: rope
  --max-position-embeddings: 131072
  --untie-embeddings-and-output-weights: true
  --vocab-size: 128256
  --seq-length: 8192
  --micro-batch-size: 1
  --global-batch-size: 128
  --train-iters: 1000
  --lr: 3e-4
  --bf16: true
  --fp16: false
  --tensor-model-parallel-size: ${TP:-2}
  --pipeline-model-parallel-size: ${PP}
  --num-layers-per-virtual-pipeline-stage: 4
  --sequence-parallel: true
  --use-distributed-optimizer: true
  --overlap-grad-reduce: true
  --save: ${CHECKPOINT_PATH}
MODEL_ARGS_2:
  --tensor-model-parallel-size: 8
