# shellcheck shell=bash
# shellcheck disable=SC2154 # guest.sh sets name
# In the VM, after cluster.sh: Slurm nodes without GPUs. Each is a mount namespace with its own
# /usr, /etc, state and kernel log, and its own slurmd.

# on NODE COMMAND...
on() { nsenter --mount="/srv/nodes/$1/namespace" "${@:2}"; }

# add_node NAME makes a node that has what the VM has now.
add_node() {
	local dir=/srv/nodes/$1
	mkdir -p "$dir"/{usr,usr.work,etc} "/var/spool/slurm/$1"
	mountpoint -q /srv/nodes || mount --bind --make-private /srv/nodes /srv/nodes
	touch "$dir"/{namespace,kmsg}
	cp -a /etc/slurm /etc/default "$dir/etc"
	unshare --mount="$dir/namespace" sh -ec "
		mount -t overlay -o lowerdir=/usr,upperdir=$dir/usr,workdir=$dir/usr.work overlay /usr
		mount --bind $dir/etc/slurm /etc/slurm
		mount --bind $dir/etc/default /etc/default
		mount --bind $dir/kmsg /dev/kmsg
		mount -t tmpfs none /run/$name
		mount -t tmpfs none /var/lib/$name
		rm /usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1"
}

start_node() {
	systemd-run -q --unit="slurmd-$1" -p Delegate=yes nsenter --mount="/srv/nodes/$1/namespace" /usr/sbin/slurmd -D -N "$1"
}
