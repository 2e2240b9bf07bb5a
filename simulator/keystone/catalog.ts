export const REGION = 'RegionOne';

export const SERVICE_TYPES = [
  'identity',
  'compute',
  'image',
  'network',
  'volumev3',
  'baremetal',
  'load-balancer',
] as const;
export type ServiceType = (typeof SERVICE_TYPES)[number];

export function catalog(origin: string, projectId: string, types: readonly ServiceType[]): object[] {
  const services: Record<ServiceType, { name: string; path: string }> = {
    identity: { name: 'keystone', path: '/identity/v3' },
    compute: { name: 'nova', path: '/compute/v2.1' },
    image: { name: 'glance', path: '/image' },
    network: { name: 'neutron', path: '/networking' },
    volumev3: { name: 'cinderv3', path: `/volume/v3/${projectId}` },
    baremetal: { name: 'ironic', path: '/baremetal' },
    'load-balancer': { name: 'octavia', path: '/load-balancer' },
  };
  const entries = types.map((type) => {
    const { name, path } = services[type];
    // Cinder's URL holds a project id, so a token without a project gets no Cinder endpoint.
    const interfaces = type === 'volumev3' && !projectId ? [] : ['public', 'internal'];
    const endpoints = interfaces.map((kind) => ({
      id: `${name}-${kind}`,
      interface: kind,
      region_id: REGION,
      region: REGION,
      url: origin + path,
    }));
    return { id: name, type, name, endpoints };
  });
  // By this entry a worker knows that the cloud's addresses are made up.
  const marker = { id: 'simulator', interface: 'public', region_id: REGION, region: REGION, url: origin };
  return [...entries, { id: 'simulator', type: 'muster-simulator', name: 'simulator', endpoints: [marker] }];
}
