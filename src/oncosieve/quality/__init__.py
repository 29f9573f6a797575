"""Quality control: duplicated profiles, outlying arrays, and shifts between batches and cohorts."""
