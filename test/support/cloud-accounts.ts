import { randomBytes } from 'node:crypto';
import { type Account, Session } from './cloud-session.js';
import type { Target } from './cloud-target.js';
import { eventually } from './eventually.js';

/** `test` and `admin` are a member and an admin of the test's project; `other` is a member of a second one. */
export type Who = 'test' | 'admin' | 'other';

export type Accounts = Awaited<ReturnType<typeof createAccounts>>;

export interface CloudEntry {
  auth: Record<string, string>;
  [setting: string]: unknown;
}

export const randomHex = (bytes: number) => randomBytes(bytes).toString('hex');

export async function createAccounts({ root, authUrl }: Target) {
  const prefix = `test-${randomHex(4)}`;
  const addProject = (name: string) => root.create('identity', '/projects', 'project', { name, domain_id: 'default' });
  const [project, otherProject, roles] = await Promise.all([
    addProject(prefix),
    addProject(`${prefix}-other`),
    root.list<{ id: string; name: string }>('identity', '/roles', 'roles'),
  ]);

  async function addUser(who: Who, roleName: string, { id: projectId, name: projectName }: typeof project) {
    const [name, password] = [`${prefix}-${who}`, `planted-password-${randomHex(12)}`];
    const { id } = await root.create('identity', '/users', 'user', { name, password, domain_id: 'default' });
    const role = roles.find((each) => each.name === roleName)!;
    await root.call('identity', 'PUT', `/projects/${projectId}/users/${id}/roles/${role.id}`);
    return { id, projectId, session: new Session(authUrl, { username: name, password, projectName }) };
  }
  const [test, admin, other] = await Promise.all([
    addUser('test', 'member', project),
    addUser('admin', 'admin', project),
    addUser('other', 'member', otherProject),
  ]);

  const secret = `planted-secret-${randomHex(12)}`;
  const path = `/users/${test.id}/application_credentials`;
  // While other tests are being given their roles, Keystone can answer that this user has none.
  const { id } = await eventually(() =>
    test.session.create('identity', path, 'application_credential', { name: prefix, secret }),
  );
  return { users: { test, admin, other }, applicationCredential: { id, secret } };
}

/** The entries of a clouds.yaml for these accounts. */
export function cloudEntries({ users, applicationCredential }: Accounts, authUrl: string) {
  const entry = (authType: string, auth: Record<string, string>): CloudEntry => ({
    region_name: 'RegionOne',
    auth_type: authType,
    auth: { auth_url: authUrl, ...auth },
  });
  const withPassword = ({ username, password, projectName }: Account) =>
    entry('password', {
      username,
      password,
      user_domain_name: 'Default',
      project_name: projectName,
      project_domain_name: 'Default',
    });
  return {
    test: withPassword(users.test.session.account),
    'test-appcred': entry('v3applicationcredential', {
      application_credential_id: applicationCredential.id,
      application_credential_secret: applicationCredential.secret,
    }),
    admin: withPassword(users.admin.session.account),
    other: withPassword(users.other.session.account),
  };
}
