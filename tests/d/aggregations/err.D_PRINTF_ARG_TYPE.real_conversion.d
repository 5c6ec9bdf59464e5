BEGIN { @ = sum(1); printa("%@f", @); }
