/* options: -q */
/* An update reads its variable before the right side can change it. */
BEGIN { n = 5; n += n++; a[0] = 5; a[0] -= --a[0]; printf("%d %d\n", n, a[0]); exit(0); }
