"""Words in any script, and their synonyms."""
