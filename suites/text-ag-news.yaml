# The RSE paper's grid on AG News.
name: text-ag-news
dataset: ag-news
examples: 1000
seed: 0
budget: {max_substitution_rate: 0.25}
models:
  lstm: {max_length: 50}
  bi-lstm: {max_length: 50}
  word-cnn: {max_length: 50}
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
