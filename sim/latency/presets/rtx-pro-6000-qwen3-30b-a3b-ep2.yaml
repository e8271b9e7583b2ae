# Step times fitted by `harness calibrate`. In a study: engine.latency: PATH
format_version: 1
coefficients:
  step_s: 0.022348860510972856
  token_s: 1.4523837576233879e-05
  knee_tokens: 146
  token_past_knee_s: 5.482760389281803e-05
  context_s: 1.2885693958573487e-07
  mixed_context_s: 3.109450352785157e-07
  attention_s: 1.7414910747365544e-09
  cold_start_s: 0.019318846538662955
  intake_s: 0.0018910837588184152
covered:
  batch_tokens: 2048
  sequences: 128
  context_tokens: 165120
  prompt_tokens: 4570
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
    name: qwen3-30b-a3b
    layers: 48
    hidden_size: 2048
    heads: 32
    kv_heads: 4
    head_dim: 128
    intermediate_size: 768
    vocab_size: 151936
    experts: 128
    experts_per_token: 8
    max_context: 40960
  tensor_parallel_size: 1
  precision: bf16
  kv_cache_dtype: auto
  reserved_gib: 1.5
kv_cache_tokens: 617440
errors:
- run: pro6000-qwen-moe
  requests: 300
  ttft: 0.03521
  tpot: 0.00612
  e2e: 0.0022
  overall: 0.01451
warnings:
- code: unidentified
  detail: 'the measured runs cannot tell step_s from the costs that grow with the batch: other coefficients fit as well, and differ by 20% on a request that decodes alone'
  remedy: 'calibrate again, adding a run with one request at a time: --random-input-len 2048 --random-output-len 128 --max-concurrency 1'
- code: unidentified
  detail: 'the measured runs cannot tell token_s from token_past_knee_s, or place the knee: other coefficients fit as well, and differ by 20% on a short prompt on an idle server'
  remedy: 'calibrate again, adding a run with short prompts at a light load: --random-input-len 256 --random-output-len 16 --max-concurrency 1'
- code: unidentified
  detail: 'the measured runs cannot tell token_past_knee_s from attention_s and mixed_context_s: other coefficients fit as well, and differ by 20% on a long prompt on an idle server'
  remedy: 'calibrate again, adding a run with long prompts at a light load: --random-input-len 2048 --random-output-len 16 --max-concurrency 1'
