# yaml-language-server: $schema=../muster.schema.json
# A rack of bare-metal hosts: two with an operating system, and a spare. It runs on `muster dev --simulate`:
#
#   mkdir secrets && echo not-a-real-password >secrets/bmc-r1
#   MUSTER_SECRETS_DIR=secrets muster dev --simulate
#   muster apply -f examples/rack.yaml
#
# For real machines, change `cloud` and the addresses, and use `driver: redfish`.
- &host
  kind: Host
  name: r1-n1
  cloud: sim-admin
  driver: fake-hardware
  driverInfo: &bmc
    redfish_address: https://r1-n1.bmc.example
    redfish_username: admin
    redfish_password: { secret: bmc-r1 }
  bootMac: '52:54:00:01:00:01'
  erase: true # consent to wipe its disks
  image:
    url: https://images.example/os.qcow2
    checksum: 5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef

- <<: *host
  name: r1-n2
  driverInfo: { <<: *bmc, redfish_address: 'https://r1-n2.bmc.example' }
  bootMac: '52:54:00:01:00:02'

# Without an image, it is cleaned and kept available.
- kind: Host
  name: r1-n3
  cloud: sim-admin
  driver: fake-hardware
  driverInfo: { <<: *bmc, redfish_address: 'https://r1-n3.bmc.example' }
  bootMac: '52:54:00:01:00:03'
  erase: true
