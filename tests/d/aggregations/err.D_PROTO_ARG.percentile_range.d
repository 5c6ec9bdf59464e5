BEGIN { @ = percentile(1, 999); }
