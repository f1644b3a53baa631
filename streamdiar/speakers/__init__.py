"""Speaker models: from features to additive statistics, and from statistics to evidence."""
