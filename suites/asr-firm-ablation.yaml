# The FIRM paper's Table 5: four distributions by five windows, on the same audio as asr-librispeech.
name: asr-firm-ablation
dataset: {use: librispeech, split: test-clean, clips: clips/librispeech-test.csv}
calibration: {split: dev-clean, clips: clips/librispeech-calibration.csv, examples: 100}
examples: 40
seed: 0
budget: {min_snr_db: 15}
models:
  wav2vec2: {use: hf-ctc, checkpoint: facebook/wav2vec2-base-960h}
attacks:
  cw: {}
defenses:
  gamma-3: {use: firm, distribution: gamma, window: 3}
  gamma-5: {use: firm, distribution: gamma, window: 5}
  gamma-7: {use: firm, distribution: gamma, window: 7}
  gamma-9: {use: firm, distribution: gamma, window: 9}
  gamma-11: {use: firm, distribution: gamma, window: 11}
  normal-3: {use: firm, distribution: normal, window: 3}
  normal-5: {use: firm, distribution: normal, window: 5}
  normal-7: {use: firm, distribution: normal, window: 7}
  normal-9: {use: firm, distribution: normal, window: 9}
  normal-11: {use: firm, distribution: normal, window: 11}
  uniform-3: {use: firm, distribution: uniform, window: 3}
  uniform-5: {use: firm, distribution: uniform, window: 5}
  uniform-7: {use: firm, distribution: uniform, window: 7}
  uniform-9: {use: firm, distribution: uniform, window: 9}
  uniform-11: {use: firm, distribution: uniform, window: 11}
  mixture-3: {use: firm, distribution: mixture, window: 3}
  mixture-5: {use: firm, distribution: mixture, window: 5}
  mixture-7: {use: firm, distribution: mixture, window: 7}
  mixture-9: {use: firm, distribution: mixture, window: 9}
  mixture-11: {use: firm, distribution: mixture, window: 11}
