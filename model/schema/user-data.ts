import { z } from 'zod';
import { findPlaceholders, findPreparedValues, MACHINE_FACTS, parsePlaceholder } from '../placeholders.js';
import { secretRef } from './common.js';
import type { Register } from './register.js';

/** Nova takes 65,535 characters of base64. */
export const MAX_USER_DATA_BYTES = 49_149;

const KNOWN_PLACEHOLDERS = [...MACHINE_FACTS, 'secret.NAME', 'REGISTRY.KEY']
  .map((key) => `\${muster.${key}}`)
  .join(', ');

const text = z
  .string()
  .refine(
    (value) => new TextEncoder().encode(value).length <= MAX_USER_DATA_BYTES,
    `must be at most ${MAX_USER_DATA_BYTES} bytes, which is all that Nova takes`,
  );

const base64 = z
  .base64('must be base64, on one line')
  .min(1)
  .max((MAX_USER_DATA_BYTES / 3) * 4, `must hold at most ${MAX_USER_DATA_BYTES} bytes, which is all that Nova takes`)
  .describe('Bytes that are not text, such as a gzipped file.');

const path = z.string().min(1).describe('A path from the spec file. Its content is sent inline.');

const template = text
  .superRefine((value, context) => {
    for (const written of findPlaceholders(value).filter((each) => !parsePlaceholder(each))) {
      const fault = written.endsWith('}') ? `an unknown placeholder, ${written}` : `no } after ${written}`;
      context.addIssue({ code: 'custom', message: `has ${fault}; the placeholders are ${KNOWN_PLACEHOLDERS}` });
    }
  })
  .describe(`Text in which the worker fills in ${KNOWN_PLACEHOLDERS} for each machine.`);

const DESCRIPTION = 'Text for cloud-init. Inline text is stored in the workflow history; a secret is not.';

export const hostUserData = z.union([text, z.strictObject({ file: path }), secretRef]).describe(DESCRIPTION);

export const serverUserData = z
  .union([
    text,
    z.strictObject({ file: path }),
    z.strictObject({ template }),
    z.strictObject({ templateFile: path }),
    z.strictObject({ base64 }),
    secretRef,
  ])
  .describe(DESCRIPTION);
export type UserData = z.infer<typeof serverUserData>;

/** What is wrong with the placeholders that a registry is to fill in. */
export function objectionsToPreparedValues({
  userData,
  register,
}: {
  userData?: UserData;
  register?: Register;
}): string[] {
  const values = typeof userData === 'object' && 'template' in userData ? findPreparedValues(userData.template) : [];
  return values.flatMap(({ source, key }) => {
    const written = `\${muster.${source}.${key}}`;
    const isToken = source === 'kubernetes' && key === 'token';
    if (Object.hasOwn(register?.custom ?? {}, source) || (isToken && register?.kubernetes?.bootstrapToken)) return [];
    if (isToken) return `has ${written}, which needs register.kubernetes with bootstrapToken: true`;
    return `has an unknown placeholder, ${written}, as register.custom has no ${source}; the placeholders are ${KNOWN_PLACEHOLDERS}`;
  });
}
