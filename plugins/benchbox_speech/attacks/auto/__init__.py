"""The standard attack: several searches for the quietest break, raced against each other."""
