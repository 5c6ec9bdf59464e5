/* options: -q */
/* Variables keep the operands from being folded, so each operation runs at the probe. */
double half, zero, by_key[int];
float third;

BEGIN
{
    half = .5; third = 1.0f / 3; seven = 7;
    printf("%g %g %g %g %g\n", half + 2, half - seven, half * 1e3, seven / half, -half);
    printf("%.9f %.9f\n", third * third, third * half);
    printf("%d%d%d%d%d%d\n", half < 1, half <= .5, half > third, half >= 1, half == 0.5f, half != 0);
    printf("%f %d %d %d\n", half / zero, zero / zero == zero / zero, !zero, half && seven);
    printf("%d %d %u\n", (int)(seven * half), (long)(-seven * half), (uint64_t)(half * 0x1p64));
    printf("%g %g\n", (double)seven / 2, seven > 1 ? seven : half);

    half += 1; half *= half; half++; by_key[1] -= half; third /= 2;
    printf("%g %g %g\n", half, by_key[1], third);

    /* A variable with no declaration becomes a double if it is ever given one. */
    total = 0; total += half; total += seven;
    printf("%g\n", total);
    exit(0);
}
