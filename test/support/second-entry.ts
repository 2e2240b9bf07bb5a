import type { TestCloud } from './cloud.js';
import { startFaultProxy } from './fault-proxy.js';
import { closeAfterTest } from './muster-hooks.js';

/** Adds `name` to clouds.yaml, with the login of `like`. Gives its own proxy, whose faults touch no other entry. */
export async function addProxiedEntry(cloud: TestCloud, name: string, like = 'test') {
  const proxy = closeAfterTest(await startFaultProxy({ authUrl: cloud.proxy.authUrl }));
  await cloud.editClouds((clouds) => {
    clouds[name] = { ...clouds[like], auth: { ...clouds[like].auth, auth_url: proxy.authUrl } };
  });
  return proxy;
}
