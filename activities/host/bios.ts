// Compares a host's `bios` with Ironic's cache of the machine's settings, and applies what differs.
import type { BiosSettings } from '../../model/schema/host-setup.js';
import { nameSome } from '../../model/text.js';
import type { BiosSetting, CleanStep } from '../../openstack/index.js';

type Value = BiosSettings[string];

interface Difference {
  name: string;
  wanted: Value;
  /** Absent if Ironic lists no such setting. */
  found?: BiosSetting;
}

const TRUTHS: Record<string, boolean> = { true: true, '1': true, false: false, '0': false };
const truthOf = (value: Value): boolean | undefined => TRUTHS[String(value).toLowerCase()];

/** The cache holds text, and spells a boolean as Python or the database does. */
function holds({ type, value }: BiosSetting, wanted: Value): boolean {
  const isBoolean = (type === 'Boolean' || typeof wanted === 'boolean') && truthOf(wanted) !== undefined;
  return isBoolean ? truthOf(value) === truthOf(wanted) : value === String(wanted);
}

function differences(bios: BiosSettings, cached: BiosSetting[]): Difference[] {
  const byName = new Map(cached.map((setting) => [setting.name, setting]));
  return Object.entries(bios)
    .map(([name, wanted]) => ({ name, wanted, found: byName.get(name) }))
    .filter(({ wanted, found }) => !found || !holds(found, wanted));
}

export function describeBiosDifferences(bios: BiosSettings, cached: BiosSetting[]): string | undefined {
  const all = differences(bios, cached).map(({ name, wanted, found }) =>
    found?.type === 'Password'
      ? `${name} is a password`
      : `${name} is ${found ? `"${found.value}"` : 'not listed'} instead of "${wanted}"`,
  );
  return nameSome(all) || undefined;
}

/** What the BMC would refuse, as far as the cache tells. An empty cache tells nothing. */
export function objectToBios(bios: BiosSettings, cached: BiosSetting[]): string | undefined {
  if (cached.length === 0) return undefined;
  const objections = differences(bios, cached).flatMap(({ name, wanted, found }) => {
    const similar = cached.find((setting) => setting.name.toLowerCase() === name.toLowerCase());
    const objection = found ? objectToValue(found, wanted) : `is unknown${similar ? ` (it has ${similar.name})` : ''}`;
    return objection ? [`${name} ${objection}`] : [];
  });
  return nameSome(objections) || undefined;
}

function objectToValue(setting: BiosSetting, wanted: Value): string | undefined {
  const { type, readOnly, allowedValues, least = -Infinity, most = Infinity } = setting;
  if (readOnly) return 'is read-only';
  if (type === 'Password') return 'is a password, which cannot be read back and must not be in a spec';
  if (type === 'Boolean') return truthOf(wanted) === undefined ? 'must be true or false' : undefined;
  if (type === 'Integer') {
    if (!/^(0|-?[1-9]\d*)$/.test(String(wanted))) return 'must be a whole number';
    if (Number(wanted) < least) return `must be at least ${least}`;
    return Number(wanted) > most ? `must be at most ${most}` : undefined;
  }
  const isAllowed = allowedValues.length === 0 || allowedValues.includes(String(wanted));
  return isAllowed ? undefined : `must be one of ${nameSome(allowedValues, 10)}`;
}

/** Ironic compares values exactly after the reboot, so each goes in the BMC's own type where that is known. */
function typed({ wanted, found }: Difference): Value {
  if (found?.type === undefined) return wanted;
  if (found.type === 'Integer') return Number(wanted);
  return found.type === 'Boolean' ? (truthOf(wanted) ?? wanted) : String(wanted);
}

/** Empty if the machine matches, as the step reboots it even when nothing changes. */
export function biosSteps(bios: BiosSettings, cached: BiosSetting[]): CleanStep[] {
  const settings = differences(bios, cached).map((difference) => ({ name: difference.name, value: typed(difference) }));
  return settings.length > 0 ? [{ interface: 'bios', step: 'apply_configuration', args: { settings } }] : [];
}
