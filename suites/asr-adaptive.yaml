# Every detector against an attacker who knows it, on the embedded synthetic clips.
name: asr-adaptive
dataset: sample-speech
examples: 8
seed: 0
budget: {min_snr_db: 15}
models:
  wav2vec2: {use: hf-ctc, checkpoint: facebook/wav2vec2-base-960h}
attacks:
  cw: {}
  cw-adaptive: {use: cw, adaptive: true}
  auto: {}
defenses:
  td: {}
  rf: {}
  firm: {}
  mp3: {}
  resample: {}
  quantize: {}
  multi-asr: {}
  entropy: {}
