import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** What each folder may import. Imports point one way, so each layer can be read and tested without those above it. */
const MAY_IMPORT = {
  model: [],
  protocol: ['model'],
  common: [],
  openstack: ['common'],
  simulator: [],
  'dev-server': ['common'],
  workflows: ['model', 'protocol'],
  activities: ['model', 'protocol', 'common', 'openstack'],
  workers: ['model', 'protocol', 'common', 'workflows', 'activities'],
  client: ['model', 'protocol', 'common'],
  'workflow-api': ['model', 'protocol'],
  dashboard: ['model', 'common', 'client'],
  cli: ['model', 'protocol', 'common', 'client', 'dashboard', 'workers', 'dev-server', 'simulator'],
};
const LAYERS = Object.keys(MAY_IMPORT);

const noTemporal = { regex: '^@temporalio/', message: 'This folder knows nothing of Temporal.' };
const IN_SANDBOX = [
  { regex: '^(node:|zod)', message: 'Workflows do no I/O and carry no zod.' },
  { regex: '/model/(schema/|index)', allowTypeImports: true, message: 'That would bring zod into the bundle.' },
];
const IN_BROWSER = [
  {
    regex: '^(?!preact(/hooks)?$|\\./|\\.\\./snapshot\\.js$|\\.\\./\\.\\./model/(?!schema/))',
    message: 'The page may import only Preact, dashboard/snapshot.ts and the parts of model/ that carry no zod.',
  },
];
const ALSO_FORBIDDEN = {
  model: [noTemporal],
  openstack: [noTemporal],
  simulator: [noTemporal],
  client: [{ regex: '^@temporalio/(worker|workflow|activity)', message: 'The client loads no worker code.' }],
  workflows: IN_SANDBOX,
  'workflow-api': IN_SANDBOX,
};

function importRules(layer) {
  const others = LAYERS.filter((other) => other !== layer && !MAY_IMPORT[layer].includes(other));
  const patterns = others.map((other) => ({
    regex: `^(\\.\\./)+${other}/`,
    allowTypeImports: layer === 'workflows' && other === 'activities',
    message: `${layer}/ may import only: ${MAY_IMPORT[layer].join(', ') || 'libraries'}.`,
  }));
  return {
    files: [`${layer}/**/*.ts`],
    rules: { 'no-restricted-imports': ['error', { patterns: [...patterns, ...(ALSO_FORBIDDEN[layer] ?? [])] }] },
  };
}

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] },
  },
  {
    files: LAYERS.map((layer) => `${layer}/**/*.{ts,tsx}`),
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/no-unsafe-argument': 'error',
      '@typescript-eslint/no-unsafe-assignment': 'error',
      '@typescript-eslint/no-unsafe-member-access': 'error',
      '@typescript-eslint/no-unsafe-return': 'error',
    },
  },
  LAYERS.map(importRules),
  {
    files: ['dashboard/page/**/*.{ts,tsx}'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-imports': ['error', { patterns: IN_BROWSER }],
      'no-restricted-syntax': [
        'error',
        { selector: 'JSXAttribute[name.name="dangerouslySetInnerHTML"]', message: 'Text from a cloud stays text.' },
      ],
    },
  },
  {
    files: ['workflows/**/*.ts'],
    ignores: ['workflows/runtime/assign.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'Object', property: 'assign', message: 'Use `assign`, which checks the keys.' },
      ],
    },
  },
  {
    files: ['{workflows,model,protocol}/**/*.ts'],
    ignores: ['model/schema/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: ':matches(Program, ExportNamedDeclaration) > VariableDeclaration[kind!="const"]',
          message: "All workflow runs share this module, so it must not keep a run's state.",
        },
      ],
    },
  },
  { files: ['test/**'], languageOptions: { globals: globals.mocha } },
);
