import { ConfigError } from '../errors.js';
import type { ConfigFile, ConfigFiles } from './files.js';
import { flatten } from './settings.js';
import type { Mapping } from './yaml.js';

export interface CloudEntry {
  name: string;
  values: Mapping;
  files: string[];
  /** Empty unless the cloud is defined by OS_* variables. */
  variables: string[];
}

type Warn = (cloud: string, message: string) => void;

const NOT_SETTINGS = /^OS_(TEST|STD|LOG|CLOUD$|CLOUD_NAME$|CLIENT_(CONFIG|SECURE)_FILE$)/;
/** A stray variable such as OS_PASSWORD is not enough to make a cloud. */
const NAMES_A_CLOUD = /^OS_(AUTH_URL|(\w+_)?ENDPOINT(_OVERRIDE)?)$/;

/** Picks a cloud and merges its layers: profile, clouds file, secure file, and the region's own values. */
export function findCloud(files: ConfigFiles, requested: string | undefined, warn: Warn): CloudEntry {
  const { sources, inFiles } = readSources(files);
  const fromEnv = environmentCloud(files.env);
  const name = requested ?? (files.env.OS_CLOUD?.trim() || fromEnv?.name || (inFiles.length === 1 ? inFiles[0] : ''));

  if (fromEnv && name === fromEnv.name) {
    if (!inFiles.includes(name)) return fromEnv;
    throw new ConfigError(
      `Cloud "${name}" is defined both by OS_* variables and in ${sources.map(({ path }) => path).join(' or ')}.`,
      'Set OS_CLOUD_NAME to another name, or unset the variables.',
    );
  }
  if (!name || !inFiles.includes(name)) {
    throw unknownCloud(name, fromEnv ? [...inFiles, fromEnv.name] : inFiles, sources, files);
  }

  const layers = sources.flatMap((file) => layerOf(file, 'clouds', name));
  const warnOfCloud = (message: string) => warn(name, message);
  const all = [...profileLayer(name, layers, files, warnOfCloud), ...layers];
  const values = mergeLayers(name, all, warnOfCloud);
  return { name, values, files: all.map(({ path }) => path), variables: [] };
}

export function cloudNames(files: ConfigFiles): string[] {
  const { sources, inFiles } = readSources(files);
  const fromEnv = environmentCloud(files.env);
  const names = [...new Set(fromEnv ? [...inFiles, fromEnv.name] : inFiles)];
  if (names.length === 0) throw unknownCloud(undefined, names, sources, files);
  return names;
}

function readSources(files: ConfigFiles): { sources: ConfigFile[]; inFiles: string[] } {
  const sources = [files.load('clouds'), files.load('secure')].filter((file) => file !== undefined);
  return { sources, inFiles: [...new Set(sources.flatMap((file) => [...section(file, 'clouds').keys()]))] };
}

function environmentCloud(env: NodeJS.ProcessEnv): CloudEntry | undefined {
  const variables = Object.keys(env)
    .filter((name) => name.startsWith('OS_') && !NOT_SETTINGS.test(name) && env[name]?.trim())
    .sort();
  if (!variables.some((name) => NAMES_A_CLOUD.test(name))) return undefined;
  const values = flatten(new Map(variables.map((name) => [name.slice(3).toLowerCase(), env[name] ?? null])));
  return { name: env.OS_CLOUD_NAME?.trim() || 'envvars', values, files: [], variables };
}

function unknownCloud(name: string | undefined, known: string[], read: ConfigFile[], files: ConfigFiles): ConfigError {
  const problem = name ? `There is no cloud ${JSON.stringify(name)}.` : 'No cloud is chosen.';
  const origin = read.length
    ? `Read ${read.map(({ path }) => path).join(' and ')}.`
    : `Found no clouds.yaml in ${files.directories().join(', ')}.`;
  return new ConfigError(
    `${problem} Known clouds: ${known.join(', ') || 'none'}. ${origin}`,
    known.length
      ? "Name one of the known clouds, or add this one to the worker's clouds.yaml."
      : 'Give the worker a clouds.yaml with a "clouds:" key (OS_CLIENT_CONFIG_FILE can name it), or OS_* variables.',
  );
}

function section({ path, content }: ConfigFile, key: string): Mapping {
  const entries = content.get(key) ?? (new Map() as Mapping);
  if (entries instanceof Map) return entries;
  throw new ConfigError(`${path}: "${key}" is not a mapping.`, 'Under it, write each name followed by a colon.');
}

function layerOf(file: ConfigFile, key: string, name: string): ConfigFile[] {
  const entry = section(file, key).get(name) ?? undefined;
  if (entry === undefined) return [];
  if (entry instanceof Map) return [{ path: file.path, content: flatten(entry) }];
  throw new ConfigError(`${file.path}: "${name}" is not a mapping.`, 'Indent its settings below its name.');
}

function profileLayer(cloud: string, layers: ConfigFile[], files: ConfigFiles, warn: (message: string) => void) {
  const profile = layers.map(({ content }) => content.get('profile')).findLast(Boolean);
  if (typeof profile !== 'string') return [];
  const file = files.load('clouds-public');
  const found = file ? layerOf(file, 'public-clouds', profile) : [];
  if (found.length > 0) return found;
  const problem = `profile "${profile}" is not in ${file?.path ?? 'a clouds-public.yaml'}.`;
  if (!layers.some(({ content }) => content.has('auth.auth_url') || content.has('auth_url'))) {
    throw new ConfigError(`Cloud "${cloud}": ${problem}`, "Define the profile there, or set the cloud's auth_url.");
  }
  warn(problem);
  return [];
}

/** `regions` beats a `region_name` in the same or a lower layer. In a higher layer, `region_name` picks a region. */
function mergeLayers(cloud: string, layers: ConfigFile[], warn: (message: string) => void): Mapping {
  const values: Mapping = new Map();
  let regions = new Map<string, Mapping>();
  for (const { content } of layers) {
    content.forEach((value, key) => values.set(key, value));
    const listed = regionsIn(content);
    const [first] = listed.keys();
    if (first === undefined) continue;
    if (content.has('regions') && (content.get('region_name') ?? first) !== first) {
      warn(`both regions and region_name are set, so the first of regions, ${first}, is used.`);
    }
    regions = listed;
    values.set('region_name', first);
  }
  const chosen = values.get('region_name');
  if (regions.size === 0 || typeof chosen !== 'string') return values;
  const own = regions.get(chosen.trim());
  if (own) return new Map([...values, ...flatten(own)]);
  throw new ConfigError(
    `Cloud "${cloud}": region "${chosen}" is not among its regions: ${[...regions.keys()].join(', ')}.`,
    'Set region_name to one of them. Case matters.',
  );
}

function regionsIn(layer: Mapping): Map<string, Mapping> {
  const single = layer.get('region_name');
  const oldStyle = typeof single === 'string' && single.includes(',') ? single.split(',') : [];
  const regions = new Map<string, Mapping>();
  for (const region of [layer.get('regions') ?? oldStyle].flat()) {
    const [name, values] = region instanceof Map ? [region.get('name'), region.get('values')] : [region];
    if (typeof name === 'string') regions.set(name.trim(), values instanceof Map ? values : (new Map() as Mapping));
  }
  return regions;
}
