import { STATUS_CODES, type IncomingHttpHeaders } from 'node:http';
import type { z } from 'zod';
import type { Reply } from './reply.js';

/** An error response. Each service formats it as its own kind of body. Only Neutron shows the `type`. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly type?: string,
  ) {
    super(message);
  }
}

/** An error response from middleware in front of a service. It has its own body instead of the service's format. */
export class MiddlewareError extends Error {
  constructor(readonly reply: Reply) {
    super(`HTTP ${reply.status}`);
  }
}

export const NO_ROUTE = new HttpError(404, 'The resource could not be found.');

export function refuse(status: number, message: string, type?: string): never {
  throw new HttpError(status, message, type);
}

export function parse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input, { reportInput: true });
  if (result.success) return result.data;
  const issue = result.error.issues[0];
  const field = String(issue?.path.at(-1) ?? 'body');
  // The real services echo the value too, secret or not, and clients have to cope with that.
  const value = typeof issue?.input === 'string' ? issue.input : JSON.stringify(issue?.input);
  return refuse(400, `Invalid input for field/attribute ${field}. Value: ${value}. ${issue?.message}`);
}

/** The web framework's own error page, which is HTML unless the client asks for JSON. */
export function frameworkError({ status, message }: HttpError, headers: IncomingHttpHeaders): object | string {
  const code = `${status} ${STATUS_CODES[status]}`;
  const text = `${message.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}<br /><br />\n\n\n`;
  if (headers.accept?.includes('application/json')) return { message: text, code, title: STATUS_CODES[status] };
  return `<html>\n <head>\n  <title>${code}</title>\n </head>\n <body>\n  <h1>${code}</h1>\n  ${text}\n </body>\n</html>`;
}

export function identityError({ status, message }: HttpError): object {
  return { error: { code: status, title: STATUS_CODES[status], message } };
}

const FAULT_NAMES: Record<number, string> = {
  400: 'badRequest',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'itemNotFound',
  405: 'badMethod',
  409: 'conflictingRequest',
  413: 'overLimit',
};

/** The error body of Nova and Cinder. An unknown path gets the framework's error page, not `itemNotFound`. */
export function namedFault(error: HttpError, headers: IncomingHttpHeaders): object | string {
  if (error === NO_ROUTE) return frameworkError(error, headers);
  const { status, message } = error;
  return { [FAULT_NAMES[status] ?? 'computeFault']: { code: status, message } };
}
