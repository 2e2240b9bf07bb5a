// What must hold once the faults have stopped.
import assert from 'node:assert/strict';
import { bears, dataVolumesOf } from './cast.js';
import type { Stage } from './stage.js';
import { idOf, type Item, KINDS } from './strangers.js';
import { settingsOf, type Subject } from './subject.js';
import { PATIENCE_MS } from './timing.js';

/** Only a workflow that is lost or put back leaves a hold for the ledger to reap. Any other is released before its owner is Ready or gone. */
const RELEASED_WITHIN_MS = 10_000;

/** Nothing is retried by hand: what was paused is resumed, and what was terminated is applied again. */
export async function converge(stage: Stage) {
  const { story } = stage;
  story.announce('No more faults: everything must converge');
  await stage.lettings.close(() => stage.checker.look('servers'));
  story.announce('The leases have ended, and their pools are deleted');
  const arrive = async (subject: Subject) => {
    if (subject.deleteAsked) await subject.apply();
    if (subject.paused) await subject.signal('resume');
    await story.insist('convergence', PATIENCE_MS, () => subject.confirm(), subject.ref);
  };
  await Promise.all(stage.subjects.filter(({ wanted }) => wanted).map(arrive));
  await story.insist('convergence', PATIENCE_MS, async () => {
    // One whose history was put back may only now find what the cloud holds.
    const confirmations = stage.subjects.filter(({ wanted }) => wanted).map((subject) => subject.confirm());
    // The cloud's difference is told first: a status that is off for a moment would hide one that lasts.
    await Promise.allSettled(confirmations);
    await compareWithCloud(stage);
    await Promise.all(confirmations);
  });
  await requireNothingReserved(stage);
}

export async function deleteToNothing(stage: Stage) {
  const { story } = stage;
  story.announce('Converged: everything must delete to nothing');
  const deleted = stage.subjects.filter(({ wanted }) => wanted);
  await Promise.all(deleted.map((subject) => subject.delete()));
  // No patience: a resource ends only after its undos.
  await story.insist('leak', 0, async () => {
    await compareWithCloud(stage);
    const volumes = await stage.checker.look('volumes');
    for (const subject of deleted.filter(({ belongings }) => belongings)) {
      const kept = volumes.filter((volume) => isKeptBy(subject, volume)).map(idOf);
      const listed = subject.listedAsKept.map(({ id }) => id);
      assert.deepEqual(listed.sort(), kept.sort(), `${subject.ref} must list what it has kept`);
      for (const { name, note } of volumes.flatMap((volume) => subject.keptInDoubt(volume) ?? []))
        story.announce(`${name} has onDelete: delete, and is left: ${note}`);
    }
  });
  await requireNothingReserved(stage);
}

function requireNothingReserved({ t, story }: Stage) {
  const disturbed = [...story.faults.keys()].some((kind) => /terminated|restored|reset|deleted/.test(kind));
  return story.insist('reservation', disturbed ? PATIENCE_MS : RELEASED_WITHIN_MS, async () => {
    const reserved = await t.reserved();
    assert.ok(Object.keys(reserved).length === 0, `Still reserved: ${JSON.stringify(reserved)}`);
  });
}

/** The entry in the spec that a volume is named for. */
function entryOf({ spec }: Subject, volume: Item) {
  const [, member, entry] = /^(.*)-([^-]+)$/.exec(String(volume.name)) ?? [];
  return bears(spec, member) ? dataVolumesOf(spec).find(({ name }) => name === entry) : undefined;
}

function isKeptBy(subject: Subject, volume: Item) {
  const isToStay = entryOf(subject, volume)?.onDelete === 'keep' || subject.keptInDoubt(volume) !== undefined;
  return volume.status === 'available' && isToStay;
}

/** The cloud must hold what was asked for, and no more than that and one kept volume for each name that has gone. */
async function compareWithCloud({ checker, subjects, t }: Stage) {
  const [servers = [], volumes = [], addresses = [], nodes = []] = await Promise.all(
    KINDS.map((kind) => checker.look(kind)),
  );
  const ownerOf = ({ name }: Item) => subjects.find(({ spec }) => bears(spec, name))?.ref ?? name;
  const revisionOf = (metadata: unknown) => (metadata as { revision?: string } | undefined)?.revision ?? 'r0';
  const holder = (id: unknown) => ownerOf(servers.find((server) => server.id === id) ?? { name: 'no server' });
  const addressed = ({ fixed_ip_address: fixed }: Item) =>
    servers.find((server) => JSON.stringify(server.addresses).includes(`"${fixed}"`))?.id;
  const isKept = (volume: Item) =>
    subjects.some((subject) => isKeptBy(subject, volume)) &&
    volumes.filter(({ name }) => name === volume.name).length === 1;
  const describeVolume = (volume: Item) => {
    const [subject] = subjects.filter((each) => entryOf(each, volume));
    if (!subject) return `${ownerOf(volume)}: volume ${volume.status}`;
    const [attachment] = volume.attachments as { server_id: string }[];
    const server = servers.find(({ id }) => id === attachment?.server_id);
    const { name } = entryOf(subject, volume)!;
    return `${volume.name === `${server?.name}-${name}` ? subject.ref : volume.name}: volume ${name} ${volume.status}`;
  };
  const ports = (await t.cloud.ports()).filter((port) => !checker.strangers.has(port.device_id));
  const found = [
    ...servers.map((server) => `${ownerOf(server)}: server ${server.status} ${settingsOf(server)}`),
    ...volumes.filter((volume) => !isKept(volume)).map(describeVolume),
    ...ports.map((port) => `${holder(port.device_id)}: port`),
    ...addresses.map((address) => `${holder(addressed(address))}: address`),
    ...nodes.map((node) =>
      node.provision_state === 'manageable'
        ? `${holder(node.instance_uuid)}: node manageable`
        : `${ownerOf(node)}: node ${node.provision_state} ${revisionOf(node.driver_info)}`,
    ),
  ];
  const expected = subjects.flatMap(({ ref, spec, wanted, contested, replicas }) => {
    if (spec.kind === 'Host') return wanted && !contested ? [`${ref}: node active ${revisionOf(spec.driverInfo)}`] : [];
    const { networks, bootVolume, floatingIp, register } = spec.server;
    const parts = [
      `server ACTIVE ${settingsOf(spec.server)}`,
      ...networks.map(() => 'port'),
      ...dataVolumesOf(spec).map(({ name }) => `volume ${name} in-use`),
      bootVolume && 'volume in-use',
      floatingIp && 'address',
      register && 'node manageable',
    ];
    return parts.flatMap((part) => (part ? Array<string>(replicas).fill(`${ref}: ${part}`) : []));
  });
  assert.deepEqual(found.sort(), expected.sort());
}
