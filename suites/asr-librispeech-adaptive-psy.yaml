# RF and FIRM against a PsyImp attacker who knows them.
name: asr-librispeech-adaptive-psy
dataset: {use: librispeech, split: test-clean, clips: clips/librispeech-test.csv}
calibration: {split: dev-clean, clips: clips/librispeech-calibration.csv, examples: 100}
examples: 6
seed: 0
budget: {min_snr_db: 15}
models:
  wav2vec2: {use: hf-ctc, checkpoint: facebook/wav2vec2-base-960h}
attacks:
  psy-imp: {}
  psy-imp-adaptive: {use: psy-imp, adaptive: true}
defenses:
  rf: {}
  firm: {}
