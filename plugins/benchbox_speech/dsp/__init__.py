"""Signal processing: audio files, masking thresholds, rooms and recursive filters."""
