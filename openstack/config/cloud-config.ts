import { proxySettings, type ProxySettings } from '../../common/proxy.js';
import { SERVICE_TYPES, type ServiceName } from '../service-types.js';
import { readAuth, usesKeystone, type Auth } from './auth.js';
import type { ConfigFiles } from './files.js';
import { findCloud } from './layers.js';
import { Settings } from './settings.js';
import { readTls, type TlsConfig } from './tls.js';

/** Where a cloud's settings came from: paths, and the names of variables. */
export interface ConfigSource {
  files: string[];
  variables: string[];
}

/** How to find a service. The lists are in order of preference. */
export interface ServiceConfig {
  types: string[];
  interfaces: string[];
  name: string | undefined;
  region: string | undefined;
  endpointOverride: string | undefined;
  microversion: string | undefined;
}

/** All that a connection depends on, secrets included, as plain data: equal configs can share a connection. */
export interface CloudConfig {
  name: string;
  source: ConfigSource;
  auth: Auth;
  services: Record<ServiceName, ServiceConfig>;
  tls: TlsConfig;
  proxies: ProxySettings;
  timeoutMs: number;
}

const DEFAULT_TIMEOUT_S = 30;
const MAX_TIMEOUT_S = 86_400;

export function loadCloudConfig(
  files: ConfigFiles,
  requested: string | undefined,
  warn: (cloud: string, message: string) => void,
): CloudConfig {
  const entry = findCloud(files, requested, warn);
  const settings = new Settings(entry.name, entry.values, (message) => warn(entry.name, message));
  const variables = new Set(entry.variables);
  const auth = readAuth(settings, (name) => {
    variables.add(name);
    return files.env[name];
  });
  const { tls, paths } = readTls(settings, files);
  const service = (name: ServiceName) => readService(settings, name, auth);
  const services = {
    compute: service('compute'),
    image: service('image'),
    network: service('network'),
    volume: service('volume'),
    baremetal: service('baremetal'),
    'load-balancer': service('load-balancer'),
  };
  if (!usesKeystone(auth) && !Object.values(services).some(({ endpointOverride }) => endpointOverride)) {
    throw settings.error(
      `auth_type ${auth.type} needs an endpoint.`,
      "Set auth.endpoint or OS_ENDPOINT to Ironic's URL.",
    );
  }
  return {
    name: entry.name,
    source: { files: [...entry.files, ...paths], variables: [...variables] },
    auth,
    services,
    tls,
    proxies: proxySettings(files.env),
    timeoutMs: readTimeoutMs(settings),
  };
}

function readService(settings: Settings, service: ServiceName, auth: Auth): ServiceConfig {
  const { catalogTypes } = SERVICE_TYPES[service];
  const own = <T>(suffix: string, read: (key: string) => T | undefined) =>
    catalogTypes.map((type) => read(`${type.replaceAll('-', '_')}_${suffix}`)).find((value) => value !== undefined);
  const text = (suffix: string) => own(suffix, (key) => settings.text(key));

  const type = text('service_type');
  const interfaces = own('interface', (key) => settings.list(key)) ?? settings.list('interface') ?? ['public'];
  const standalone = service === 'baremetal' && !usesKeystone(auth) ? settings.url('endpoint') : undefined;
  return {
    types: type ? [type] : catalogTypes,
    interfaces: interfaces.map((name) => name.toLowerCase().replace(/url$/, '')),
    name: text('service_name'),
    region: text('region_name') ?? settings.text('region_name'),
    endpointOverride: own('endpoint_override', (key) => settings.url(key)) ?? standalone,
    // An API version of 2, 2.0 or (for Nova) 2.1 names the API as a whole, and sets no limit.
    microversion: [text('default_microversion'), text('api_version')?.replace(/^(2\.1|\d+\.0)$/, '')].find((version) =>
      /^\d+\.\d+$/.test(version ?? ''),
    ),
  };
}

function readTimeoutMs(settings: Settings): number {
  const seconds = Number(settings.text('api_timeout') ?? DEFAULT_TIMEOUT_S);
  if (seconds > 0) return Math.min(seconds, MAX_TIMEOUT_S) * 1000;
  throw settings.error('api_timeout is not a positive number.', 'Give it in seconds, such as 30.');
}
