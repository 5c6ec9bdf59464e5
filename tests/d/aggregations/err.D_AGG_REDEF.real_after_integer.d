BEGIN { @ = sum(1); @ = sum(0.5); }
