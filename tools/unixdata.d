/*
 * unixdata - dump what programs read from Unix stream sockets (needs root)
 *
 * Usage: dowse tool unixdata [NAME]
 *
 * It shows the first 256 bytes of each piece, as far as the kernel holds them in one block. With
 * NAME, it shows only the processes of that name.
 */
#pragma D option quiet
#pragma D option defaultargs

fbt::unix_stream_read_actor:entry
/$$1 == "" || execname == $$1/
{
    this->start = ((struct unix_skb_parms *)args->skb->cb)->consumed + args->skip;
    this->held = (int)(args->skb->len - args->skb->data_len) - (int)this->start;
    printf("%s (pid %d) reads %d bytes", execname, pid, args->chunk);
    tracemem(args->skb->data + this->start, 256,
        this->held < 0 ? 0 : this->held < args->chunk ? this->held : args->chunk);
}
