/*
 * tlslatency - show how long OpenSSL's reads and writes take (needs root)
 *
 * Usage: dowse tool tlslatency
 *
 * Times are microseconds, by program and function. With a socket that blocks they include the wait
 * for the other end.
 */
#pragma D option quiet

BEGIN
{
    printf("Times are microseconds.\n");
}

pid*:libssl:SSL_read:return,
pid*:libssl:SSL_read_ex:return,
pid*:libssl:SSL_write:return,
pid*:libssl:SSL_write_ex:return
{
    @microseconds[execname, probefunc] = quantize((timestamp - entry->timestamp) / 1000);
}
