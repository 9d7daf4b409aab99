"""Plans a suite's work, runs it in workers and collects the rows."""
