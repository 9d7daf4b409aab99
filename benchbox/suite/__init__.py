"""From a suite file to validated components and a sample of examples."""
