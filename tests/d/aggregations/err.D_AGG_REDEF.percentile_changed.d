BEGIN { @ = percentile(1, 50); @ = percentile(1, 99); }
