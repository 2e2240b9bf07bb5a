/** The hardware types and their interfaces, as the lab's Ironic has them. */
import { refuse } from '../http/errors.js';
import { pythonRepr } from './python.js';
import type { Settable } from './records.js';

export const DRIVERS = ['fake-hardware', 'redfish'];

const ENABLED = {
  bios: ['no-bios', 'redfish'],
  boot: ['fake', 'lab'],
  console: ['no-console'],
  deploy: ['lab', 'fake'],
  inspect: ['lab', 'fake', 'redfish'],
  management: ['fake', 'redfish'],
  network: ['noop', 'flat'],
  power: ['lab', 'fake', 'redfish'],
  raid: ['no-raid', 'redfish'],
  rescue: ['no-rescue'],
  storage: ['noop'],
  vendor: ['no-vendor'],
};
export type InterfaceKind = keyof typeof ENABLED;
export const INTERFACE_KINDS = Object.keys(ENABLED) as InterfaceKind[];

/** The first of each list is the type's default. `fake-hardware` takes whatever is enabled. */
const REDFISH_SUPPORTS = {
  ...ENABLED,
  bios: ['redfish', 'no-bios'],
  boot: ['lab'],
  deploy: ['lab'],
  inspect: ['redfish'],
  management: ['redfish'],
  power: ['redfish'],
  raid: ['redfish', 'no-raid'],
};

const supportedBy = (driver: string) => (driver === 'redfish' ? REDFISH_SUPPORTS : ENABLED);

export function interfacesOf(driver: string): Record<string, unknown> {
  const supported = supportedBy(driver);
  return Object.fromEntries(
    INTERFACE_KINDS.flatMap((kind): [string, unknown][] => [
      [`default_${kind}_interface`, supported[kind][0]],
      [`enabled_${kind}_interfaces`, supported[kind]],
    ]),
  );
}

export function fillInterfaces(node: Settable): void {
  for (const kind of INTERFACE_KINDS) node[`${kind}_interface`] ??= supportedBy(node.driver)[kind][0] ?? null;
}

export function checkInterfaces(node: Settable): void {
  for (const kind of INTERFACE_KINDS) {
    const name = node[`${kind}_interface`] ?? '';
    if (!ENABLED[kind].includes(name)) {
      refuse(
        400,
        `Could not find the following interface in the 'ironic.hardware.interfaces.${kind}' entrypoint: ${name}. Valid interfaces are ${pythonRepr(ENABLED[kind].toSorted())}.`,
      );
    }
    if (!supportedBy(node.driver)[kind].includes(name)) {
      refuse(400, `${kind} interface implementation '${name}' is not supported by hardware type RedfishHardware.`);
    }
  }
}

export function usesRedfish(node: Settable, kind: InterfaceKind): boolean {
  return node[`${kind}_interface`] === 'redfish';
}

export function unsupported({ driver }: Settable, kind: InterfaceKind): string {
  return `Driver ${driver} does not support ${kind} (disabled or not implemented).`;
}
