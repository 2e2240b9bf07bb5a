/**
 * A real Slurm for one test: munged, slurmctld, and a slurmd for each server that boots on the simulator's loopback-net.
 *
 * Slurm has no listen address, and binds to whatever the host's name resolves to. So every program here gets a host name
 * and a hosts file of its own through nss_wrapper. That also keeps Slurm from asking DNS for a node's name.
 */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { chmod, mkdtemp, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { freePort, isPortFree, LOOPBACK } from '../../common/ports.js';
import type { SimulatedServer, Simulator } from '../../simulator/index.js';
import { eventually } from '../support/eventually.js';
import { closeAfterTest } from '../support/muster-hooks.js';
import { cleanEnv, startProcess, type Env } from '../support/muster-process.js';

const MAX_NODES = 4;
const SRUN_PORTS = 20;
const CONTROLLER = 'controller';

type Process = ReturnType<typeof startProcess>;

/** `lines` are those of `muster slurm config`. */
export async function startSlurm(simulator: Simulator, lines: string) {
  const dir = await mkdtemp(join(tmpdir(), 'muster-slurm-'));
  // munged wants everyone to be able to reach its socket.
  await chmod(dir, 0o755);
  const slurm = closeAfterTest(new Slurm(dir, await freePorts(1 + MAX_NODES + SRUN_PORTS)));
  await slurm.start(lines);
  simulator.watchServers({ onBoot: (server) => slurm.boot(server), onDelete: ({ id }) => slurm.halt(id) });
  return slurm;
}

export class Slurm {
  /** Every machine that has run a slurmd, in order. */
  readonly booted: SimulatedServer[] = [];
  private readonly halts = new Map<string, () => void>();
  private controller?: Process;
  private nodes: string[] = [];
  private isClosed = false;

  constructor(
    readonly dir: string,
    /** slurmctld's. The nodes' and srun's follow it. */
    private readonly port: number,
  ) {}

  /** What scontrol needs to reach this cluster. */
  get env(): Env {
    return { SLURM_CONF: join(this.dir, 'slurm.conf'), ...this.hostEnv(CONTROLLER, LOOPBACK) };
  }

  async start(lines: string) {
    const { dir } = this;
    const [, partition = '', last = 0] = /^NodeName=(\S+)-\[0-(\d+)\]/m.exec(lines) ?? [];
    this.nodes = Array.from({ length: Number(last) + 1 }, (_, slot) => `${partition}-${slot}`);
    assert.ok(partition && this.nodes.length <= MAX_NODES, `Cannot run these nodes:\n${lines}`);
    // As the lines ask of a slurm.conf that has this list already. Slurm otherwise looks for idle nodes every 10 s.
    const merged = lines.replace(/^SlurmctldParameters=.*/m, '$&,power_save_interval=1');
    writeFileSync(join(dir, 'slurm.conf'), `${this.siteSettings()}\n${merged}`);
    // Unused, but the v2 plugin would ask systemd for a scope.
    writeFileSync(join(dir, 'cgroup.conf'), 'CgroupPlugin=cgroup/v1\n');
    writeFileSync(join(dir, 'munge.key'), randomBytes(128), { mode: 0o600 });
    mkdirSync(join(dir, 'state'));

    const files = Object.entries({ 'key-file': 'key', socket: 'sock', 'pid-file': 'pid', 'seed-file': 'seed' });
    const paths = files.map(([flag, ending]) => `--${flag}=${join(dir, `munge.${ending}`)}`);
    await this.spawn('munged', ['--foreground', `--origin=${LOOPBACK}`, ...paths]).printed(/Created \d+ work thread/);
    await this.startController();
  }

  async startController() {
    this.controller = this.spawn('slurmctld', ['-D']);
    await this.controller.printed(/Running as primary controller/);
    await eventually(() => this.run('scontrol', 'ping'));
  }

  async stopController() {
    await this.controller?.end('SIGTERM');
  }

  spawn(command: string, args: string[], env = this.env) {
    const base = cleanEnv();
    // A test that runs inside somebody's Slurm job must not join that job.
    const kept = Object.entries(base).filter(([name]) => !/^(SLURM|SRUN|SINFO|SCONTROL|SQUEUE)/.test(name));
    const options = { cwd: this.dir, env: { ...Object.fromEntries(kept), PATH: `${base.PATH}:/usr/sbin`, ...env } };
    return startProcess(command, args, options);
  }

  /** Gives the output of a command that has to succeed. */
  async run(command: string, ...args: string[]) {
    const { code, stdout, stderr } = await this.spawn(command, args).ended;
    assert.equal(code, 0, `${command} ${args.join(' ')}: ${stderr}`);
    return stdout.trim();
  }

  update(node: string, ...settings: string[]) {
    return this.run('scontrol', 'update', `NodeName=${node}`, ...settings);
  }

  /** Waits until `scontrol show node` matches, and gives that output. */
  until(node: string, pattern: RegExp) {
    return eventually(async () => {
      const shown = await this.run('scontrol', 'show', 'node', node);
      assert.match(shown, pattern);
      return shown;
    });
  }

  boot(server: SimulatedServer) {
    const { id, name, addresses: [address = ''] = [] } = server;
    if (this.isClosed || !this.nodes.includes(name)) return;
    assert.match(address, /^127\./, 'Only servers on loopback-net can run a slurmd');
    const port = this.port + 1 + this.nodes.indexOf(name);
    const env = { ...this.env, ...this.hostEnv(name, address) };
    // -b reports a boot time of now.
    const slurmd = this.spawn('slurmd', ['-D', '-b', '-N', name], env);
    // slurmctld takes the address that a registration comes from, and all of loopback's connections come from 127.0.0.1.
    const relay = createServer({ allowHalfOpen: true }, (socket) =>
      pipeline(socket, connect({ port, host: address, allowHalfOpen: true }), socket, () => undefined),
    ).listen(port, LOOPBACK);
    this.halts.set(id, () => {
      slurmd.child.kill('SIGKILL');
      killSteps(env);
      relay.close();
    });
    this.booted.push(server);
  }

  halt(id: string) {
    this.halts.get(id)?.();
    this.halts.delete(id);
  }

  async report() {
    const logs = readdirSync(this.dir).filter((name) => name.endsWith('.log'));
    const tail = (name: string) => readFileSync(join(this.dir, name), 'utf8').split('\n').slice(-25).join('\n');
    return logs.map((name) => `${name}:\n${tail(name)}`).join('\n');
  }

  async close() {
    this.isClosed = true;
    for (const id of this.halts.keys()) this.halt(id);
    await rm(this.dir, { recursive: true, force: true });
  }

  private hostEnv(host: string, address: string): Env {
    const file = join(this.dir, `hosts-${address}`);
    // Nothing listens on the address that the other names get, so Slurm reaches a node only once it is told where.
    const others = [CONTROLLER, ...this.nodes].filter((name) => name !== host).map((name) => `127.41.0.1 ${name}\n`);
    if (!existsSync(file)) writeFileSync(file, [`${address} ${host}\n`, ...others].join(''));
    return { LD_PRELOAD: nssWrapper(), NSS_WRAPPER_HOSTS: file, NSS_WRAPPER_HOSTNAME: host };
  }

  /** What any cluster's slurm.conf has before Muster's lines are added. */
  private siteSettings() {
    const { dir, port } = this;
    const { username } = userInfo();
    return `
ClusterName=test
SlurmctldHost=${CONTROLLER}(${LOOPBACK})
SlurmctldPort=${port}
NodeName=DEFAULT Port=${port + 1}-${port + this.nodes.length}
SrunPortRange=${port + 1 + MAX_NODES}-${port + MAX_NODES + SRUN_PORTS}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=${username}
SlurmdUser=${username}
AuthInfo=socket=${dir}/munge.sock
StateSaveLocation=${dir}/state
SlurmctldPidFile=${dir}/slurmctld.pid
SlurmctldLogFile=${dir}/slurmctld.log
SlurmdSpoolDir=${dir}/spool-%n
SlurmdPidFile=${dir}/slurmd-%n.pid
SlurmdLogFile=${dir}/slurmd-%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1
MessageTimeout=4
`;
  }
}

/** A slurmstepd leaves its slurmd's process group, and outlives it. Only one machine's programs have this hosts file. */
function killSteps({ NSS_WRAPPER_HOSTS }: Env) {
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    try {
      if (readFileSync(`/proc/${pid}/comm`, 'utf8') !== 'slurmstepd\n') continue;
      const variables = readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
      if (variables.includes(`NSS_WRAPPER_HOSTS=${NSS_WRAPPER_HOSTS}`)) process.kill(Number(pid), 'SIGKILL');
    } catch {
      // The process has ended, or is another user's.
    }
  }
}

function nssWrapper() {
  const paths = ['', ...readdirSync('/usr/lib')].map((folder) => join('/usr/lib', folder, 'libnss_wrapper.so'));
  return paths.find(existsSync) ?? assert.fail('libnss-wrapper is not installed. Run test/consumers/install.');
}

/** The first of `count` free ports in a row. */
async function freePorts(count: number): Promise<number> {
  const first = await freePort();
  const areFree = await Promise.all(Array.from({ length: count }, (_, index) => isPortFree(first + index)));
  return areFree.every(Boolean) ? first : freePorts(count);
}
