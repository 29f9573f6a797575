"""Planning, allocating and analysing multi-stage and pooled studies, and sample sizes."""
