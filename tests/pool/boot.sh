#!/bin/bash
# The first process of a test pool, in namespaces of its own. All of the pool ends with it, when its stdin closes.
set -eu
base=$1 work=$2
root=$work/root
mkdir -p "$root" "$work/upper" "$work/overlay"
mount -t overlay overlay -o "lowerdir=$base,upperdir=$work/upper,workdir=$work/overlay" "$root"
mount -t proc proc "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t tmpfs -o mode=755 dev "$root/dev"
for device in null zero full random urandom tty; do
    touch "$root/dev/$device"
    mount --bind "/dev/$device" "$root/dev/$device"
done
mkdir -m 1777 "$root/dev/shm"
mkdir "$root/dev/pts"
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"
ln -s fd/0 "$root/dev/stdin"
ln -s fd/1 "$root/dev/stdout"
ln -s fd/2 "$root/dev/stderr"
if [ -n "${3:-}" ]; then
    mount -t tmpfs cgroups "$root/sys/fs/cgroup"
    mkdir "$root/sys/fs/cgroup/unified"
    mount --bind "$3" "$root/sys/fs/cgroup/unified"
fi

# Apptainer does not work under chroot.
cd "$root"
mkdir -p old
pivot_root . old
hash -r
busybox umount -l /old
echo ep1 | python3 -c 'import socket; socket.sethostname(input())'
echo "127.0.0.1 ep1 ep2 localhost" > /etc/hosts
python3 -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))'
install -d -o condor -g condor /run/condor /run/lock/condor
echo ready
read -r _ || true
