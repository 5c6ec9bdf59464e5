/* options: -q */
enum state { IDLE, BUSY = 7 };
enum colour { RED, GREEN = 7 };
struct job { int id; enum state state; char tag[4]; double load; short steps[2]; } job;
enum colour colour;
char bytes[4];

BEGIN
{
    job.id = -1; job.state = BUSY; job.tag = "abc"; job.load = 1.5; job.steps[1] = 3;
    print(job);
    print(job.state);
    printf("%s %d %s %s\n", job.state, job.state, stringof(job.state), stringof((enum state)3));
    trace(job.state); printf(" "); trace(job.tag); printf("\n");

    bytes[0] = 1;
    trace(bytes);

    @named[job.state] = count();
    printa("%s %@d\n", @named);
    printa("%d %@d\n", @named);
    printa(@named);

    /* No one name is right for a key that has two enumerations. */
    colour = GREEN;
    @either[job.state] = count();
    @either[colour] = count();
    exit(0);
}
