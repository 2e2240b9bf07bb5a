import { z } from 'zod';
import { BUILT_IN_REGISTRIES } from '../built-in-registries.js';
import { cloud, cloudName, driverInfo, httpUrl, name, secretRef } from './common.js';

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

export const register = z.strictObject({
  ironic: ironic.optional(),
  webhook: webhook.optional(),
  custom: z
    .record(name, z.record(z.string(), z.json()))
    .refine(
      (custom) => !BUILT_IN_REGISTRIES.some((registry) => registry in custom),
      `${BUILT_IN_REGISTRIES.join(' and ')} are built in`,
    )
    .optional()
    .describe('Options for registries that the worker was given, by their names.'),
});
