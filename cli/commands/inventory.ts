import { MusterError } from '../../client/errors.js';
import type { InventoryEntry, InventoryOptions } from '../../client/index.js';
import { nameSome } from '../../model/text.js';
import { renderAnsible, renderPrometheus, renderSshConfig, type Reachable } from '../render/inventory.js';
import { printNotice, printResult } from '../render/terminal.js';
import { withMuster } from '../session.js';

interface InventoryFlags extends Omit<InventoryOptions, 'ipVersion'> {
  format: 'json' | 'ansible' | 'ssh' | 'prometheus';
  ipVersion?: '4' | '6';
  port?: number;
}

const NODE_EXPORTER_PORT = 9100;

export async function inventory({ format, port, ipVersion, ...options }: InventoryFlags): Promise<void> {
  if (port !== undefined && format !== 'prometheus')
    throw new MusterError('InvalidArgument', "--port is for Prometheus's targets.", 'Add --format prometheus.');
  await withMuster(async (muster) => {
    const entries = await muster.inventory({ ...options, ipVersion: ipVersion && (Number(ipVersion) as 4 | 6) });
    if (entries.length === 0) printNotice('No server matches. muster get --members lists what there is.');
    if (format === 'json') return printResult({ json: true }, entries, () => []);

    // Prometheus keeps an unhealthy server, as a target that vanishes raises no alert.
    const isUsable = (entry: InventoryEntry): entry is Reachable =>
      entry.address !== undefined && (entry.state === 'ready' || format === 'prometheus');
    const servers = entries.filter(isUsable);
    const render = {
      ansible: () => renderAnsible(servers, printNotice),
      ssh: () => renderSshConfig(servers),
      prometheus: () => renderPrometheus(servers, port ?? NODE_EXPORTER_PORT, printNotice),
    }[format];
    // Not from a sanitized copy, in which two zones could have come to one name.
    printResult({}, null, render);
    tellOfLeftOut(entries.filter((entry) => !isUsable(entry)));
    const paused = servers.flatMap(({ name, paused }) => (paused ? name : []));
    if (paused.length > 0) printNotice(`Paused, so listed as last seen: ${nameSome(paused)}.`);
  });
}

function tellOfLeftOut(entries: InventoryEntry[]): void {
  const whyOf = ({ state }: InventoryEntry): string => (state === 'ready' ? 'no suitable address' : state);
  for (const why of new Set(entries.map(whyOf))) {
    const names = entries.filter((entry) => whyOf(entry) === why).map(({ name }) => name);
    printNotice(`Left out (${why}): ${nameSome(names)}.`);
  }
}
