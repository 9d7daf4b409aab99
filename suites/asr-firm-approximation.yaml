# The FIRM paper's adaptive attack, which replaces the filter by 21 taps of an impulse response.
name: asr-firm-approximation
dataset: {use: librispeech, split: test-clean, clips: clips/librispeech-test.csv}
calibration: {split: dev-clean, clips: clips/librispeech-calibration.csv, examples: 100}
examples: 16
seed: 0
budget: {min_snr_db: 15}
models:
  wav2vec2: {use: hf-ctc, checkpoint: facebook/wav2vec2-base-960h}
attacks:
  cw: {}
  cw-21-taps: {use: cw, adaptive: true, filter_taps: 21}
defenses:
  firm: {}
