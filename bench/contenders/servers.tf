terraform {
  required_providers {
    # The address under which conda-forge installs the provider.
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

variable "cloud" { type = string }
variable "name" { type = string }
variable "image" { type = string }
variable "flavor" { type = string }
variable "networks" { type = set(string) }
variable "servers" { type = number }

provider "openstack" {
  cloud = var.cloud
}

data "openstack_images_image_v2" "image" {
  name = var.image
}

data "openstack_compute_flavor_v2" "flavor" {
  name = var.flavor
}

data "openstack_networking_network_v2" "networks" {
  for_each = var.networks
  name     = each.key
}

resource "openstack_compute_instance_v2" "servers" {
  count     = var.servers
  name      = "${var.name}-${count.index}"
  image_id  = data.openstack_images_image_v2.image.id
  flavor_id = data.openstack_compute_flavor_v2.flavor.id

  # This version of the provider can't ask for no network: given none, Nova picks the only one there is.
  dynamic "network" {
    for_each = data.openstack_networking_network_v2.networks
    content {
      uuid = network.value.id
    }
  }
}
