"""Attaching and detaching stop every thread, which must not show in the calls that they are in."""

from harness.attaching import COUNT_WORK, attach, detach, start_puppet


def test_transfers_are_not_cut_short_and_connect_keeps_its_error(dowse_once, sandbox, build):
    program = start_puppet(sandbox, build("half_done.c"))
    for _ in range(2):
        detach(attach(dowse_once, COUNT_WORK, program.pid))
    program.send("\n")
    result = program.finish()
    assert result.status == 0, result.stderr
