# CW and every detector on clips of 3 to 4 seconds from version 1 of Common Voice, sized for a CPU.
name: asr-commonvoice
dataset: {use: common-voice, clips: clips/commonvoice-test.csv}
calibration: {clips: clips/commonvoice-calibration.csv, examples: 80}
examples: 16
seed: 0
budget: {min_snr_db: 15}
models:
  wav2vec2: {use: hf-ctc, checkpoint: facebook/wav2vec2-base-960h}
attacks:
  cw: {}
defenses:
  td: {}
  rf: {}
  firm: {}
  mp3: {}
  resample: {}
  quantize: {}
  multi-asr: {}
  entropy: {}
