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

interface ApplyMethod {
  readonly serverSide: boolean;
  readonly force?: boolean;
}

/** Only Helm 4 applies server side, and it replaces objects only client side. */
export const appliesServerSide = (major: number, { serverSide, force }: ApplyMethod): boolean =>
  major >= 4 && serverSide && !force;

/**
 * Returns the flags that say how objects are written. A field that was edited by hand must not fail an upgrade, which
 * it never does under Helm 3.
 */
export function applyFlags(major: number, method: ApplyMethod): string[] {
  const { force } = method;
  if (major < 4) return flags({ force });
  return appliesServerSide(major, method)
    ? ['--server-side=true', '--force-conflicts']
    : ['--server-side=false', ...flags({ 'force-replace': force })];
}
