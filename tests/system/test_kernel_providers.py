"""The io, ip, tcp, udp and lockstat providers, on work whose figures are known, in the guest."""

from collections import Counter

import pytest

from harness import rows
from harness.kernel import ON_NEW_DISK

pytestmark = pytest.mark.xdist_group("guest")
ADDRESSES = {4: "127.0.0.1", 6: "::1"}


@pytest.fixture
def watch(guest_kernel, build):
    """In the workload, $work is system_work.c."""

    def run(workload, setup="", **scripts):
        tracers = {name: ["-qn", script] for name, script in scripts.items()}
        return guest_kernel.watch(tracers, workload, f"work={build('system_work.c')}\n{setup}")

    return run


def test_io_fires_in_the_issuer_and_names_the_file(watch):
    script = """
        io:::start /args[0]->b_flags & B_WRITE && args[2]->fi_name != "<none>"/ {
            @[execname, args[2]->fi_pathname, args[2]->fi_fs, args[2]->fi_offset] =
                sum(args[0]->b_bcount); }
        io:::start { sizes[args[0]->b_edev, args[0]->b_blkno, arg0] = args[0]->b_bcount + 1;
            @all["unfinished"] = sum(1); }
        io:::done { @all["unfinished"] = sum(-1); @all["changed"] =
            sum(sizes[args[0]->b_edev, args[0]->b_blkno, arg0] != args[0]->b_bcount + 1); }
        io:::done /args[2]->fi_fs == "ext4"/ {
            @done[args[2]->fi_mount, args[2]->fi_name] = sum(args[0]->b_bcount); }"""
    raw = "dd if=/dev/zero of=/dev/vda bs=4k count=6 oflag=direct,dsync status=none"
    workload = f"cd disk; $work files; cd ..; umount disk; {raw}"
    counts = rows(watch(workload, f"{ON_NEW_DISK}; cd ..", io=script)["io"])
    assert counts == {
        ("system_work", "/work.d/disk/direct", "ext4", -1): 6 * 4096,
        ("system_work", "/work.d/disk/cached", "ext4", 3 * 4096): 2 * 4096,
        ("dd", "/dev/vda", "<none>", -1): 6 * 4096,
        ("/work.d/disk", "direct"): 6 * 4096,
        ("/work.d/disk", "cached"): 2 * 4096,
        "unfinished": 0,
        "changed": 0,
    }


def test_each_piece_of_a_split_direct_write_names_the_file(watch):
    script = """io:::start /execname == "dd" && args[0]->b_flags & B_WRITE/ {
        @[args[2]->fi_name] = sum(args[0]->b_bcount); @pieces["pieces"] = count(); }"""
    limit = "/sys/block/vda/queue/max_sectors_kb"
    write = "dd if=/dev/zero of=disk/large bs=256k count=1 oflag=direct status=none"
    workload = f"old=$(cat {limit}); echo 64 >{limit}; {write}; echo $old >{limit}; umount disk"
    counts = rows(watch(workload, f"{ON_NEW_DISK}; cd ..", io=script)["io"])
    assert counts["large"] == 256 << 10 and counts["pieces"] >= 4


