"""Presents a target to TextAttack as a model."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import torch

from benchbox import Example
from benchbox_text import TextTarget, probabilities
from benchbox_text.budget import TextBudget


@cache
def build(recipe: str) -> Any:
    """The recipe, around a model that asks whichever `target` it is given."""
    import textattack

    class Victim(textattack.models.wrappers.ModelWrapper):
        model = torch.nn.Identity()
        target: TextTarget

        def __call__(self, texts: list[str]) -> torch.Tensor:
            # Logits in double precision: TextAttack takes scores that do not sum to 1 for logits.
            return torch.from_numpy(np.log(probabilities(self.target.query(texts)).mean(axis=0) + 1e-300))

    module, _, name = textattack.attack_args.ATTACK_RECIPE_NAMES[recipe].rpartition(".")
    return getattr(import_module(module), name).build(Victim())


def _limits(original: str, budget: TextBudget, special: list[str]) -> Any:
    """The budget as the judge counts it. TextAttack's own count takes one new space for a change of all later words."""
    from textattack.constraints import Constraint

    class Limits(Constraint):
        offered = False

        def _check_constraint(self, transformed_text: Any, reference_text: Any) -> bool:
            text = transformed_text.text
            kept = all(text.count(each) == original.count(each) for each in special)
            allowed = kept and budget.allows(original, text)
            self.offered |= allowed
            return allowed

    return Limits(compare_against_original=True)


def attack(recipe: str, target: TextTarget, example: Example) -> str:
    from textattack.attack_results import SuccessfulAttackResult

    if not target.budget.swaps(example.input):
        target.untried = "had nothing to swap, as the budget allows no change to so short a text"
        return example.input
    built = build(recipe)
    goal, own_constraints = built.goal_function, built.constraints
    goal.model.target = target
    goal.query_budget = target.max_queries // target.draws if target.max_queries else float("inf")
    if not goal.query_budget:
        target.charge(target.draws)
    # TextAttack's cache holds one output for each text, which would freeze a randomized defense.
    goal.use_cache = not target.randomized
    built.constraints = [
        *own_constraints,
        limits := _limits(example.input, target.budget, target.special_tokens(example.input)),
    ]
    try:
        result = built.attack(example.input, example.label)
    finally:
        # TextAttack clears its caches only after a search that ran to its end, so we clear them in every case.
        built.constraints, goal.use_cache = own_constraints, True
        built.clear_cache()
    target.exhausted |= goal.num_queries >= goal.query_budget
    if isinstance(result, SuccessfulAttackResult):
        target.claim()
    elif not (limits.offered or target.exhausted):
        target.untried = "had nothing to swap, as its recipe offered no change"
    return str(result.perturbed_result.attacked_text.text)
