"""Risk estimation, model choice and validation."""
