# Step times fitted by `harness calibrate`. In a study: engine.latency: PATH
format_version: 1
coefficients:
  step_s: 0.014286346825554108
  token_s: 1.8672476200460446e-05
  knee_tokens: 156
  token_past_knee_s: 3.651690012550778e-05
  context_s: 7.810787508075056e-08
  mixed_context_s: 6.811094453985247e-08
  attention_s: 1.5999640205369813e-09
  cold_start_s: 0.027330266788652302
  intake_s: 0.004854061640777698
covered:
  batch_tokens: 2048
  sequences: 128
  context_tokens: 166759
  prompt_tokens: 3998
hardware:
  gpu:
    name: rtx-pro-6000-server
    tflops: 467.8
    fp8_tflops: 935.6
    memory_gib: 95.5927734375
    memory_gb_per_s: 1597
    link_gb_per_s: 64
    idle_watts: 35
    peak_watts: 600
  model:
    name: llama-3.1-8b
    layers: 32
    hidden_size: 4096
    heads: 32
    kv_heads: 8
    head_dim: 128
    intermediate_size: 14336
    vocab_size: 128256
    max_context: 131072
  tensor_parallel_size: 1
  precision: bf16
  kv_cache_dtype: auto
  reserved_gib: 1.5
kv_cache_tokens: 585248
errors:
- run: pro6000-llama8b
  requests: 300
  ttft: 0.00462
  tpot: 0.00148
  e2e: 0.00144
  overall: 0.00251
