# RSE against SEM and AT on the embedded WordNet definitions. Minutes on a laptop, and offline.
name: text
dataset: wordnet-glosses
examples: 600
sampling: balanced
seed: 0
budget: {max_substitution_rate: 0.25}
models:
  word-cnn: {}
attacks:
  auto: {}
  random: {}
  textfool: {}
  pwws: {}                                  # the paper's attacker: one draw a query, stops at the first flip
  pwws-eot: {use: pwws, draws: 16}          # averages over draws, and goes on until the flip holds
  pwws-transfer: {use: pwws, adaptive: false, spend_budget: true}
  pwws-uncapped: {use: pwws, budget: {}}    # as the paper ran it: shown, but not ranked on
defenses:
  at: {}
  sem: {}
  rse: {}
  fgws: {}
