# shellcheck shell=bash
# In the VM: a Slurm cluster with the GPU node "rig".

configure_slurm() {
	useradd -m user1
	mkdir -p /var/spool/slurm/{controller,rig}
	cat >/etc/slurm/slurm.conf <<'CONF'
ClusterName=rig
SlurmctldHost=rig(127.0.0.1)
SlurmUser=root
StateSaveLocation=/var/spool/slurm/controller
SlurmdSpoolDir=/var/spool/slurm/%n
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd-%n.pid
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdLogFile=/var/log/slurmd-%n.log
SlurmdDebug=debug
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MessageTimeout=60
BatchStartTimeout=120
ReturnToService=2
JobRequeue=0
MinJobAge=3600
MailProg=/bin/true
GresTypes=gpu,shard
NodeName=rig NodeAddr=127.0.0.1 CPUs=16 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
CONF
	echo 'NodeName=rig Name=gpu File=/dev/nvidia[0-1]' >/etc/slurm/gres.conf
	echo ConstrainDevices=yes >/etc/slurm/cgroup.conf
}

# node_is STATE [NODE]
node_is() { [ "$(sinfo -h -n "${2:-rig}" -o %T)" = "$1" ]; }

reason() { sinfo -h -R -n rig -o %200E | xargs; }

# start_slurm [STATE] returns once the GPU node is idle, or in that state.
start_slurm() {
	ip address replace 127.0.0.2/8 dev lo # or Slurm resolves no address at all
	for minor in 0 1 2 3; do
		[ -e /dev/nvidia$minor ] || mknod -m 666 /dev/nvidia$minor c 195 $minor
	done
	systemctl start munge
	systemctl start slurmctld slurmd
	await node_is "${1:-idle}"
}

# submit ACCOUNT FLAG... prints the id of a job of user1.
submit() { sbatch --parsable --uid=user1 --gid=user1 --chdir=/home/user1 --account="$1" "${@:2}"; }

# field JOB NAME prints what Slurm says of a job.
field() { scontrol -o show job "$1" | grep -oP "(^| )$2=\K[^ ]*"; }

over() { [ -z "$(squeue -h -o %i -j "$1")" ]; }

slurm_logs() {
	squeue
	scontrol show nodes
	grep -hE 'JobId=' /var/log/slurmctld.log | tail -30
	grep -hiE 'error|prolog|epilog' /var/log/slurmd-*.log | tail -40
}
