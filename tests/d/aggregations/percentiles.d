/* Rows sort by p99. normalize() scales the values but not the count. */
#pragma D option quiet

BEGIN
{
    for (i = 1; i <= 1000; i++) {
        @latency["even"] = percentiles(i);
        @latency["steady"] = percentiles(700);
        @latency["tail"] = percentiles(i % 50 ? 10 : 90000);
        @median["even"] = percentile(i, 50);
    }
    printa(@latency);
    printa(@median, @latency);
    trunc(@latency, 2);
    normalize(@latency, 10);
    printa("%-6s %5@d\n", @latency);
    clear(@latency);
    printa("%-6s %@d\n", @latency);
    exit(0);
}
