# A first look at FIRM, RF and TD on the embedded synthetic clips. Minutes on a laptop.
name: asr
dataset: sample-speech
examples: 8
seed: 0
budget: {min_snr_db: 15}
models:
  wav2vec2: {use: hf-ctc, checkpoint: facebook/wav2vec2-base-960h}
attacks:
  cw: {steps: 100}
  # Too short and on too few clips to rank by. `--attack auto` runs it in full.
  auto-short: {use: auto, steps: 100, examples: 2}
defenses:
  # These clips have about five words, at which a word error rate is often 1 for benign audio too.
  td: {errors: characters}
  rf: {}
  firm: {window: 5, distribution: uniform}
