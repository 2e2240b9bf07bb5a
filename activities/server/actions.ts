// What a person can ask of a server that exists: its console, and a reboot.
import { refOf } from '../../model/ref.js';
import type { ConsoleLog } from '../../model/status.js';
import type { Cloud } from '../../openstack/index.js';
import type { ConsoleRequest } from '../../protocol/console.js';
import type { ActivityContext } from '../context.js';
import { readServerById } from '../nova/read.js';
import { Failure, faultDetails, isServiceError } from '../support/failures.js';
import { cloudForWrite } from '../support/freeze-guard.js';
import { diagnoseServer } from './health.js';
import { scrubConsole } from './scrub-console.js';

type Target = Pick<ConsoleRequest, 'pin' | 'id' | 'owner'>;

/** A private key is known by its first line, which may lie above the lines that are wanted. */
const LINES_ABOVE = 100;

export async function readConsole(context: ActivityContext, request: ConsoleRequest): Promise<ConsoleLog> {
  const { id, owner, lines, hasUnknownSecrets = false } = request;
  const cloud = await openOwned(context, request);
  const output = await cloud.compute
    .getConsoleOutput(id, lines + LINES_ABOVE)
    .catch(refusedAs(`Nova gives no console for server ${id}.`, 'A server has one only while it is on a host.'));
  await context.secrets.readAll();
  return {
    ref: refOf({ kind: 'Server', name: owner.server }),
    serverId: id,
    at: new Date().toISOString(),
    lines: scrubConsole(output, context.secrets.known(), { hasUnknownSecrets }).slice(-lines),
  };
}

export async function rebootServer(context: ActivityContext, request: Target & { hard: boolean }): Promise<void> {
  const { id, hard } = request;
  const cloud = await openOwned(context, request);
  const remedy = hard
    ? 'Unlock it, or let it finish what it is doing.'
    : 'A server that is stopped or in ERROR needs --hard.';
  await cloudForWrite(cloud)
    .compute.rebootServer(id, hard ? 'HARD' : 'SOFT')
    .catch(refusedAs(`Nova refused to reboot server ${id}.`, remedy));
}

async function openOwned(context: ActivityContext, { pin, id, owner }: Target): Promise<Cloud> {
  const cloud = await context.open(pin);
  const trouble = diagnoseServer(id, await readServerById(cloud, id), owner);
  if (trouble?.reason === 'ServerGone' || trouble?.reason === 'ForeignOwner')
    throw new Failure(trouble.reason, trouble.message, { remedy: trouble.remedy });
  return cloud;
}

function refusedAs(message: string, remedy: string): (error: unknown) => never {
  return (error) => {
    if (!isServiceError(error, 404, 409, 501)) throw error;
    throw new Failure('InvalidRequest', message, { ...faultDetails(error), remedy });
  };
}
