# yaml-language-server: $schema=../../muster.schema.json
# A fresh machine for each job. As it stands, it runs on `muster dev --simulate`:
#
#   muster apply -f examples/on-demand/pool.yaml
#   muster run --pool jobs -- printenv MUSTER_ADDRESSES
kind: Pool
name: jobs
cloud: sim
scaling: { max: 8, spare: 1 }
server:
  image: lab-image
  flavor: tiny
  networks: [lab-net]
  userData:
    template: |
      #cloud-config
      hostname: ${muster.name}
policy:
  maxAge: 24h
