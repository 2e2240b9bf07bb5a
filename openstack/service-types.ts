export const SERVICE_NAMES = ['compute', 'image', 'network', 'volume', 'baremetal', 'load-balancer'] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];

export interface ServiceType {
  /** Types under which catalogs list the service, the preferred first. Each is also a prefix of its settings. */
  catalogTypes: string[];
  /** Appended to a URL that names no version. */
  versionPath: string;
  needsProject: boolean;
  /** The newest microversion that this client is written for, and the headers that ask for one. */
  microversions?: { newest: string; headers: (version: string) => Record<string, string> };
}

export const SERVICE_TYPES: Record<ServiceName, ServiceType> = {
  compute: {
    catalogTypes: ['compute'],
    versionPath: 'v2.1',
    needsProject: true,
    microversions: {
      newest: '2.79',
      // Nova before 2.27 knows only the second header.
      headers: (version) => ({
        'openstack-api-version': `compute ${version}`,
        'x-openstack-nova-api-version': version,
      }),
    },
  },
  image: { catalogTypes: ['image'], versionPath: 'v2', needsProject: false },
  network: { catalogTypes: ['network'], versionPath: 'v2.0', needsProject: true },
  volume: {
    catalogTypes: ['block-storage', 'volumev3', 'volumev2', 'volume', 'block-store'],
    versionPath: 'v3',
    needsProject: true,
  },
  baremetal: {
    catalogTypes: ['baremetal', 'bare-metal'],
    versionPath: 'v1',
    needsProject: false,
    microversions: { newest: '1.95', headers: (version) => ({ 'x-openstack-ironic-api-version': version }) },
  },
  'load-balancer': { catalogTypes: ['load-balancer'], versionPath: 'v2', needsProject: true },
};

/** Orders versions by their parts, so that 2.9 comes before 2.79, and `v2` equals `2.0`. */
export function compareVersions(a: string, b: string): number {
  const parts = (version: string) => version.replace(/^v/, '').split('.').map(Number);
  const [majorA = 0, minorA = 0] = parts(a);
  const [majorB = 0, minorB = 0] = parts(b);
  return majorA - majorB || minorA - minorB;
}
