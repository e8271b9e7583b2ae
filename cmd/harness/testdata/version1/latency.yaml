# Step times fitted by `harness calibrate`. In a study: engine.latency: PATH
format_version: 1
coefficients:
  step_s: 0.02002148400622553
  token_s: 2.9899416429403858e-05
  knee_tokens: 98
  token_past_knee_s: 9.91708398199208e-05
  context_s: 1.3010601473029686e-07
  mixed_context_s: 2.0937500000000003e-07
  attention_s: 3.4613129125002376e-09
  cold_start_s: 0.003480151137940885
  intake_s: 0.006506766191097702
covered:
  batch_tokens: 800
  sequences: 1
  context_tokens: 801
  prompt_tokens: 800
hardware:
  gpu:
    name: h100
    tflops: 989
    fp8_tflops: 1979
    memory_gib: 79.6474609375
    memory_gb_per_s: 3350
    link_gb_per_s: 450
    idle_watts: 112
    peak_watts: 700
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
kv_cache_tokens: 16000
errors:
- run: run
  requests: 16
  ttft: 0.0025
  tpot: 0.00176
  e2e: 0.00222
  overall: 0.00216
warnings:
- code: unidentified
  detail: 'the measured runs cannot tell token_s from token_past_knee_s, or place the knee: other coefficients fit as well, and differ by 20% on a short prompt on an idle server'
  remedy: 'calibrate again, adding a run with short prompts at a light load: --random-input-len 100 --random-output-len 16 --max-concurrency 1'
