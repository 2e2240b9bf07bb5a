"""A boot interface that lets Ironic's real `redfish` hardware type work with no ramdisk to boot.

In a node's driver_info, lab_no_agent makes the agent never call back, as when the ramdisk does not boot.
"""

import threading
import time

import sushy
from ironic.common import context, exception, states
from ironic.conductor import task_manager, utils
from ironic.drivers import redfish
from ironic.drivers.modules import fake

from fake_bmc import Deploy

RESUME = {
    states.CLEANWAIT: utils.notify_conductor_resume_clean,
    states.DEPLOYWAIT: utils.notify_conductor_resume_deploy,
}


def call_back(node_id):
    """Resumes the step that rebooted the node once it is unlocked, as the agent's first heartbeat would."""
    while True:
        time.sleep(0.5)
        try:
            with task_manager.acquire(context.get_admin_context(), node_id, shared=True) as task:
                if task.node.reservation:
                    continue
                if resume := RESUME.get(task.node.provision_state):
                    resume(task)
                return
        except exception.NodeNotFound:
            return


class Boot(fake.FakeBoot):
    def prepare_ramdisk(self, task, ramdisk_params, mode="deploy"):
        if not task.node.driver_info.get("lab_no_agent"):
            threading.Thread(target=call_back, args=(task.node.uuid,), daemon=True).start()


# The type takes only the classes that it lists, and it lists no fake.
redfish.RedfishHardware.supported_boot_interfaces = [Boot]
redfish.RedfishHardware.supported_deploy_interfaces = [Deploy]

# Debian's sushy lacks its standard_registries folder, and without it reads no BIOS attribute registry either.
sushy.Sushy._get_standard_message_registry_collection = lambda self: []
