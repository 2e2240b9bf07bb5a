export const API_NAMES = ['keystone', 'nova-api', 'glance', 'neutron', 'cinder-api', 'ironic', 'octavia-api'] as const;
export const SERVICE_NAMES = [...API_NAMES, 'nova-conductor', 'nova-compute'] as const;
export type ApiName = (typeof API_NAMES)[number];
export type ServiceName = (typeof SERVICE_NAMES)[number];
