"""The loop that all gradient attacks share, and the parts that are plugged into it."""
