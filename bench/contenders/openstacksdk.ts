import { fileURLToPath } from 'node:url';
import { run } from '../programs.js';
import { commandDriver, type Contender, WANTED } from './contender.js';

/** Debian's Python, for which the lab's packages bring openstacksdk. */
const PYTHON = '/usr/bin/python3';
const SCRIPT = fileURLToPath(new URL('servers.py', import.meta.url));

export const openstacksdk: Contender = {
  id: 'openstacksdk',
  label: 'openstacksdk, threads',
  async install() {
    const printVersion = 'from importlib.metadata import version; print(version("openstacksdk"))';
    const version = await run(PYTHON, ['-c', printVersion]).catch((cause: unknown) => {
      throw new Error("openstacksdk is missing: install Debian's python3-openstacksdk", { cause });
    });
    return `openstacksdk ${version}`;
  },
  async prepare({ cloud, folder, servers, networked }) {
    const settings = { ...WANTED, servers, network: networked ? WANTED.network : '' };
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    const options = { cwd: folder, env: { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile } };
    return commandDriver(PYTHON, { up: [SCRIPT, 'up', ...flags], down: [SCRIPT, 'down', ...flags] }, options);
  },
};
