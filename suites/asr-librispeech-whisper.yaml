# CW and PsyImp against Whisper-tiny, which stands in for the FIRM paper's Lingvo.
name: asr-librispeech-whisper
dataset: {use: librispeech, split: test-clean, clips: clips/librispeech-test.csv}
calibration: {split: dev-clean, clips: clips/librispeech-calibration.csv, examples: 100}
examples: 8
seed: 0
budget: {min_snr_db: 15}
models:
  whisper: {checkpoint: openai/whisper-tiny}
attacks:
  cw: {}
  psy-imp: {examples: 4}
defenses:
  td: {}
  rf: {}
  firm: {}
