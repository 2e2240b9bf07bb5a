import { z } from 'zod';
import { BUILT_IN_REGISTRIES } from '../built-in-registries.js';
import { cloud, cloudName, driverInfo, httpUrl, name, positive, secretRef } from './common.js';

const ironic = z
  .strictObject({
    cloud: cloud.optional().describe("The clouds.yaml entry that may use Ironic. By default, the server's own."),
    driver: cloudName.optional().describe('Enrolls a new node with this driver.'),
    driverInfo: driverInfo.optional(),
    node: cloudName.optional().describe('Claims this node, which must exist, instead of enrolling one.'),
  })
  .refine(
    ({ driver, node }) => (driver === undefined) !== (node === undefined),
    'needs either driver, to enroll a node, or node, to claim one',
  )
  .refine(({ node, driverInfo }) => node === undefined || Object.keys(driverInfo ?? {}).length === 0, {
    path: ['driverInfo'],
    error: 'is only for a node that Muster enrolls; a claimed node keeps its own',
  });
export type IronicRegistration = z.infer<typeof ironic>;

const webhook = z.strictObject({
  url: httpUrl.describe('Gets a POST when the server is ready, and another before it is removed.'),
  headers: z
    .record(z.string().regex(/^[A-Za-z0-9-]+$/, 'must be a header name'), secretRef)
    .optional()
    .describe('Headers whose values are secrets, such as Authorization: {secret: NAME}.'),
});
export type WebhookRegistration = z.infer<typeof webhook>;

const kubernetes = z.strictObject({
  kubeconfig: secretRef.describe('The secret that holds a kubeconfig for the cluster.'),
  bootstrapToken: z
    .boolean()
    .optional()
    .describe('Makes a token for each attempt, which a user data template gets as ${muster.kubernetes.token}.'),
});
export type KubernetesRegistration = z.infer<typeof kubernetes>;

const loadBalancer = z.strictObject({
  pool: cloudName.describe("An Octavia pool in the server's project, by name or id."),
  port: positive.max(65_535).describe('The port on which the server takes its traffic.'),
});
export type LoadBalancerRegistration = z.infer<typeof loadBalancer>;

const RESERVED_NAMES = [BUILT_IN_REGISTRIES.ironic, BUILT_IN_REGISTRIES.webhook];

export const register = z.strictObject({
  ironic: ironic.optional(),
  kubernetes: kubernetes.optional(),
  webhook: webhook.optional(),
  loadBalancer: loadBalancer.optional(),
  custom: z
    .record(name, z.record(z.string(), z.json()))
    .refine(
      (custom) => !RESERVED_NAMES.some((registry) => registry in custom),
      `${RESERVED_NAMES.join(' and ')} are built in`,
    )
    .optional()
    .describe('Options for registries that the worker was given, by their names.'),
});
export type Register = z.infer<typeof register>;
