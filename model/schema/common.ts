import { z } from 'zod';
import { DURATION_PATTERN, parseDuration } from '../duration.js';
import { LABEL_KEY_PATTERN, LABEL_VALUE_PATTERN } from '../labels.js';
import { SECRET_NAME_PATTERN } from '../placeholders.js';
import { NAME_PATTERN } from '../ref.js';

export const name = z
  .string()
  .regex(NAME_PATTERN, 'must be a DNS label: up to 63 lower-case letters, digits and inner hyphens');

/** The name or id of something in the cloud. */
export const cloudName = z.string().min(1, 'must not be empty').max(255);

export const cloud = cloudName.describe("An entry in the worker's clouds.yaml. It never changes.");

export const duration = z
  .string()
  .regex(DURATION_PATTERN, { error: 'must be a duration with a unit, such as 90s, 20m or 1h', abort: true })
  .refine((text) => parseDuration(text) >= 1, 'must be longer than zero')
  .refine((text) => parseDuration(text) <= parseDuration('365d'), 'must be at most 365d');

export const count = z.int('must be a whole number').min(0, 'must not be negative');

export const positive = z.int('must be a whole number').min(1, 'must be at least 1');

export const withoutPassword = z.refine<string>(
  (url) => !holdsPassword(url),
  'must not hold a password, as the spec is stored in the workflow history',
);

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' })
  .check(withoutPassword);

export const secretRef = z.strictObject({
  secret: z
    .string()
    .regex(SECRET_NAME_PATTERN, 'must be a plain file name, without a folder')
    .describe("A file in the worker's MUSTER_SECRETS_DIR."),
});
export type SecretRef = z.infer<typeof secretRef>;

const SECRET_KEY = /(password|passphrase|secret|token|key_contents|_key|community(_read|_write)?)$/i;

function holdsPassword(text: string): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\/[^/@\s]*:[^/@\s]+@/i.test(text);
}

export const driverInfo = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean(), secretRef]))
  .superRefine((info, context) => {
    for (const [key, value] of Object.entries(info)) {
      if (typeof value === 'object' || !(SECRET_KEY.test(key) || holdsPassword(String(value)))) continue;
      const message =
        'would put a secret in the workflow history: write {secret: NAME}, and put the value in that file in MUSTER_SECRETS_DIR';
      context.addIssue({ code: 'custom', path: [key], message });
    }
  })
  .describe("Ironic's driver_info. Passwords must be {secret: NAME}. It changes in place.");

/** The policy keys that every kind has. */
export const retryPolicy = {
  backoff: z
    .strictObject({ initial: duration.optional(), max: duration.optional() })
    .refine(
      ({ initial, max }) => !initial || !max || parseDuration(initial) <= parseDuration(max),
      'initial must not be longer than max',
    )
    .optional()
    .describe('The wait after a failed attempt doubles from initial (1m) up to max (1h).'),
  maxAttempts: count.optional().describe('Failed attempts before it stops as Failed. 0, the default, keeps trying.'),
};

const MAX_LABELS = 32;

export const labels = z
  .record(
    z.string().regex(LABEL_KEY_PATTERN, 'must be up to 63 letters and digits, with . _ - / allowed inside'),
    z.string().regex(LABEL_VALUE_PATTERN, 'must be up to 63 letters and digits, with . _ - allowed inside'),
  )
  .refine((pairs) => Object.keys(pairs).length <= MAX_LABELS, `must have at most ${MAX_LABELS} items`)
  .optional()
  .describe("For choosing resources with -l. A pool's members have its labels.");

export const protect = z.boolean().optional().describe('Refuses a delete, a prune, a replacement and scaling to zero.');
