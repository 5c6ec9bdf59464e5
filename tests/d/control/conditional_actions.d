/* options: -q */
inline int VERBOSE = 1;
inline int ZONES = 0;

BEGIN
{
    n = 2;
    n > 1 ? printf("many\n") : printf("one\n");
    n > 5 ? exit(1) : n > 1 ? @calls = count() : 1;
    VERBOSE ? printf("verbose\n") : 1;

    /* A dead arm is not checked, and is not destructive. */
    ZONES ? printf("%s\n", no_such_variable) : 1;
    ZONES ? system("false") : 1;
    printf("%s\n", ZONES ? no_such_function() : "global");
    if (ZONES)
        trace(no_such_variable);
    else
        printa("%@d\n", @calls);
    exit(0);
}
