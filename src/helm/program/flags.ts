import type { HelmOptions } from '../spec/options.ts';

/** A flag that is false or undefined is left out. A value stays one argument with its flag, whatever it holds. */
const flags = (given: Record<string, string | number | boolean | undefined>): string[] =>
  Object.entries(given).flatMap(([name, value]) => {
    if (value === undefined || value === false) return [];
    return value === true ? `--${name}` : `--${name}=${value}`;
  });

export const renderFlags = (options: HelmOptions = {}): string[] =>
  flags({ 'skip-schema-validation': options.skipSchemaValidation, 'no-hooks': options.disableHooks });

const historyFlags = ({ maxHistory = 10 }: HelmOptions): string[] =>
  flags({ 'cleanup-on-fail': true, 'history-max': maxHistory });

export const installFlags = (options: HelmOptions = {}): string[] => [
  ...flags({
    'create-namespace': options.createNamespace ?? true,
    'disable-openapi-validation': options.disableOpenAPIValidation,
    description: options.description,
  }),
  ...Object.entries(options.labels ?? {}).map(([key, value]) => `--labels=${key}=${value}`),
];

export const upgradeFlags = (options: HelmOptions = {}): string[] => [
  ...historyFlags(options),
  ...installFlags(options),
];

export const rollbackFlags = (options: HelmOptions = {}): string[] => [
  ...historyFlags(options),
  ...flags({ 'no-hooks': options.disableHooks }),
];

export const uninstallFlags = (options: HelmOptions = {}): string[] =>
  flags({
    'no-hooks': options.disableHooks,
    'keep-history': options.keepHistory,
    cascade: options.deletionPropagation,
  });

/**
 * Returns the flags that say how objects are written. A field that was edited by hand must not fail an upgrade, which
 * it never does under Helm 3. Helm 4 replaces only client side.
 */
export function applyFlags(major: number, { serverSide, force }: { serverSide: boolean; force?: boolean }): string[] {
  if (major < 4) return flags({ force });
  return serverSide && !force
    ? ['--server-side=true', '--force-conflicts']
    : ['--server-side=false', ...flags({ 'force-replace': force })];
}
