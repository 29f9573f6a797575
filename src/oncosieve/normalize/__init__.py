"""Steps that are fitted on training samples and applied to any sample."""
