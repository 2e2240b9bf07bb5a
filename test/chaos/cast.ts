// The resources that the soak plays with.
import type { HostSpec, ServerTemplate, Spec } from '../../model/spec.js';
import type { TestCloud } from '../support/cloud.js';
import { poolSpec, QUICK, serverSpec, WITH_PARTS } from '../support/specs.js';
import { SETTLE_MS } from './timing.js';

export interface Role {
  spec: Spec;
  /** A stranger has its name, so it must stay Blocked and make nothing. */
  contested?: boolean;
}

const IMAGE = { url: 'https://images.example/os.qcow2', checksum: '5f70bf18'.repeat(8) };

/** All that can belong to a name. */
const STABLE_PARTS: Partial<ServerTemplate> = {
  networks: [{ network: 'lab-net', stable: true }],
  floatingIp: { network: 'public', stable: true },
  volumes: [
    { name: 'data', sizeGb: 1, onDelete: 'keep' },
    { name: 'cache', sizeGb: 1, onDelete: 'delete' },
  ],
};

export function castOf(cloud: TestCloud, settle = `${SETTLE_MS}ms`) {
  const policy = { settle };
  const host = (name: string): HostSpec => ({
    kind: 'Host',
    name: cloud.unique(name),
    cloud: 'admin',
    driver: 'fake-hardware',
    bootMac: cloud.uniqueMac(),
    erase: true,
    image: IMAGE,
    policy: QUICK,
  });
  const register = { ironic: { cloud: 'admin', driver: 'fake-hardware' } };
  return {
    web: { spec: serverSpec('web', {}, policy) },
    db: { spec: serverSpec('db', WITH_PARTS, policy) },
    registered: { spec: serverSpec(cloud.unique('registered'), { register }, policy) },
    takenServer: { spec: serverSpec('taken', {}, policy), contested: true },
    ci: { spec: poolSpec('ci', 3, {}, policy) },
    batch: { spec: poolSpec('batch', 2, {}, { settle, maxSurge: 0, maxUnavailable: 1 }) },
    edge: { spec: poolSpec('edge', 2, WITH_PARTS, policy) },
    firstHost: { spec: host('first') },
    secondHost: { spec: host('second') },
    takenHost: { spec: host('taken'), contested: true },
    store: { spec: poolSpec('store', 2, STABLE_PARTS, { settle, unhealthyAfter: '2s' }) },
  } satisfies Record<string, Role>;
}

export type Cast = ReturnType<typeof castOf>;

export function dataVolumesOf(spec: Spec) {
  return spec.kind === 'Host' ? [] : (spec.server.volumes ?? []).filter((volume) => 'sizeGb' in volume);
}

/** Whether a server, volume or node of this name would be the spec's. */
export function bears({ kind, name }: Spec, found: unknown) {
  return kind === 'Pool' ? new RegExp(`^${name}-\\d+$`).test(String(found)) : found === name;
}
