# Step times fitted by `harness calibrate`. In a study: engine.latency: PATH
format_version: 1
coefficients:
  step_s: 0.015804756943234827
  token_s: 2.1408083089032544e-05
  knee_tokens: 231
  token_past_knee_s: 9.103729698823358e-05
  context_s: 2.1365666032594815e-07
  mixed_context_s: 9.703571501818619e-08
  attention_s: 4.396996442835728e-09
  cold_start_s: 0.3595154369889409
  intake_s: 0.007483139167346256
covered:
  batch_tokens: 2048
  sequences: 50
  context_tokens: 42260
  prompt_tokens: 3998
hardware:
  gpu:
    name: rtx4090
    tflops: 165.2
    fp8_tflops: 330.3
    memory_gib: 23.98828125
    memory_gb_per_s: 1008
    link_gb_per_s: 32
    idle_watts: 20
    peak_watts: 450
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
kv_cache_tokens: 41408
errors:
- run: rtx4090-llama8b
  requests: 300
  ttft: 0.00101
  tpot: 0.00481
  e2e: 0.00212
  overall: 0.00264
warnings:
- code: unidentified
  detail: 'the measured runs cannot tell token_s from context_s: other coefficients fit as well, and differ by 20% on a full batch of short requests'
  remedy: 'calibrate again, adding a run with much shorter requests: --random-input-len 26 --random-output-len 52 --max-concurrency 50'
- code: unidentified
  detail: 'the measured runs cannot tell token_s from token_past_knee_s, or place the knee: other coefficients fit as well, and differ by 20% on a short prompt on an idle server'
  remedy: 'calibrate again, adding a run with short prompts at a light load: --random-input-len 256 --random-output-len 16 --max-concurrency 1'
