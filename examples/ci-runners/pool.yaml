# yaml-language-server: $schema=../../muster.schema.json
# A fresh machine for each Gitea job. main.ts leases from this pool, and docs/ci-runners.md explains the rest.
kind: Pool
name: ci
cloud: sim
scaling: { max: 20, idleTimeout: 1m }
server:
  image: lab-image # needs act_runner, git and whatever the jobs use
  flavor: small
  networks: [lab-net]
  userData: { templateFile: runner.cloud-config }
  register:
    custom:
      gitea: {}
policy:
  registerTimeout: 10m # for the runner to come online
  drainTimeout: 3h # the longest job
