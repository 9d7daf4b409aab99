"""The commands that help a plugin's author: new, check, list and show."""
