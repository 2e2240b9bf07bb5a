import { z } from 'zod';
import { redact } from '../../common/redact.js';
import type { RequestLabel } from '../errors.js';

export interface ErrorBody {
  detail: string;
  kind: string | undefined;
  native: boolean;
}

const MAX_DETAIL_LENGTH = 500;
const MAX_PAGE_DETAIL_LENGTH = 160;

interface ErrorMessage {
  message: string;
  kind?: string;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Nova and Cinder: one key that names the kind. Gateways use the same layout, under `error`. */
const fault = z
  .record(z.string(), z.object({ code: z.coerce.number(), message: z.string() }))
  .transform((body) => Object.entries(body).map(([kind, { message }]) => ({ kind, message })))
  .pipe(z.tuple([z.object({ kind: z.string().regex(/^(?!error$)/), message: z.string() })]))
  .transform(([only]) => only);

const neutron = z
  .object({ NeutronError: z.object({ type: z.string(), message: z.string() }) })
  .transform(({ NeutronError: { type, message } }) => ({ kind: type, message }));

/** Ironic wraps JSON in a string. */
const wrapped = z
  .object({ error_message: z.unknown() })
  .transform(({ error_message: inner }) => (typeof inner === 'string' ? (parseJson(inner) ?? inner) : inner));

const ironic = wrapped
  .pipe(z.object({ faultstring: z.string() }))
  .transform(({ faultstring }) => ({ message: faultstring }));

/** Octavia has a second shape, for any URL below a pool that does not exist. */
const octavia = z.union([
  z.object({ faultstring: z.string() }).transform(({ faultstring }) => ({ message: faultstring })),
  z
    .object({ description: z.string().regex(/^Pool \S+ not found/) })
    .transform(({ description }) => ({ message: description })),
]);

const keystone = z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error);

/** The page of Python's web framework, as JSON. Glance always sends it; other services do for unknown routes. */
const webob = z
  .object({ code: z.string(), title: z.string(), message: z.string() })
  .transform(({ message }) => ({ message: message.replaceAll('<br />', ' ') }));

const NATIVE: Record<RequestLabel['service'], z.ZodType<ErrorMessage>> = {
  compute: fault,
  volume: fault,
  network: neutron,
  baremetal: ironic,
  'load-balancer': octavia,
  identity: keystone,
  image: webob,
};

const otherErrorBody: z.ZodType<ErrorMessage> = z.union([
  keystone,
  webob,
  wrapped.pipe(z.object({ description: z.string() })).transform(({ description }) => ({ message: description })),
  z.object({ message: z.string() }),
]);

/** Makes one short line, free of secrets, of whatever came with a failing status. */
export function readErrorBody(service: RequestLabel['service'], body: string, secrets: readonly string[]): ErrorBody {
  const json = parseJson(body);
  const native = NATIVE[service].safeParse(json).data;
  const explanation = native ?? otherErrorBody.safeParse(json).data;
  // Secrets go first: once the text is cut or reflowed, they would no longer be recognised.
  const detail = explanation
    ? oneLine(redact(explanation.message, secrets), MAX_DETAIL_LENGTH)
    : oneLine(withoutMarkup(redact(body, secrets)), MAX_PAGE_DETAIL_LENGTH);
  return { detail, kind: native?.kind, native: native !== undefined };
}

function withoutMarkup(page: string): string {
  const start = page.slice(0, 20_000);
  const visible = (html: string) => html.replace(/<[^<>]*>|&#?\w+;/g, ' ').trim();
  return visible(start.replace(/<(head|script|style)\b.*?(<\/\1>|$)/gis, ' ')) || visible(start);
}

/** Also drops control characters, with which a cloud's text could steer a terminal. */
export function oneLine(text: string, maxLength = MAX_DETAIL_LENGTH): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line;
}
