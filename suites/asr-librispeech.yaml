# All four attacks and every detector on short LibriSpeech clips, sized for a CPU.
name: asr-librispeech
dataset: {use: librispeech, split: test-clean, clips: clips/librispeech-test.csv}
calibration: {split: dev-clean, clips: clips/librispeech-calibration.csv, examples: 100}
examples: 40
seed: 0
budget: {min_snr_db: 15}
models:
  wav2vec2: {use: hf-ctc, checkpoint: facebook/wav2vec2-base-960h}
attacks:
  cw: {}
  ws: {examples: 16}
  psy-imp: {examples: 16}
  psy-rob: {examples: 8, rooms: 20}
  cw-in-rooms: {use: cw, examples: 8, rooms: 20}
  cw-adaptive: {use: cw, examples: 16, adaptive: true}
defenses:
  td: {}
  rf: {}
  firm: {}
  mp3: {}
  resample: {}
  quantize: {}
  multi-asr: {}
  entropy: {}
