unit_tests += [['buckets', files('buckets.c')], ['memory_map', files('memory_map.c')]]
