/* agghist, aggzoom and aggpack, which setopt() can switch between one printa() and the next. */
#pragma D option quiet
#pragma D option encoding=ascii
#pragma D option agghist

BEGIN
{
    for (i = 1; i <= 40; i++) {
        @calls[i % 4 ? "read" : "write"] = count();
        @sizes[i % 4 ? "read" : "write"] = quantize(i % 4 ? i : 4096);
        @steps[i % 2] = lquantize(i % 2 ? i / 8 : 20, 0, 10, 1);
    }
    @change["gain"] = sum(30);
    @change["loss"] = sum(-10);
    @mean["no bar"] = avg(3);
    printa(@calls);
    printa(@change);
    printa(@mean);
    setopt("aggzoom");
    printa(@calls);
    printa(@steps);
    setopt("aggzoom", "no");
    setopt("aggpack");
    printa(@sizes);
    setopt("encoding", "utf8");
    setopt("aggzoom");
    printa(@sizes);
    printa(@steps);
    printa(@calls);
    exit(0);
}
