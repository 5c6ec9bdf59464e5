# The ready tools, under the symptoms by which `dowse tools` lists them. They are built into the
# command, and installed too, to be copied and changed.
tool_groups = [
  ['A program is slow, or does something unexpected',
    'calls latency flow mutexes throws pycalls pylatency bifs syscalls'],
  ['The CPUs are busy', 'cpuflame cpus loads runqlat runqlen locks'],
  ['Threads wait, though the CPUs are idle', 'offcpu naps'],
  ['Memory grows or runs out', 'allocs leaks oomkills swapins'],
  ['Files are slow or missing', 'opens stats syncs fslatency vfscount vfsrate dcache'],
  ['A disk is busy or slow', 'biolatency biotop bios biosizes biostacks flushes writeback'],
  ['The network is slow, or connections fail',
    'tcpconnects tcpaccepts tcplife tcpretransmits tcpbacklog netdrops lookups tlslatency tlscalls unixdata'],
  ['Processes come and go, or are refused something',
    'execs forks threads signals capabilities setuids commands'],
]

rows = []
foreach group : tool_groups
  foreach name : group[1].split()
    script = import('fs').read(name + '.d')
    foreach escape : c_escapes
      script = script.replace(escape[0], escape[1])
    endforeach
    rows += '{"' + name + '", "' + group[0] + '", "' + script + '"}'
    install_data(name + '.d', install_dir: get_option('datadir') / 'dowse/tools')
  endforeach
endforeach
configure_file(output: 'tool_rows.h', configuration: {'TOOL_ROWS': ', '.join(rows)})
tool_includes = include_directories('.')
