import { stringify } from 'yaml';
import type { IronicAuth } from './ironic/access.js';
import { REGION } from './keystone/catalog.js';
import { SEEDED_CREDENTIAL } from './seed.js';

export function cloudsYaml(url: string, ironicAuth?: IronicAuth): string {
  const entry = (type: string, auth: object): object => ({
    region_name: REGION,
    auth_type: type,
    auth: { auth_url: `${url}/identity/v3`, ...auth },
  });
  const user = (name: string, scope: object = { project_name: name, project_domain_name: 'Default' }): object =>
    entry('password', { username: name, password: name, user_domain_name: 'Default', ...scope });

  const clouds = {
    sim: user('lab'),
    'sim-admin': user('admin'),
    lab: user('lab'),
    'lab-appcred': entry('v3applicationcredential', {
      application_credential_id: SEEDED_CREDENTIAL.id,
      application_credential_secret: SEEDED_CREDENTIAL.secret,
    }),
    'lab-other': user('other'),
    'lab-admin': user('admin'),
    'lab-system': user('admin', { system_scope: 'all' }),
    ...(ironicAuth && { 'sim-ironic': standaloneIronic(`${url}/baremetal`, ironicAuth) }),
  };
  return stringify({ clouds });
}

function standaloneIronic(endpoint: string, auth: IronicAuth): object {
  const login = auth === 'none' ? { auth_type: 'none' } : { auth_type: 'http_basic', auth };
  return { ...login, baremetal_endpoint_override: endpoint };
}
