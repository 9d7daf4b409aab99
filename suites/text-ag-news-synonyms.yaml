# The defenses know WordNet's synonyms, and the attacker uses counter-fitted ones.
name: text-ag-news-synonyms
dataset: ag-news
examples: 1000
seed: 0
budget: {max_substitution_rate: 0.25}
models:
  word-cnn: {max_length: 50}
attacks:
  auto-counter-fitted: {use: auto, synonyms: counter-fitted}
  pwws-counter-fitted: {use: pwws, synonyms: counter-fitted}
  pwws-eot-counter-fitted: {use: pwws, synonyms: counter-fitted, draws: 16}
  pwws-transfer-counter-fitted: {use: pwws, synonyms: counter-fitted, adaptive: false, spend_budget: true}
defenses:
  at: {}
  sem: {}
  rse: {}
