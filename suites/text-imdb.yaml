# The RSE paper's grid on IMDB.
name: text-imdb
dataset: imdb
examples: 1000
seed: 0
budget: {max_substitution_rate: 0.25}
models:
  lstm: {max_length: 300}
  bi-lstm: {max_length: 300}
  word-cnn: {max_length: 300}
attacks:
  auto: {}
  random: {}
  textfool: {}
  pwws: {}                                  # the paper's attacker: one draw a query, stops at the first flip
  pwws-eot: {use: pwws, draws: 16}          # averages over draws, and goes on until the flip holds
  pwws-transfer: {use: pwws, adaptive: false, spend_budget: true}
  # As the paper ran them: shown, but not ranked on.
  random-uncapped: {use: random, budget: {}}
  textfool-uncapped: {use: textfool, budget: {}}
  pwws-uncapped: {use: pwws, budget: {}}
defenses:
  at: {}
  sem: {}
  rse: {}
