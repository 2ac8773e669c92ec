// What `helmfile build` prints. It has merged bases and templates into each release, and has checked the types.
import { z } from 'zod';

const text = z.string().optional();
const flag = z.boolean().optional();
const count = z.int().optional();
const anything = z.unknown().optional();
const mapping = z.record(z.string(), z.unknown());
/** Each entry is the path of a file, or what such a file would hold. */
const entries = z.array(z.union([z.string(), mapping])).optional();

const fieldsNamed = <Name extends string>(names: readonly Name[]) =>
  Object.fromEntries(names.map((name) => [name, anything])) as Record<Name, typeof anything>;

const namesOf = <Name extends string>(table: Record<Name, string>): Name[] => Object.keys(table) as Name[];

const waits = 'Sluice always waits until a release is healthy.';
const rollsBack = 'Sluice rolls a failed upgrade back by default.';
const forOtherCommands = "Only helmfile's own commands use it.";

/** The options that have no use in Sluice, each with the reason. */
export const unneededOptions = {
  wait: waits,
  waitForJobs: waits,
  waitRetries: waits,
  trackMode: waits,
  trackTimeout: waits,
  trackLogs: waits,
  trackFailedLogs: waits,
  trackKinds: waits,
  skipKinds: waits,
  trackResources: waits,
  trackFailOnError: waits,
  helmStuckGrace: waits,
  kubedogQPS: waits,
  kubedogBurst: waits,
  deleteWait: 'Sluice always waits for an uninstall.',
  deleteTimeout: "The Addon's timeout covers an uninstall too.",
  atomic: rollsBack,
  rollbackOnFailure: rollsBack,
  cleanupOnFail: rollsBack,
  apiVersions: 'Sluice renders with the APIs of each cluster.',
  kubeVersion: 'Sluice renders with the version of each cluster.',
  skipDeps: forOtherCommands,
  skipRefresh: forOtherCommands,
  diffArgs: forOtherCommands,
  templateArgs: forOtherCommands,
  suppressDiff: forOtherCommands,
  suppressOutputLineRegex: forOtherCommands,
  disableValidation: forOtherCommands,
  disableValidationOnInstall: forOtherCommands,
  disableAutoDetectedKubeVersionForDiff: forOtherCommands,
  unitTests: forOtherCommands,
  forceGoGetter: forOtherCommands,
};

/** The options that change how a release is upgraded, and not what it has. */
export const differingOptions = {
  recreatePods:
    "Sluice restarts no pod for an upgrade. Put a checksum of the configuration into the pods' annotations.",
  updateStrategy: 'Sluice never reinstalls a release whose upgrade is refused.',
  forceConflicts: 'Sluice has its own rules for fields that another manager owns.',
};

const usePatches = "use the chart's patches";

/** The options that change what is rendered or trusted, each with the nearest way. */
export const unsupportedOptions = {
  reuseValues: 'Sluice always passes the complete values to helm, so put them all into values',
  enableDNS: 'pass the address as a value',
  postRenderer: usePatches,
  postRendererArgs: usePatches,
  transformers: usePatches,
  forceNamespace: `${usePatches} to set metadata.namespace`,
  dependencies: "list them in the chart's Chart.yaml, or make each a release of its own",
  adopt: 'set takeOwnership on the Addon',
  env: 'use valuesFrom with env and targetPath',
  insecureSkipTLSVerify: "give the repository's certificate authority as caFile",
};

/** The options that a release takes from `helmDefaults`, unless it sets them itself. */
const options = z.strictObject({
  ...fieldsNamed([...namesOf(unneededOptions), ...namesOf(differingOptions), ...namesOf(unsupportedOptions)]),
  kubeContext: text,
  args: z.array(z.string()).optional(),
  syncArgs: z.array(z.string()).optional(),
  verify: flag,
  keyring: text,
  devel: flag,
  plainHttp: flag,
  timeout: count,
  historyMax: count,
  force: flag,
  createNamespace: flag,
  skipCRDs: flag,
  skipSchemaValidation: flag,
  disableOpenAPIValidation: flag,
  serverSide: text,
  cascade: text,
  syncReleaseLabels: flag,
  takeOwnership: flag,
});
export type Options = z.infer<typeof options>;

const setValue = z.strictObject({ name: z.string(), value: text, file: text, values: z.array(z.unknown()).optional() });
export type SetValue = z.infer<typeof setValue>;

export const release = options.extend({
  name: z.string(),
  namespace: text,
  chart: z.string(),
  directory: text,
  version: text,
  description: text,
  labels: z.record(z.string(), z.string()).optional(),
  installed: flag,
  condition: text,
  needs: z.array(z.string()).optional(),
  hooks: z.array(z.looseObject({ events: z.array(z.string()).nullish() })).optional(),
  values: entries,
  secrets: entries,
  set: z.array(setValue).optional(),
  setString: z.array(setValue).optional(),
  jsonPatches: entries,
  strategicMergePatches: entries,
  valuesPathPrefix: text,
  missingFileHandler: text,
  // helmfile has put the results of these into the other fields.
  ...fieldsNamed(['inherit', 'valuesTemplate', 'setTemplate', 'installedTemplate', 'conditionTemplate']),
  ...fieldsNamed(['waitTemplate', 'verifyTemplate', 'missingFileHandlerConfig', 'chartPath']),
});
export type Release = z.infer<typeof release>;

const repository = z.strictObject({
  name: z.string(),
  url: text,
  oci: flag,
  plainHttp: flag,
  username: text,
  password: text,
  caFile: text,
  verify: flag,
  keyring: text,
  ...fieldsNamed(['certFile', 'keyFile', 'registryConfig', 'managed', 'passCredentials', 'skipTLSVerify']),
});
export type Repository = z.infer<typeof repository>;

export const state = z.strictObject({
  helmDefaults: options.optional(),
  environments: z.record(z.string(), z.looseObject({ kubeContext: text })).optional(),
  repositories: z.array(repository).optional(),
  releases: z.array(mapping),
  renderedvalues: mapping.nullish(),
  namespace: text,
  kubeContext: text,
  /** Replaces the chart of every release. */
  chart: text,
  missingFileHandler: text,
  // helmfile has used these to build the releases. `hooks` is the one that states.ts has put there.
  ...fieldsNamed(['filepath', 'helmBinary', 'kustomizeBinary', 'values', 'bases', 'helmfiles', 'commonLabels', 'llm']),
  ...fieldsNamed(['templates', 'defaultInherit', 'apiVersions', 'kubeVersion', 'lockFilePath', 'hooks']),
  missingFileHandlerConfig: anything,
});
export type State = z.infer<typeof state>;
