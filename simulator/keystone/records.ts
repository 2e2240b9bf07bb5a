import type { ApiName } from '../services.js';

export const DEFAULT_DOMAIN = { id: 'default', name: 'Default' };

/** Each role implies the roles after it. */
export const ROLES = ['admin', 'member', 'load-balancer_member', 'reader'] as const;
export type Role = (typeof ROLES)[number];

export interface Project {
  id: string;
  name: string;
  enabled: boolean;
}

export interface User {
  id: string;
  name: string;
  password: string;
  enabled: boolean;
  /** A grant without a project has system scope. */
  grants: { projectId?: string; role: Role }[];
}

export interface ApplicationCredential {
  id: string;
  name: string;
  secret: string;
  userId: string;
  projectId: string;
  expiresAt?: number;
}

export interface Caller {
  userId: string;
  /** Empty unless the token is scoped to a project. */
  projectId: string;
  system: boolean;
  roles: Role[];
}

export interface Token extends Caller {
  id: string;
  methods: string[];
  credentialId?: string;
  issuedAt: number;
  expiresAt: number;
  revoked: boolean;
  /** Until when each service trusts the token without asking Keystone again. */
  cachedUntil: Partial<Record<ApiName, number>>;
}

export function roleView(name: Role): { id: string; name: Role } {
  return { id: Buffer.from(name).toString('hex').padEnd(32, '0'), name };
}

export function isAdmin(caller: Caller): boolean {
  return caller.roles.includes('admin');
}

export function mayManage(caller: Caller, projectId: string): boolean {
  return caller.projectId === projectId || isAdmin(caller);
}
