# Takes study.yaml through failures and a requeue into the folder $1, and undisturbed into $2.
set -eux
source "$(dirname "$0")/cluster.sh"
out=$1

# On the nodes, shard 1 fails until it is mended. Shard 3 at first stores only some of its runs, and then hangs.
cat >unreliable <<'END'
#!/bin/bash
if [[ $SLURM_ARRAY_TASK_ID == 1 && ! -e mended ]]; then exit 1; fi
if [[ $SLURM_ARRAY_TASK_ID == 3 && -z $SLURM_RESTART_COUNT ]]; then
  (trap '' XFSZ; ulimit -f 3; harness "$@")
  touch hanging
  exec sleep 300
fi
echo "try ${SLURM_RESTART_COUNT:-0}"
exec harness "$@"
END
chmod +x unreliable
submit() { harness cluster slurm study.yaml --out "$out" --program ./unreliable --partition short --time 7 --account lab --no-report "$@"; }
says() { tr -s ' \n' ' ' | tee /dev/stderr | grep -E "$1" >/dev/null; }
tasks_left() { [[ $(squeue --noheader --array --format=%K | grep -v N/A | xargs) == "$1" ]]; }
all_ended() { [[ -z $(squeue --noheader) ]]; }

# While the jobs are held, the study is spoilt: the tasks must not read it.
submit --sbatch=--hold | says 'Submitted 5 of 5 shards \(180 of 180 runs\).*MaxArraySize'
[[ $(squeue --noheader --format='%P %l %a' | xargs) == 'short 7:00 lab short 7:00 lab' ]]
submit | says 'Nothing to submit'
submit --set seed=2 2>&1 | says 'still at work.*scancel 1 2'
mv study.yaml kept.yaml
echo 'not a study' >study.yaml
scontrol release 1,2
await test -e hanging
await tasks_left 3
mv kept.yaml study.yaml

# Only the failed shard is sent again, and not the one that still runs.
submit --json | says '"submitted_shards": \[ 1 \]'
scontrol requeue 1_3
await all_ended
says 'try 1 .*Runs: [1-9][0-9]* simulated, [1-9][0-9]* reused' <"$out/slurm/shard-3.log"
cat "$out"/slurm/merge-*.log | says '(shard 1/5 is missing 36 runs.*){2}'
[[ ! -e $out/runs.csv ]]

touch mended
submit | says 'Submitted 1 of 5 shards \(36 of 180 runs\)'
harness cluster slurm study.yaml --out "$2" --shards 2 --cores 2 --parallel 1 --no-report
await all_ended
harness status "$out" | says 'The shards are merged'
says 'Shard 0/2 is done.*Shard 1/2 is done' <"$2/slurm/shard.log"
harness cluster slurm study.yaml --partition absent 2>&1 | says 'sbatch failed.*invalid partition'
