/** A string body is sent as HTML, and any other body as JSON. */
export interface Reply {
  status: number;
  body?: object | string;
  headers?: Record<string, string>;
}

export const NO_CONTENT: Reply = { status: 204 };
export const ACCEPTED: Reply = { status: 202 };

export function ok(body: object): Reply {
  return { status: 200, body };
}

export function created(body: object): Reply {
  return { status: 201, body };
}
