terraform {
  required_providers {
    # The address under which conda-forge installs the provider.
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

provider "openstack" {
  cloud = "test"
}

data "openstack_images_image_v2" "image" {
  name = "lab-image"
}

data "openstack_compute_flavor_v2" "flavor" {
  name = "tiny"
}

data "openstack_networking_network_v2" "network" {
  name = "lab-net"
}

resource "openstack_compute_instance_v2" "web" {
  count           = 2
  name            = "Web ${count.index + 1}"
  image_id        = data.openstack_images_image_v2.image.id
  flavor_id       = data.openstack_compute_flavor_v2.flavor.id
  security_groups = ["default"]
  metadata        = { role = "web" }
  user_data       = "#cloud-config\n"

  network {
    uuid = data.openstack_networking_network_v2.network.id
  }
}

resource "openstack_networking_port_v2" "db" {
  name       = "db"
  network_id = data.openstack_networking_network_v2.network.id
}

resource "openstack_compute_instance_v2" "db" {
  name      = "db"
  image_id  = data.openstack_images_image_v2.image.id
  flavor_id = data.openstack_compute_flavor_v2.flavor.id

  network {
    port = openstack_networking_port_v2.db.id
  }
}

resource "openstack_blockstorage_volume_v3" "data" {
  name = "data"
  size = 1
}

resource "openstack_compute_volume_attach_v2" "data" {
  instance_id = openstack_compute_instance_v2.db.id
  volume_id   = openstack_blockstorage_volume_v3.data.id
}

resource "openstack_networking_floatingip_v2" "db" {
  pool    = "public"
  port_id = openstack_networking_port_v2.db.id
}

output "made" {
  value = {
    servers = concat(openstack_compute_instance_v2.web[*].id, [openstack_compute_instance_v2.db.id])
    port    = openstack_networking_port_v2.db.id
    volume  = openstack_blockstorage_volume_v3.data.id
    address = openstack_networking_floatingip_v2.db.address
  }
}
