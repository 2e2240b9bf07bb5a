import { type Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../model/duration.js';
import {
  DASHBOARD_PORT,
  type DashboardFlags,
  type DemoFlags,
  type DevFlags,
  type WorkerFlags,
} from './service/flags.js';

/** The commands that run Muster itself. Their code is loaded on use: it would slow every other command. */
export function addServiceCommands(program: Command): void {
  program
    .command('demo')
    .description('Watch Muster get through faults on a simulated cloud')
    .option('--port <port>', "Temporal's port (default: 7233 if it is free)", port)
    .option('--ui-port <port>', "the port of Temporal's UI (default: 8233 if it is free)", port)
    .option('--dashboard-port <port>', `the dashboard's port (default: ${DASHBOARD_PORT} if it is free)`, port)
    .action(async (flags: DemoFlags) => (await import('./commands/demo.js')).demo(flags));

  withWorkerFlags(program.command('dev'))
    .description('Run Temporal, its UI and a worker, keeping all state between runs')
    .option('--simulate', 'use a simulated cloud, named "sim", instead of those in clouds.yaml')
    .option('--data-dir <folder>', 'where state is kept (default: ~/.local/share/muster/dev, or …/simulated)')
    .option('--port <port>', "Temporal's port", port, 7233)
    .option('--ui-port <port>', "the port of Temporal's UI (default: --port plus 1000)", port)
    .option('--dashboard-port <port>', `the dashboard's port (default: ${DASHBOARD_PORT} if it is free)`, port)
    .action(async (flags: DevFlags) => (await import('./commands/dev.js')).dev(flags));

  withWorkerFlags(program.command('worker'))
    .description('Run a worker for the Temporal at TEMPORAL_ADDRESS; run as many as you like')
    .action(async (flags: WorkerFlags) => (await import('./commands/worker.js')).worker(flags));

  program
    .command('dashboard')
    .description('Serve a read-only page that shows whether the fleet is well')
    .option('--listen <[host:]port>', `where to serve it (default: 127.0.0.1:${DASHBOARD_PORT})`, listenAddress)
    .option('--allow-host <name>', 'also answer to this host name, as behind a proxy; may be repeated', hostNames)
    .option('--temporal-ui <url>', "the address of Temporal's UI, for links to workflows", webAddress)
    .action(async (flags: DashboardFlags) => (await import('./commands/dashboard.js')).dashboard(flags));
}

function withWorkerFlags(command: Command): Command {
  return command
    .option('--audit-interval <duration>', 'how often each project is checked for drift (default: 30s)', duration)
    .option('--max-hosts <count>', 'hosts that one Ironic may work on at once (default: 20)', count)
    .option('--max-creates <count>', 'create requests this worker has in flight at once (default: 8)', count)
    .option('--listen <[host:]port>', 'serve /healthz, /readyz and /metrics (default host: 127.0.0.1)', listenAddress)
    .addOption(new Option('--log-level <level>', 'default: info').choices(['debug', 'info', 'warn', 'error']));
}

function count(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 999999.');
  return Number(text);
}

function port(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 1 to 65535.');
  return Number(text);
}

function duration(text: string): string {
  if (!DURATION_PATTERN.test(text) || parseDuration(text) === 0) {
    throw new InvalidArgumentError('Give a duration above zero, such as 30s or 5m.');
  }
  return text;
}

function listenAddress(text: string): { host: string; port: number } {
  const colon = text.lastIndexOf(':');
  const host = text.slice(0, Math.max(colon, 0)).replace(/^\[(.*)\]$/, '$1');
  return { host: host || '127.0.0.1', port: port(text.slice(colon + 1)) };
}

function hostNames(text: string, earlier: string[] = []): string[] {
  if (!/^[\w-]+(\.[\w-]+)*$/.test(text))
    throw new InvalidArgumentError('Give a host name without a scheme or a port, such as muster.example.com.');
  return [...earlier, text];
}

function webAddress(text: string): string {
  // Everyone who opens the page sees the address, so it may hold no password.
  if (!/^https?:\/\/[^@?#]+$/.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError(
      'Give an http or https address without a login or a query, such as http://127.0.0.1:8233.',
    );
  return text;
}
