# yaml-language-server: $schema=../../muster.schema.json
# Build machines, each with a disk and a public address of its own. As it stands, it runs on `muster dev --simulate`:
#
#   muster plan -f examples/builders/pool.yaml
#   muster apply -f examples/builders/pool.yaml
kind: Pool
name: ci
cloud: sim
replicas: 4
server:
  image: lab-image
  flavor: [small, medium] # medium is for when no host has room for small
  networks: [lab-net]
  securityGroups: [default]
  # keyName: deploy
  # This goes into Temporal's history. If it holds a runner's token, write {secret: NAME} instead.
  userData: { file: runner.cloud-config }
  bootVolume: { sizeGb: 40 }
  floatingIp: { network: public }
  metadata:
    team: build
  tags: [ci]
policy:
  buildTimeout: 10m
  unhealthyAfter: 2m
  maxSurge: 2
