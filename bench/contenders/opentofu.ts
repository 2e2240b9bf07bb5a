import { existsSync } from 'node:fs';
import { copyFile, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { run } from '../programs.js';
import { commandDriver, type Contender, WANTED } from './contender.js';

const [TOFU_VERSION, PROVIDER_VERSION] = ['1.11.5', '1.31.0'];
const CACHE = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const PREFIX = join(CACHE, 'muster-bench', `opentofu-${TOFU_VERSION}-openstack-${PROVIDER_VERSION}`);
const TOFU = join(PREFIX, 'bin', 'tofu');
const PLUGINS = join(PREFIX, 'plugins');

async function install(): Promise<string> {
  if (!existsSync(TOFU) || !existsSync(PLUGINS)) {
    console.error(`Installing OpenTofu from conda-forge into ${PREFIX}, with micromamba`);
    const packages = [`opentofu=${TOFU_VERSION}`, `terraform-provider-openstack=${PROVIDER_VERSION}`];
    await run('micromamba', ['create', '-qy', '-p', PREFIX, '--override-channels', '-c', 'conda-forge', ...packages]);
  }
  return `OpenTofu ${TOFU_VERSION}, OpenStack provider ${PROVIDER_VERSION}`;
}

export function opentofu(parallelism: number): Contender {
  return {
    id: `opentofu-${parallelism}`,
    label: `OpenTofu, parallelism ${parallelism}`,
    install,
    async prepare({ cloud, folder, servers, networked }) {
      const { network, ...wanted } = WANTED;
      const variables = { ...wanted, servers, networks: networked ? [network] : [] };
      await copyFile(new URL('servers.tf', import.meta.url), join(folder, 'servers.tf'));
      await writeFile(join(folder, 'terraform.tfvars.json'), JSON.stringify(variables));

      const options = { cwd: folder, env: { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile, CHECKPOINT_DISABLE: '1' } };
      await run(TOFU, ['init', '-no-color', `-plugin-dir=${PLUGINS}`], options);
      const flags = ['-auto-approve', '-input=false', '-no-color', `-parallelism=${parallelism}`];
      return commandDriver(TOFU, { up: ['apply', ...flags], down: ['destroy', ...flags] }, options);
    },
  };
}
