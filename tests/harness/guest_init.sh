#!/boot/busybox sh
# shellcheck shell=sh
# The guest's first process: mounts what guest.py shares, then runs its jobs.
set -e

/boot/busybox mkdir -p /busybox /dev /etc /job /proc /sys /tmp
/boot/busybox --install -s /busybox
export PATH=/busybox
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
ln -s /proc/self/fd /dev/fd
chmod 1777 /tmp
chmod 755 /
for folder in bin lib lib64 sbin; do
    ln -s "usr/$folder" "/$folder"
done
while read -r module; do
    [ ! -e "/boot/$module.ko" ] || insmod "/boot/$module.ko"
done </boot/modules
ip link set lo up

options=trans=virtio,version=9p2000.L,msize=262144
mount -t 9p -o "$options" job /job
while read -r number path; do
    mkdir -p "$path"
    mount -t 9p -o "$options,ro,cache=loose" "share$number" "$path"
done </boot/shares

exec <>/dev/ttyS1 >&0
stty raw -echo
echo ready
set +e
while read -r seconds; do
    mkdir -m 777 /work.d
    cd /work.d || exit
    setsid unshare -m timeout -s KILL "$seconds" /bin/sh /job/script \
        </job/stdin >/job/stdout 2>/job/stderr &
    wait $!
    status=$?
    kill -KILL "-$!" 2>/dev/null
    cd /
    rm -rf /work.d 2>/dev/null
    echo "$status"
done
