"""Octavia's no-op drivers, made slow or faulty by tags. Nothing here opens a connection to a member.

On a load balancer:
  lab_delay=N    seconds that each change takes, with the balancer PENDING_*
  lab_fail=STEP  the step that fails: create, update (any change to it or below it) or delete
On a member:
  lab_fail       every change of this member fails
"""

import functools
import time
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding
from octavia.amphorae.drivers.noop_driver.driver import NoopAmphoraLoadBalancerDriver
from octavia.certificates.common.local import LocalCert
from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver


def step(balancer, name):
    settings = dict(tag.split("=", 1) for tag in balancer.tags if "=" in tag)
    time.sleep(float(settings.get("lab_delay", 0)))
    if settings.get("lab_fail") == name:
        raise RuntimeError(f"lab_fail={name}")


class Amphora(NoopAmphoraLoadBalancerDriver):
    def post_vip_plug(self, amphora, load_balancer, *args, **kwargs):
        step(load_balancer, "create")

    def update(self, loadbalancer):
        step(loadbalancer, "update")
        for member in (member for pool in loadbalancer.pools for member in pool.members):
            if "lab_fail" in member.tags and member.provisioning_status.startswith("PENDING"):
                raise RuntimeError(f"lab_fail on member {member.id}")

    def delete(self, listener):
        step(listener.load_balancer, "update")


@functools.cache
def neutron():
    return AllowedAddressPairsDriver()


class Network(NoopNetworkDriver):
    """Asks the real Neutron for what a user sees: the checks of a request, which carry a context, and the VIP port."""

    def get_network(self, network_id, context=None):
        return (neutron() if context else super()).get_network(network_id, context)

    def get_subnet(self, subnet_id, context=None):
        return (neutron() if context else super()).get_subnet(subnet_id, context)

    def get_port(self, port_id, context=None):
        return (neutron() if context else super()).get_port(port_id, context)

    def allocate_vip(self, loadbalancer):
        return neutron().allocate_vip(loadbalancer)

    def deallocate_vip(self, vip):
        step(vip.load_balancer, "delete")
        neutron().deallocate_vip(vip)


class Certificates:
    """No amphora exists to present a certificate, so a self-signed one will do. Octavia only reads its expiry."""

    def generate_cert_key_pair(self, cn, **kwargs):
        key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, cn)])
        draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=365))
        return LocalCert(certificate=draft.sign(key, None).public_bytes(Encoding.PEM), private_key=b"")
