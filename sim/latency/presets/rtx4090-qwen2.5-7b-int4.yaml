# Step times fitted by `harness calibrate`. In a study: engine.latency: PATH
format_version: 1
coefficients:
  step_s: 0.005538432022038029
  token_s: 3.233819679579483e-05
  knee_tokens: 114
  token_past_knee_s: 7.49683161890035e-05
  context_s: 8.349161904554152e-08
  mixed_context_s: 3.869572170158823e-07
  attention_s: 4.253366421658064e-09
  cold_start_s: 0.23485777768705549
  intake_s: 0.04809750219958193
covered:
  batch_tokens: 2048
  sequences: 159
  context_tokens: 292483
  prompt_tokens: 1768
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
    name: qwen2.5-7b
    layers: 28
    hidden_size: 3584
    heads: 28
    kv_heads: 4
    head_dim: 128
    intermediate_size: 18944
    vocab_size: 152064
    max_context: 32768
  tensor_parallel_size: 1
  precision: int4
  kv_cache_dtype: auto
  reserved_gib: 1.5
kv_cache_tokens: 291168
errors:
- run: rtx4090-qwen7b-c96
  requests: 392
  ttft: 0.00925
  tpot: 0.00185
  e2e: 0.00382
  overall: 0.00497
- run: rtx4090-qwen7b-c128
  requests: 520
  ttft: 0.0454
  tpot: 0.00539
  e2e: 0.00587
  overall: 0.01889
- run: rtx4090-qwen7b-c160
  requests: 648
  ttft: 0.00479
  tpot: 0.00036
  e2e: 0.00094
  overall: 0.00203
warnings:
- code: unidentified
  detail: 'the measured runs cannot tell token_s from context_s: their requests are all about equally long'
  remedy: 'calibrate again, adding a run with much shorter requests: --random-input-len 57 --random-output-len 114 --max-concurrency 159'
- code: unidentified
  detail: 'the measured runs cannot tell step_s from the costs that grow with the batch: other coefficients fit as well, and differ by 20% on a request that decodes alone'
  remedy: 'calibrate again, adding a run with one request at a time: --random-input-len 1768 --random-output-len 128 --max-concurrency 1'
- code: unidentified
  detail: 'the measured runs cannot tell token_s from token_past_knee_s, or place the knee: other coefficients fit as well, and differ by 20% on a short prompt on an idle server'
  remedy: 'calibrate again, adding a run with short prompts at a light load: --random-input-len 221 --random-output-len 16 --max-concurrency 1'
