"""The four kinds of work that a worker does: check, train, attack and judge."""
