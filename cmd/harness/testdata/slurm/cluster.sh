# Starts Slurm with two nodes, its files in the working directory. Source it as root, in network, host name and process
# namespaces of its own: the servers end with the shell.
slurm=$PWD/servers
mkdir -p "$slurm"/{state,n1,n2}
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # Slurm's address lookups fail with 127.0.0.1 alone
hostname localhost             # the servers bind the address of the host name

export SLURM_CONF=$slurm/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
# A requeued task waits for its old credential to expire.
AuthInfo=socket=$slurm/munge.sock,cred_expire=10
StateSaveLocation=$slurm/state
SlurmctldPidFile=$slurm/controller.pid
SlurmdSpoolDir=$slurm/%n
SlurmdPidFile=$slurm/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
MaxArraySize=5
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=3
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=3
PartitionName=usual Nodes=n1,n2 Default=YES
PartitionName=short Nodes=n1,n2
END

# await COMMAND... repeats a command until it succeeds, for a minute at most.
await() {
  local - limit=$((SECONDS + 60))
  set +x
  until "$@"; do
    ((SECONDS < limit)) || return 1
    sleep 0.2
  done
}
nodes_idle() { [[ $(sinfo --noheader --partition=short --states=idle --format=%D) == 2 ]]; }

mungekey --create --keyfile="$slurm/munge.key"
chmod 755 . "$slurm" # munged wants its socket within everyone's reach
munged --foreground --socket="$slurm/munge.sock" --key-file="$slurm/munge.key" --pid-file="$slurm/munge.pid" \
  --seed-file="$slurm/munge.seed" --origin=127.0.0.1 &>"$slurm/munge.log" &
await test -S "$slurm/munge.sock"
slurmctld -D &>"$slurm/controller.log" &
for node in n1 n2; do slurmd -D -N $node &>"$slurm/$node.log" & done
await nodes_idle
