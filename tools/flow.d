/*
 * flow - print each call and return, indented by depth
 *
 * Usage: dowse tool flow -c COMMAND | -p PID [FUNCTION [MODULE]]
 *
 * Both are globs: dowse tool flow -c ./app '*' a.out
 * With -x oformat=perfetto, the result is a timeline.
 */
#pragma D option flowindent
#pragma D option defaultargs
#pragma D option bufpolicy=block

pid$target:$$2:$$1:entry
{
}

pid$target:$$2:$$1:return
{
    if (arg3)
        printf("= ? (it jumped to another function)");
    else
        printf("= %#x", arg1);
}
