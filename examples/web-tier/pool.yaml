# yaml-language-server: $schema=../../muster.schema.json
# Web servers behind a load balancer, spread over three zones. Each keeps its name, address and data volume when it is replaced.
#
# Create the Octavia pool web-http as docs/load-balancers.md shows, and the security group:
#
#   openstack security group create web
#   openstack security group rule create --protocol tcp --dst-port 8080 web
#   muster plan -f examples/web-tier/pool.yaml
#   muster apply -f examples/web-tier/pool.yaml
#
# After a change of image or flavor, apply with --replace. That drains and replaces one member at a time.
kind: Pool
name: web
cloud: sim
replicas: 3
server:
  image: lab-image
  flavor: small
  availabilityZone: { spread: [nova, az-b, az-c] }
  networks: [{ network: lab-net, stable: true }]
  volumes: [{ name: data, sizeGb: 10 }] # kept when the pool is deleted, unless it has onDelete: delete
  # These two change on the running servers.
  securityGroups: [web]
  tags: [web]
  userData: |
    #cloud-config
    fs_setup: [{ device: /dev/vdb, filesystem: ext4, overwrite: false }]
    mounts: [[/dev/vdb, /srv]]
    runcmd: [[systemd-run, python3, -m, http.server, '8080', --directory, /srv]]
  register:
    loadBalancer: { pool: web-http, port: 8080 }
