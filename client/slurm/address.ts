// Which of a machine's addresses Slurm is given.
import { isIP, isIPv4 } from 'node:net';
import type { LeasedMachine } from '../../model/status.js';

export interface AddressChoice {
  /** Absent if the node's address is to stay. */
  address?: string;
  /** Why the machine has no address that Slurm may have. */
  objection?: string;
}

/** Slurm connects to what it is given. So until a cloud is known to be real, only loopback addresses pass. */
export function chooseAddress(
  { addresses, cloud }: LeasedMachine,
  present: string | undefined,
  simulated: boolean | undefined,
): AddressChoice {
  const valid = addresses.filter(({ address }) => isIP(address));
  const allowed = valid.filter(({ address }) => simulated === false || (isIPv4(address) && address.startsWith('127.')));
  // Slurm has learned this address from the machine's own slurmd, or was given it earlier.
  if (allowed.some(({ address }) => address === present)) return {};
  const best = allowed.find(({ type }) => type === 'floating') ?? allowed.find(({ version }) => version === 4);
  const address = (best ?? allowed[0])?.address;
  if (address) return { address };
  if (valid.length === 0) return { objection: 'NoAddress: The machine has no address. Give the pool a network.' };
  if (!simulated) return {};
  return {
    objection: `SimulatedAddress: Cloud ${cloud} is simulated, and Slurm is given none of its addresses outside 127.0.0.0/8. Use loopback-net.`,
  };
}
