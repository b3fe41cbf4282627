#!/bin/bash
# Builds the Debian 12 test VM once and prints the directory with its disk, kernel and initrd.
# At boot the guest mounts the host's share and runs /share/boot.sh.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../../scripts/lib.sh"

image=$cache/vm-$(sha256sum <"$0" | cut -c1-8)
if [ -e "$image/.complete" ]; then
	echo "$image"
	exit
fi
[ "$(id -u)" = 0 ] || die "building the VM image needs root"
apt_install mmdebstrap e2fsprogs
kubernetes=$(conda_env kubernetes kubernetes-server=1.34.3)

sources=/etc/apt/sources.list.d/debian.sources
[ -e $sources ] || sources=/etc/apt/sources.list
packages=systemd,systemd-sysv,udev,dbus,kmod,linux-image-amd64,prometheus-node-exporter,curl,procps
packages+=,busybox-static,containerd,runc,rpm,iproute2,nftables,qemu-user
packages+=,slurmd,slurmctld,slurm-client,munge,jq,nagios-nrpe-server,nagios-nrpe-plugin

root=$image/root
rm -rf "$image" && mkdir -p "$image"
mmdebstrap --quiet --mode=root --variant=apt --skip=chroot/mount --include=$packages bookworm "$root" $sources >&2

install "$kubernetes/bin/kubelet" "$root/usr/local/bin/"
echo rig >"$root/etc/hostname"
echo '127.0.0.1 localhost rig' >"$root/etc/hosts"
echo '/dev/vda / ext4 defaults 0 0' >"$root/etc/fstab"
rm -f "$root"/etc/systemd/system/{timers.target.wants/*,multi-user.target.wants/{containerd,slurmd,slurmctld,munge,nagios-nrpe-server}.service}
mkdir -p "$root/share" "$root/etc/systemd/system/graphical.target.wants"
cat >"$root/etc/systemd/system/rig.service" <<'UNIT'
[Unit]
After=multi-user.target
FailureAction=poweroff-force

[Service]
Type=oneshot
ExecStart=mount -t 9p -o trans=virtio,version=9p2000.L,msize=524288 share /share
ExecStart=bash /share/boot.sh
UNIT
ln -s ../rig.service "$root/etc/systemd/system/graphical.target.wants/"

cp "$root"/boot/vmlinuz-* "$image/kernel"
cp "$root"/boot/initrd.img-* "$image/initrd"
mke2fs -q -t ext4 -d "$root" "$image/disk" 4G >&2
rm -rf "$root"
touch "$image/.complete"
echo "$image"
