/*
 * tlscalls - print each of OpenSSL's reads and writes (needs root)
 *
 * Usage: dowse tool tlscalls
 *
 * It shows the number of bytes, and not the data. A result of 0 or less is a failure, or a call
 * that must be made again.
 */
#pragma D option quiet

BEGIN
{
    printf("%7s %-16s %-18s %12s %8s\n", "PID", "COMMAND", "FUNCTION", "MICROSECONDS", "RESULT");
}

pid*:libssl:SSL_read:return,
pid*:libssl:SSL_read_ex:return,
pid*:libssl:SSL_write:return,
pid*:libssl:SSL_write_ex:return
{
    this->result = (long)(int)arg1;
    if (this->result > 0 && strstr(probefunc, "_ex") != NULL)
        this->result = *(size_t *)copyin(entry->arg3, sizeof(size_t));
    printf("%7d %-16s %-18s %12d %8d\n", pid, execname, probefunc,
        (timestamp - entry->timestamp) / 1000, this->result);
}
