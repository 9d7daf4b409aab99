# The field's defenses and detectors on the embedded WordNet definitions. Offline.
name: text-field
dataset: wordnet-glosses
examples: 200
sampling: balanced
seed: 0
budget: {max_substitution_rate: 0.25, substitutes: wordnet}
models:
  word-cnn: {}
attacks:
  auto: {}
  # Far past the undefended model's boundary, which is what a detector of low confidence misses.
  auto-transfer: {use: auto, adaptive: false, spend_budget: true}
defenses:
  sem: {}
  rse: {}
  freelb: {steps: 5, step_size: 0.4}
  flooding: {}
  ftml: {}
  ranmask: {}
  safer: {}
  advfooler: {}
  fgws: {}
  confidence: {}
  rde: {}
