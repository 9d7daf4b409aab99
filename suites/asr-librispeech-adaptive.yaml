# TD, RF and FIRM against an attacker who knows them, on short LibriSpeech clips.
name: asr-librispeech-adaptive
dataset: {use: librispeech, split: test-clean, clips: clips/librispeech-test.csv}
calibration: {split: dev-clean, clips: clips/librispeech-calibration.csv, examples: 100}
examples: 16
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
