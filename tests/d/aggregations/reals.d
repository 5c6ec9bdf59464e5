/* A float widens, and a later integer is converted. No conversion drops a fraction. */
#pragma D option quiet

BEGIN
{
    @["a"] = sum(0.25f);
    @["a"] = sum(2);
    @["b"] = sum(-0.5);
    @sizes = quantize(2.75);
    printa(@);
    printa("%s %@.1e %6@d\n", @);
    normalize(@, 4);
    printa("%s %@.4f\n", @);
    exit(0);
}
