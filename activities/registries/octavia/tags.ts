// The tags by which Muster knows its own members. They are stored in the cloud, so their form never changes.
import type { BalancerMember } from '../../../openstack/index.js';

const PREFIX = 'muster:';
/** Marks a drain as Muster's own, and keeps the weight that calling it off puts back. */
const DRAINED_FROM = `${PREFIX}drained-from=`;

type Settings = Pick<BalancerMember, 'weight' | 'tags'>;

export const installationTag = (installation: string): string => `${PREFIX}installation=${installation}`;
export const serverTag = (serverId: string): string => `${PREFIX}server-id=${serverId}`;

const isDrainTag = (tag: string): boolean => tag.startsWith(DRAINED_FROM);

export function isDrained({ tags }: Settings): boolean {
  return tags.some(isDrainTag);
}

export function drained(member: Settings): Settings {
  const { weight, tags } = undrained(member);
  return { weight: 0, tags: [...tags, `${DRAINED_FROM}${weight}`] };
}

export function undrained({ weight, tags }: Settings): Settings {
  const former = /=(\d+)$/.exec(tags.find(isDrainTag) ?? '')?.[1];
  return { weight: former === undefined ? weight : Number(former), tags: tags.filter((tag) => !isDrainTag(tag)) };
}

/** In service as before any drain, and no longer Muster's. */
export function disowned(member: Settings): Settings {
  const { weight, tags } = undrained(member);
  return { weight, tags: tags.filter((tag) => !tag.startsWith(PREFIX)) };
}

/** An adopted server brings its member along. */
export function adopted({ weight, tags }: Settings, installation: string): Settings {
  return {
    weight,
    tags: [...tags.filter((tag) => !tag.startsWith(installationTag(''))), installationTag(installation)],
  };
}
