"""The standard attack on classifiers: from cheap to thorough, until a text breaks or nothing is left to try."""
