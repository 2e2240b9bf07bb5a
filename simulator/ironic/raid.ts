import { z } from 'zod';
import type { Cloud } from '../cloud.js';
import type { Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { NO_CONTENT } from '../http/reply.js';
import { whenUnlocked } from './access.js';
import { unsupported, usesRedfish } from './drivers.js';
import type { Machine } from './machines.js';
import { layOut, logicalDisk } from './raid-layout.js';
import { updateNode, type BaremetalNode, type Fields } from './records.js';
import { reachMachine } from './redfish.js';
import { fail } from './step-failure.js';

const raidTarget = z.strictObject({ logical_disks: z.array(logicalDisk).min(1) });

/** Only the form is checked here. Whether the disks fit is found out when they are created. */
function checkTarget(node: BaremetalNode, target: Fields): void {
  if (!usesRedfish(node, 'raid')) refuse(404, unsupported(node, 'raid'));
  const { data, error } = raidTarget.safeParse(target);
  if (!data) refuse(400, `RAID config validation error: ${error.issues[0]?.message}`);
  const disks = data.logical_disks;
  if (disks.some((disk) => disk.physical_disks && !disk.controller)) {
    refuse(400, "RAID config validation error: 'controller' is a dependency of 'physical_disks'");
  }
  const roots = disks.filter((disk) => disk.is_root_volume).length;
  if (roots > 1) refuse(400, `Raid config cannot have more than one root volume. ${roots} root volumes were specified`);
  if (disks.some((disk) => disk.interface_type === 'scsi'))
    refuse(400, 'interface type `scsi` not supported by Redfish RAID');
}

function recordVolumes({ now }: Cloud, node: BaremetalNode, { volumes }: Machine): void {
  const logical_disks = volumes.map(({ id, sizeGb, raidLevel }) => ({
    id,
    name: id,
    controller: 'raid',
    size_gb: sizeGb,
    raid_level: raidLevel,
  }));
  node.raid_config = { logical_disks, last_updated: new Date(now).toISOString().replace('T', ' ').replace('Z', '000') };
}

export function deleteVolumes(cloud: Cloud, node: BaremetalNode): void {
  const machine = reachMachine(cloud.state, node);
  machine.writes += machine.volumes.length;
  machine.volumes = [];
  recordVolumes(cloud, node, machine);
}

/** Adds to the volumes that exist. */
export function createVolumes(cloud: Cloud, node: BaremetalNode): void {
  // With no target, all that Ironic reports is the key that it missed.
  const target = raidTarget.safeParse(node.target_raid_config).data ?? fail("'logical_disks'");
  const machine = reachMachine(cloud.state, node);
  for (const volume of layOut(node.uuid, target.logical_disks)) {
    machine.writes++;
    machine.volumes.push({ id: `volume${++machine.volumesMade}`, ...volume });
  }
  recordVolumes(cloud, node, machine);
}

export const raidRoutes: Routes = {
  'PUT /v1/nodes/:node/states/raid': (call, ident) => {
    const target = parse(z.record(z.string(), z.unknown()), call.body);
    return whenUnlocked(call, ident, (node) => {
      if (Object.keys(target).length > 0) checkTarget(node, target);
      updateNode(call.cloud, node, { target_raid_config: target });
      return NO_CONTENT;
    });
  },
};
