# How much is lost to swaps that keep the meaning and the grammar.
name: text-sst2-natural
dataset: sst2
examples: 872
seed: 0
budget: {max_substitution_rate: 0.25, substitutes: natural}
models:
  word-cnn: {}
attacks:
  auto: {}