def test_network_probes_follow_connections_and_datagrams(watch):
    shown = watch(
        "$work talk lose",
        handshakes="""
            tcp:::connect-*, tcp:::accept-*
            /args[3]->tcps_lport != 7003 && args[3]->tcps_rport != 7003/ {
                @[probename, args[2]->ip_ver, args[3]->tcps_raddr, args[4]->tcp_flags,
                    probename < "b" ? args[3]->tcps_lport : args[3]->tcps_rport] = count(); }
            tcp:::connect-request { first[args[4]->tcp_sport] = args[4]->tcp_seq; }
            tcp:::connect-established, tcp:::accept-established {
                @known[tcp_state_string[args[3]->tcps_state]] = sum(args[3]->tcps_local &&
                    (probename < "b" ? args[3]->tcps_irs == first[args[3]->tcps_rport]
                        : args[3]->tcps_iss == first[args[3]->tcps_lport])); }""",
        segments="""
            tcp:::send, tcp:::receive /args[4]->tcp_dport == 7001 || args[4]->tcp_sport == 7001/ {
                @[probename, args[2]->ip_daddr, args[3]->tcps_lport == 7001] =
                    sum(args[2]->ip_plength - args[4]->tcp_offset); }
            tcp:::send, tcp:::receive { @all[probename] = sum(1); }
            tcp:::send { @all["again"] = sum(args[3]->tcps_retransmit); }""",
        states="""tcp:::state-change /args[3]->tcps_rport == 7002/ {
            @[tcp_state_string[args[5]->tcps_state], tcp_state_string[args[3]->tcps_state]] =
                count(); }""",
        udp="""udp:::send, udp:::receive {
            @[probename, args[3]->udps_laddr, args[3]->udps_raddr, args[3]->udps_lport == 7001,
                args[4]->udp_dport] = sum(args[4]->udp_length); }""",
        ip="""ip:::send, ip:::receive {
            this->protocol = args[4]->ipv4_hdr ? args[4]->ipv4_protostr : args[5]->ipv6_nextstr;
            @all[probename, this->protocol] = sum(1);
            if (this->protocol == "UDP")
                @[probename, args[3]->if_name, args[3]->if_local, args[4]->ipv4_saddr,
                    args[5]->ipv6_daddr] = sum(args[2]->ip_plength); }""",
    )
    syn, rst, ack = 2, 4, 16
    wanted = {"state-established": 14}
    for version, address in ADDRESSES.items():
        wanted["connect-request", version, address, syn, 7001] = 3
        wanted["connect-established", version, address, syn | ack, 7001] = 3
        wanted["accept-established", version, address, ack, 7001] = 3
        wanted["connect-request", version, address, syn, 7002] = 1
        wanted["connect-refused", version, address, rst | ack, 7002] = 1
        wanted["accept-refused", version, address, rst | ack, 7002] = 1
    assert rows(shown["handshakes"]) == wanted
    assert rows(shown["states"]) == {
        ("state-closed", "state-syn-sent"): 2,
        ("state-syn-sent", "state-closed"): 2,
    }

    segments, packets = rows(shown["segments"]), rows(shown["ip"])
    for address in ADDRESSES.values():
        assert segments["send", address, 0] == segments["receive", address, 1] == 300
        assert segments["send", address, 1] == segments["receive", address, 0] == 150
    assert segments["again"] == int(shown["workload"].split()[1])
    assert segments["send"] == segments["receive"] > 60
    assert packets["send", "TCP"] == packets["receive", "TCP"] == segments["send"]

    for side, is_server in ("send", 0), ("receive", 1):
        assert packets[side, "lo", 1, "127.0.0.1", "<unknown>"] == 2 * 38
        assert packets[side, "lo", 1, "<unknown>", "::1"] == 2 * 38
        for address in ADDRESSES.values():
            assert rows(shown["udp"])[side, address, address, is_server, 7001] == 2 * 38


def test_lockstat_sees_locks_taken_given_and_waited_for(watch):
    """Each of the 20 writes takes the mutex of the file's position."""
    position = "&curthread->files->fdt->fd[3]->f_pos_lock"
    shown = watch(
        "$work contend",
        ON_NEW_DISK,
        mutex=f"""lockstat:::adaptive-* /execname == "system_work" && curthread->files &&
                curthread->files->fdt->fd[3] && arg0 == (long){position}/ {{
            @[probename] = sum(1);
            if (probename == "adaptive-block") @["waited"] = sum(arg1 > 0 && arg1 < elapsed); }}""",
    )
    counts = Counter(rows(shown["mutex"]))
    assert counts["adaptive-acquire"] == counts["adaptive-release"] == 20, counts
    assert counts["adaptive-block"] == counts["waited"] > 0


def test_probes_in_locking_code_do_not_deadlock(guest_kernel, build):
    """Printing takes a spinlock, and so does an array. Each child is added to the list of tasks
    under that list's readers-writer lock."""
    script = """
        lockstat:::spin-release /pid == $target/ { held[arg0] = 0; printf("."); }
        syscall:::entry /pid == $target/ { held[0] = 1; printf(","); }
        lockstat:::spin-acquire /pid == $target && arg0 == (long)&curthread->sighand->siglock/ {
            @["siglock"] = sum(1); }
        lockstat:::rw-acquire, lockstat:::rw-release /pid == $target && args[1] == RW_WRITER &&
                arg0 == (long)&`tasklist_lock && curthread->mm/ { @[probename] = sum(1); }"""
    result = guest_kernel.trace(script, build("system_work.c"), "children", flags=["-q"])
    assert result.rows["rw-acquire"] == result.rows["rw-release"] == 10
    assert result.rows["siglock"] >= 5 and "." in result.output
