import { z } from 'zod';
import { hexId } from '../formats.js';
import type { Call, Routes } from '../http/api.js';
import { parse, refuse } from '../http/errors.js';
import { matching } from '../http/lists.js';
import { created, NO_CONTENT, ok } from '../http/reply.js';
import { insert, where } from '../state.js';
import { DEFAULT_DOMAIN, isAdmin, ROLES, roleView, type Project, type User } from './records.js';
import { revokeTokens } from './tokens.js';

const newAccount = z.object({ name: z.string().min(1), enabled: z.boolean().default(true) });
const userChanges = z.object({ password: z.string().optional(), enabled: z.boolean().optional() });

export function forbid(action: string): never {
  return refuse(403, `You are not authorized to perform the requested action: identity:${action}.`);
}

function requireAdmin({ caller }: Call, action: string): void {
  if (!isAdmin(caller)) forbid(action);
}

function requireFreeName(table: Map<string, Project | User>, kind: string, name: string): void {
  if (where(table, (row) => row.name === name).length === 0) return;
  refuse(409, `Conflict occurred attempting to store ${kind} - Duplicate entry found with name ${name}.`);
}

function findUser({ state }: Call, id: string): User {
  return state.users.get(id) ?? refuse(404, `Could not find user: ${id}.`);
}

function findProject({ state }: Call, id: string): Project {
  return state.projects.get(id) ?? refuse(404, `Could not find project: ${id}.`);
}

function view({ id, name, enabled }: Project | User): object {
  return { id, name, enabled, domain_id: DEFAULT_DOMAIN.id };
}

export const accountRoutes: Routes = {
  'POST /v3/projects': (call) => {
    requireAdmin(call, 'create_project');
    const { project } = parse(z.object({ project: newAccount }), call.body);
    requireFreeName(call.state.projects, 'project', project.name);
    return created({ project: view(insert(call.state.projects, { id: hexId(), ...project })) });
  },
  'GET /v3/projects': (call) => {
    requireAdmin(call, 'list_projects');
    return ok({ projects: matching(call.query, [...call.state.projects.values()].map(view)) });
  },
  'GET /v3/projects/:id': (call, id) => {
    if (call.caller.projectId !== id) requireAdmin(call, 'get_project');
    return ok({ project: view(findProject(call, id)) });
  },
  'DELETE /v3/projects/:id': (call, id) => {
    requireAdmin(call, 'delete_project');
    call.state.projects.delete(findProject(call, id).id);
    revokeTokens(call.state, (token) => token.projectId === id);
    return NO_CONTENT;
  },

  'POST /v3/users': (call) => {
    requireAdmin(call, 'create_user');
    const { user } = parse(z.object({ user: newAccount.extend({ password: z.string().default(hexId) }) }), call.body);
    requireFreeName(call.state.users, 'user', user.name);
    return created({ user: view(insert(call.state.users, { id: hexId(), grants: [], ...user })) });
  },
  'GET /v3/users': (call) => {
    requireAdmin(call, 'list_users');
    return ok({ users: matching(call.query, [...call.state.users.values()].map(view)) });
  },
  'PATCH /v3/users/:id': (call, id) => {
    requireAdmin(call, 'update_user');
    const changes = parse(z.object({ user: userChanges }), call.body).user;
    const user = Object.assign(findUser(call, id), changes);
    if (changes.password !== undefined || !user.enabled) revokeTokens(call.state, (token) => token.userId === id);
    return ok({ user: view(user) });
  },
  'DELETE /v3/users/:id': (call, id) => {
    requireAdmin(call, 'delete_user');
    call.state.users.delete(findUser(call, id).id);
    revokeTokens(call.state, (token) => token.userId === id);
    return NO_CONTENT;
  },

  'GET /v3/roles': (call) => {
    requireAdmin(call, 'list_roles');
    return ok({ roles: matching(call.query, ROLES.map(roleView)) });
  },
  'PUT /v3/projects/:project/users/:user/roles/:role': (call, projectId, userId, roleId) => {
    requireAdmin(call, 'create_grant');
    const role = ROLES.find((name) => roleView(name).id === roleId) ?? refuse(404, `Could not find role: ${roleId}.`);
    findUser(call, userId).grants.push({ projectId: findProject(call, projectId).id, role });
    return NO_CONTENT;
  },
};
